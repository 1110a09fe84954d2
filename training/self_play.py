"""Plays a batch of games with the engine, exploring, and records them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..envs import Game, GameBatch, MuZeroError
from ..envs.records import recordable
from ..inference import Engine, Exploration, Plan
from .config import Config
from .recorder import Move, Recorder
from .trajectories import Trajectories


class Experience(NamedTuple):
    trajectories: Trajectories
    steps: int  # Played. Some are still in unfinished pieces.
    returns: list[float]  # Of the games that ended, for the first player.
    records: list[str]  # Of the same games, if they are to be saved.


def search_options(
    config: Config, rng: np.random.Generator, temperature: float | np.ndarray = 0
) -> dict[str, Any]:
    """For the searches that give training targets."""
    return {
        "simulations": config.simulations,
        "root_policy": config.root_policy,
        "considered": config.considered,
        "exploration": Exploration(rng, config.dirichlet_alpha, temperature),
    }


class SelfPlay:
    def __init__(
        self, new_game: Callable[[], Game], config: Config, rng: np.random.Generator
    ) -> None:
        self._config, self._rng = config, rng
        self._batch = GameBatch([new_game() for _ in range(config.games)])
        self._recorder = Recorder(self._batch.games[0], config)
        self._moves = np.zeros(config.games, np.int64)
        self._returns = np.zeros(config.games)
        self._restart(np.arange(config.games))

    def play(self, engine: Engine, moves: int, progress: float) -> Experience:
        """Makes `moves` moves in each game. `progress` runs from 0 to 1 over training."""
        batch, returns, records = self._batch, [], []
        for _ in range(moves):
            observation, legal_mask = batch.observe(), batch.legal_mask()
            plan = self._search(engine, batch, observation, legal_mask, self._temperature(progress))
            action = plan.action.copy()
            at_random = self._rng.random(len(action)) < self._config.random_moves
            for index in np.flatnonzero(at_random).tolist():
                action[index] = batch.games[index].random_action(self._rng)
            off_policy = (action != plan.action).reshape(len(action), -1).any(axis=1)
            sign = 1 - 2 * np.array([game.to_play for game in batch.games])
            steps = batch.step(action)
            if not np.isfinite(steps.reward).all():
                raise MuZeroError(f"{batch.spec.name} gave a NaN or infinite reward")
            move = Move(observation, legal_mask, plan, action, off_policy, progress)
            self._recorder.record(move, steps)
            self._moves += 1
            self._returns += sign * steps.reward

            for over, searched in ((steps.terminated, False), (steps.truncated, True)):
                if len(games := np.flatnonzero(over)):
                    last = GameBatch([batch.games[i] for i in games.tolist()])
                    final = None
                    if searched:
                        final = self._search(engine, last, last.observe(), last.legal_mask())
                    self._recorder.end_games(games, last, final)
                    if self._config.save_games:
                        records += [recordable(game).record(["MuZero"] * 2) for game in last.games]
                    returns += self._returns[games].tolist()
                    self._restart(games)
        return Experience(self._recorder.collect(), moves * len(batch.games), returns, records)

    def _search(
        self,
        engine: Engine,
        batch: GameBatch,
        observation: np.ndarray,
        legal_mask: np.ndarray,
        temperature: float | np.ndarray = 0,
    ) -> Plan:
        options = search_options(self._config, self._rng, temperature)
        if self._config.planner == "rules":
            return engine.plan_on_rules(batch.games, **options)
        return engine.plan(observation, legal_mask, **options)

    def _temperature(self, progress: float) -> float | np.ndarray:
        if self._config.sampled_moves:
            return (self._moves < self._config.sampled_moves).astype(float)
        return 1.0 if progress < 0.5 else 0.5 if progress < 0.75 else 0.25

    def _restart(self, games: np.ndarray) -> None:
        openings = self._rng.integers(self._config.random_opening + 1, size=len(games))
        for index, moves in zip(games.tolist(), openings.tolist(), strict=True):
            self._batch.games[index].open_at_random(moves, self._rng)
            self._batch.games[index].vary(self._rng)
        self._moves[games] = self._returns[games] = 0
