"""Gymnasium environments whose actions are Box, MultiDiscrete or MultiBinary."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .controls import Controls
from .errors import IllegalMoveError, MuZeroError
from .game import Action
from .gymnasium_game import GymnasiumGame
from .observations import NO_BOUND


def from_gymnasium(name: str, env: gymnasium.Env[Any, Any]) -> GymnasiumGame:
    is_discrete = isinstance(getattr(env, "action_space", None), spaces.Discrete)
    return (GymnasiumGame if is_discrete else ControlGame)(name, env)


def controls_of(space: spaces.Space[Any], name: str) -> Controls:
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise MuZeroError(
            f"{name} has {space} actions; they must be Discrete, Box, MultiDiscrete or MultiBinary"
        )
    bounds = np.array([low, high], float).reshape(2, -1)
    if not bounds.size or np.abs(bounds).max() >= NO_BOUND:
        raise MuZeroError(f"{name} has {space} actions; each needs bounds within ±{NO_BOUND:,.0f}")
    continuous = bool(np.issubdtype(low.dtype, np.floating)) and isinstance(space, spaces.Box)
    return Controls(low.shape, tuple(bounds[0].tolist()), tuple(bounds[1].tolist()), continuous)


class ControlGame(GymnasiumGame):
    """An action is an array in the environment's own units, and a move its numbers with commas
    between. An action mask has an entry for each level of each control, end to end."""

    def _describe_actions(self, name: str) -> tuple[int, Controls]:
        self._controls = controls_of(self._env.action_space, name)
        return int(self._controls.levels.sum()), self._controls

    def _own_action(self, action: Action) -> Any:
        controls, space = self._controls, self._env.action_space
        if not controls.allows(action):
            return None
        if controls.continuous:  # Rounding to float32 may have crossed a bound.
            action = np.clip(np.ravel(action), *controls.bounds)
        elif not self._mask[controls.starts + (np.ravel(action) - controls.low).astype(int)].all():
            return None
        return np.array(action, space.dtype).reshape(controls.shape)

    def _allows_an_action(self) -> bool:
        return bool(np.logical_or.reduceat(self._mask, self._controls.starts).all())

    def random_action(self, rng: np.random.Generator) -> Action:
        controls = self._controls
        if controls.continuous:
            return controls.random(rng)
        allowed = np.split(self._mask, controls.starts[1:])
        return controls.actions_at(np.array([rng.choice(np.flatnonzero(a)) for a in allowed]))

    def move_name(self, action: Action) -> str:
        numbers = np.ravel(action).astype(np.float32)
        return ",".join(np.format_float_positional(x, trim="-") for x in numbers)

    def legal_moves(self) -> list[str]:
        raise MuZeroError(f"{self.spec.name} has no list of moves: an action is a set of numbers")

    def parse_move(self, move: str) -> Action:
        try:
            action = self._own_action([float(number) for number in str(move).split(",")])
        except ValueError:
            action = None
        if action is None or self.is_over:
            why = "the game is over" if self.is_over else f"it is not in {self._env.action_space}"
            raise IllegalMoveError(f"illegal move {move!r}: {why}")
        return action
