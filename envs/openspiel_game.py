"""OpenSpiel's sequential games of perfect information, as openspiel:NAME(PARAMETER=VALUE,...)."""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pyspiel

from .catalog import OPENSPIEL
from .errors import IllegalMoveError, MuZeroError, unknown
from .game import Continuation, Game, GameSpec, Step

PROBE_GAMES = 30  # Played at random, to find out whether a player ever moves twice running.


def _load(name: str) -> Any:
    text = name.removeprefix(OPENSPIEL)
    if (short := text.partition("(")[0]) not in pyspiel.registered_names():
        raise unknown("OpenSpiel game", short, pyspiel.registered_names())
    if "filename" in text:  # Names come from model files too.
        raise MuZeroError(f"{name} reads a file: wrap it in a game of your own")
    try:
        rules = pyspiel.load_game(text)
    except (pyspiel.SpielError, ValueError, IndexError) as error:
        raise MuZeroError(f"cannot make {name}: {error}") from error
    kind, types = rules.get_type(), pyspiel.GameType
    needs = {
        "players who take turns": kind.dynamics == types.Dynamics.SEQUENTIAL,
        "one player, or two whose returns sum to zero": rules.num_players() == 1
        or (rules.num_players() == 2 and kind.utility == types.Utility.ZERO_SUM),
        "an observation tensor": kind.provides_observation_tensor,
        "perfect information": rules.num_players() == 1
        or kind.information == types.Information.PERFECT_INFORMATION,
    }
    for need, met in needs.items():
        if not met:
            raise MuZeroError(f"{name} is not supported: MuZero needs {need}")
    return rules


def _roll(state: Any, rng: np.random.Generator) -> None:
    while state.is_chance_node():
        outcomes, chances = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choice(outcomes, p=np.divide(chances, sum(chances))))


@functools.cache
def _describe(name: str) -> tuple[Any, GameSpec, int]:
    """The rules, the spec, and OpenSpiel's number for the player who moves first."""
    rules, rng, repeats, first = _load(name), np.random.default_rng(0), False, 0
    players, kind = rules.num_players(), rules.get_type()
    for _ in range(PROBE_GAMES * (players == 2)):
        state, movers = rules.new_initial_state(), []
        _roll(state, rng)
        while not state.is_terminal():
            movers.append(state.current_player())
            state.apply_action(rng.choice(state.legal_actions()))
            _roll(state, rng)
        repeats, first = repeats or 0 in np.diff(movers), movers[0]
    shape, extra = rules.observation_tensor_shape(), players - 1
    board = (*shape[1:], shape[0] + extra) if len(shape) == 3 else (math.prod(shape) + extra,)
    decisive = (
        kind.reward_model == pyspiel.GameType.RewardModel.TERMINAL and rules.max_utility() == 1
    )
    spec = GameSpec(
        name,
        players,
        rules.num_distinct_actions(),
        board,
        irregular_turns=repeats,
        outcome_only=players == 2 and decisive,
    )
    return rules, spec, first


class OpenSpielGame(Game):
    """A last plane, or number, says who is to move: many observations are the same for both.

    The dice that follow a move are part of its step.
    """

    def __init__(self, name: str) -> None:
        self._rules, self.spec, self._first = _describe(name)
        self.chance_outcomes = self._rules.max_chance_outcomes()
        self._rng = np.random.default_rng()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        if seed is not None and self.chance_outcomes:
            self._rng = np.random.default_rng(seed)
        self._state = self._rules.new_initial_state()
        _roll(self._state, self._rng)
        self._mover = self._state.current_player()

    def observe(self) -> np.ndarray:
        tensor, shape = self._state.observation_tensor(self._mover), self.spec.observation_shape
        planes = np.full(math.prod(shape), self._mover, np.float32)
        planes[: len(tensor)] = tensor
        return planes.reshape(-1, *shape[:2]).transpose(1, 2, 0) if len(shape) == 3 else planes

    def legal_actions(self) -> Sequence[int]:
        return self._state.legal_actions()

    def step(self, action: int) -> Step:
        state, mover = self._state, self._mover
        if action not in state.legal_actions():
            raise IllegalMoveError(f"illegal action {action} in {self.spec.name}")
        before = state.player_return(mover)
        state.apply_action(int(action))
        _roll(state, self._rng)
        over = state.is_terminal()
        self._mover = (mover + 1) % self.spec.players if over else state.current_player()
        continuation = Continuation.SAME_PLAYER if self._mover == mover else Continuation.OPPONENT
        return Step(state.player_return(mover) - before, continuation, over)

    @property
    def is_over(self) -> bool:
        return self._state.is_terminal()

    @property
    def to_play(self) -> int:
        return self._mover ^ self._first

    def move_name(self, action: int) -> str:
        return "".join(self._state.action_to_string(self._mover, action).split())

    def copy(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _state=self._state.clone())
        if self.chance_outcomes:  # A copy must not know the dice to come.
            other._rng = self._rng.spawn(1)[0]
        return other

    def identity(self) -> Hashable:
        return tuple(self._state.history())

    def __str__(self) -> str:
        return str(self._state).rstrip()
