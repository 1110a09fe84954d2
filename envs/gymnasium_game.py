"""Gymnasium environments as one-player games."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .controls import Controls
from .errors import IllegalMoveError, MuZeroError, unknown
from .game import Action, Continuation, Game, GameSpec, Step
from .observations import Encoder, mask_in

# For environments without a time limit, so that every episode ends.
DEFAULT_STEP_CAP = 10_000


def registered_ids() -> list[str]:
    return list(gymnasium.registry)


def make_registered(name: str, other_names: Iterable[str] = ()) -> gymnasium.Env[Any, Any]:
    # `gymnasium.make("module:Id")` imports the module, and names come from model files.
    if name not in gymnasium.registry:
        raise unknown("game", name, [*other_names, *registered_ids()])
    try:
        return gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise MuZeroError(f"cannot make {name}: {error}") from error


class GymnasiumGame(Game):
    """Moves are the environment's own action numbers.

    An action mask may be "action_mask" in a Dict observation or in the info, or `action_masks()`.
    """

    def __init__(self, name: str, env: gymnasium.Env[Any, Any]) -> None:
        for needed in ("action_space", "observation_space"):
            if not isinstance(getattr(env, needed, None), spaces.Space):
                raise MuZeroError(f"{name} has no Gymnasium space as its {needed}")
        self._env = env
        has_limit = env.has_wrapper_attr("_max_episode_steps")
        self._cap = math.inf if has_limit else DEFAULT_STEP_CAP
        has_method = env.has_wrapper_attr("action_masks")
        self._mask_method = env.get_wrapper_attr("action_masks") if has_method else None
        actions, controls = self._describe_actions(name)
        self._encoder = encoder = Encoder(env.observation_space, name)
        self.spec = GameSpec(
            name, 1, actions, encoder.shape, encoder.dtype, encoder.scale, controls=controls
        )
        self._all_actions, self._no_actions = np.ones(actions, bool), np.zeros(actions, bool)
        self.reset()

    def _describe_actions(self, name: str) -> tuple[int, Controls | None]:
        space = self._env.action_space
        assert isinstance(space, spaces.Discrete)
        self._first_action = int(space.start)
        return int(space.n), None

    def _own_action(self, action: Action) -> Any:
        """As the environment takes it, or `None` if it is illegal."""
        legal = 0 <= action < self.spec.actions and self._mask[action]
        return self._first_action + action if legal else None

    def _allows_an_action(self) -> bool:
        return bool(self._mask.any())

    def reset(self, seed: int | None = None) -> None:
        self._terminated = self._truncated = False
        self._steps_left = self._cap
        result = self._env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise MuZeroError(f"{self.spec.name}'s reset must return (observation, info)")
        self._arrive(*result)

    def observe(self) -> np.ndarray:
        return self._encoder.encode(self._observation)

    def legal_actions(self) -> Sequence[int]:
        return np.flatnonzero(self._mask).tolist()

    def legal_mask(self) -> np.ndarray:
        return self._mask.copy()

    def step(self, action: Action) -> Step:
        if self.is_over or (own := self._own_action(action)) is None:
            raise IllegalMoveError(f"illegal action {action} in {self.spec.name}")
        result = self._env.step(own)
        if len(result) != 5:
            raise MuZeroError(
                f"{self.spec.name}'s step must return "
                "(observation, reward, terminated, truncated, info)"
            )
        observation, reward, terminated, truncated, info = result
        self._steps_left -= 1
        self._terminated = bool(terminated)
        self._truncated = bool(truncated or not self._steps_left) and not terminated
        self._arrive(observation, info)
        return Step(float(reward), Continuation.SAME_PLAYER, self._terminated, self._truncated)

    def _arrive(self, observation: Any, info: Any) -> None:
        self._observation, name, actions = observation, self.spec.name, self.spec.actions
        given = mask_in(observation)
        given = mask_in(info) if given is None else given
        if given is None and self._mask_method and not self._terminated:
            given = self._mask_method()
        if given is None or self._terminated:
            self._mask = self._no_actions if self._terminated else self._all_actions
            return
        self._mask = np.array(given, bool)
        if self._mask.shape != (actions,):
            raise MuZeroError(
                f"{name}'s action mask has the shape {self._mask.shape}, not ({actions},)"
            )
        if not self._allows_an_action():
            if not self._truncated:
                raise MuZeroError(f"{name}'s action mask allows nothing, but the episode goes on")
            self._mask = self._all_actions

    def start_filming(self) -> float:
        env = self._env.unwrapped
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            return super().start_filming()
        env.render_mode = "rgb_array"
        return env.metadata.get("render_fps", 30)

    def picture(self) -> np.ndarray:
        try:
            return np.asarray(self._env.unwrapped.render(), np.uint8)
        except gymnasium.error.DependencyNotInstalled as error:
            raise MuZeroError(f"cannot draw {self.spec.name}: {error}") from error

    @property
    def is_over(self) -> bool:
        return self._terminated or self._truncated

    def move_name(self, action: Action) -> str:
        return str(self._first_action + action)

    def legal_line(self, actions: Iterable[Action]) -> list[str]:
        # Not every simulator can be copied, so the line is not checked against later masks.
        return [self.move_name(action) for action in actions]

    def __str__(self) -> str:
        return np.array2string(self.observe(), precision=3, suppress_small=True, threshold=32)
