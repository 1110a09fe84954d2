"""Collects the moves of a batch of games into pieces with value targets."""

from typing import NamedTuple

import numpy as np

from ..envs import Game
from ..envs.batch import GameBatch, Steps
from ..inference import Plan
from .config import Config
from .targets import value_targets
from .trajectories import Kind, Trajectories, Window


class Move(NamedTuple):
    """One move in every game."""

    observation: np.ndarray
    legal_mask: np.ndarray
    plan: Plan
    action: np.ndarray
    off_policy: np.ndarray  # Returns do not look past such a move.
    progress: float


class Recorder:
    def __init__(self, game: Game, config: Config) -> None:
        self._config, self._stack = config, game.frame_stack
        window = Window.of(game, config)
        self._lead, self._overlap = window.lead, max(1, window.rows - 1)  # It marks the cut.
        self._full = recorded_rows(game, config) - 1
        self._rows = Trajectories.zeros(game, config.games, self._full + 1)
        self._length = np.zeros(config.games, np.int64)
        self._games = np.arange(config.games)
        self._start(self._games)
        self._finished = [Trajectories.zeros(game, 0)]
        self._kept = [np.zeros(0, bool)]

    def record(self, move: Move, steps: Steps) -> None:
        config, rows, at = self._config, self._rows, (self._games, self._length)
        rows.kind[at] = Kind.STEP
        rows.observation[at] = self._frames(move.observation)
        rows.action[at] = move.action
        rows.reward[at] = steps.reward.clip(-1, 1) if config.clip_rewards else steps.reward
        rows.continuation[at] = steps.continuation * ~steps.terminated
        self._store_policy(at, move.plan, move.legal_mask)
        rows.search_value[at] = move.plan.value
        rows.trace[at] = config.td_lambda * ~move.off_policy
        rows.played_at[at] = move.progress
        self._length += 1
        ongoing = ~(steps.terminated | steps.truncated)
        if len(full := np.flatnonzero(ongoing & (self._length == self._full))):
            self._cut_pieces(full)

    def end_games(self, games: np.ndarray, last: GameBatch, plan: Plan | None) -> None:
        """Closes games at their last positions. Truncated ones come with a search from there."""
        rows, at = self._rows, (games, self._length[games])
        rows.kind[at] = Kind.TRUNCATED if plan else Kind.TERMINAL
        rows.observation[at] = self._frames(last.observe())
        for index, game in zip(games, last.games, strict=True):
            if game.has_territory:  # Players alternate, and each row takes its mover's view.
                owners, parity = game.territory().ravel(), self._length[index] % 2
                rows.territory[index, parity::2] = owners
                rows.territory[index, 1 - parity :: 2] = -owners
        rows.action[at] = rows.reward[at] = rows.continuation[at] = rows.trace[at] = 0
        rows.policy[at] = 0
        if plan:
            self._store_policy(at, plan, last.legal_mask())
        rows.search_value[at] = plan.value if plan else 0
        self._length[games] += 1
        self._emit(games, self._full + 1)
        self._start(games)

    def collect(self) -> Trajectories:
        """The pieces completed since the last call."""
        rows, kept = Trajectories.join(self._finished), np.concatenate(self._kept)
        del self._finished[1:], self._kept[1:]
        rows.value[:] = value_targets(rows, self._config.discount, self._config.td_steps)
        return rows.take(np.flatnonzero(kept))

    def _frames(self, observations: np.ndarray) -> np.ndarray:
        return self._stack.newest(observations) if self._stack else observations

    def _start(self, games: np.ndarray) -> None:
        """Before a game's first step, its stack holds blank frames."""
        for column in self._rows:
            column[games, : self._lead] = 0
        self._rows.kind[games, : self._lead] = Kind.OVERLAP
        self._rows.territory[games] = 0
        self._length[games] = self._lead

    def _store_policy(
        self, at: tuple[np.ndarray, np.ndarray], plan: Plan, legal_mask: np.ndarray
    ) -> None:
        slots = self._rows.policy.shape[-1]
        ranking = np.where(legal_mask, -plan.policy, 1)
        actions = np.argpartition(ranking, slots - 1, axis=1)[:, :slots]
        self._rows.policy[at] = np.take_along_axis(plan.policy, actions, axis=1)
        legal = np.take_along_axis(legal_mask, actions, axis=1)
        self._rows.policy_action[at] = np.where(legal, actions, plan.policy.argmax(1)[:, None])

    def _cut_pieces(self, games: np.ndarray) -> None:
        piece, full, lead = self._config.piece_steps, self._full, self._lead
        self._rows.kind[games, lead + piece :] = Kind.OVERLAP
        self._emit(games, lead + piece + self._overlap)
        for column in self._rows:
            column[games, : full - piece] = column[games, piece:full]
        self._rows.kind[games, :lead], self._rows.kind[games, lead:] = Kind.OVERLAP, Kind.STEP
        self._length[games] -= piece

    def _emit(self, games: np.ndarray, keep: int) -> None:
        """Queues these games' rows. Those from `keep` on only serve the returns of the others."""
        which, time = np.nonzero(np.arange(self._full + 1) < self._length[games, None])
        at = (games[which], time)
        rows = Trajectories(*(column[at] for column in self._rows))
        rows.trace[time == self._length[at[0]] - 1] = 0
        self._finished.append(rows)
        self._kept.append(time < keep)


def recorded_rows(game: Game, config: Config) -> int:
    """For each game. A piece waits until its last unrolled row has all its `td_steps` rewards."""
    lead = Window.of(game, config).lead
    return lead + config.piece_steps + config.unroll_steps + config.td_steps + 1
