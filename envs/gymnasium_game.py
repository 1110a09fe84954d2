"""Gymnasium environments with discrete actions, as one-player games."""

from collections.abc import Iterable, Sequence

import gymnasium
import numpy as np
from gymnasium import spaces

from .errors import IllegalMoveError, MuZeroError, unknown
from .game import Continuation, Game, GameSpec, Step

# For environments registered without a time limit, so that every episode ends.
DEFAULT_STEP_CAP = 10_000


def registered_ids() -> list[str]:
    return list(gymnasium.registry)


class GymnasiumGame(Game):
    """Moves are the environment's own action numbers. Observations other than Box are flattened."""

    def __init__(self, name: str, other_names: Iterable[str] = ()) -> None:
        # `gymnasium.make("module:Id")` imports the module, and names come from model files.
        if name not in gymnasium.registry:
            raise unknown("game", name, [*other_names, *registered_ids()])
        cap = gymnasium.spec(name).max_episode_steps or DEFAULT_STEP_CAP
        try:
            self._env = gymnasium.make(name, max_episode_steps=cap, disable_env_checker=True)
        except (gymnasium.error.Error, ImportError) as error:
            raise MuZeroError(f"cannot make {name}: {error}") from error

        actions, self._space = self._env.action_space, self._env.observation_space
        if not isinstance(actions, spaces.Discrete):
            raise MuZeroError(f"{name} has {actions} actions; only Discrete ones are supported")
        if not self._space.is_np_flattenable:
            raise MuZeroError(f"{name} has observations of no fixed size: {self._space}")
        self._first_action = int(actions.start)
        box = self._space if isinstance(self._space, spaces.Box) and self._space.shape else None
        self._flatten = box is None
        pixels = box is not None and box.dtype == np.uint8
        self.spec = GameSpec(
            name=name,
            players=1,
            actions=int(actions.n),
            observation_shape=box.shape if box else (int(spaces.flatdim(self._space)),),
            observation_dtype="uint8" if pixels else "float32",
            observation_scale=1 / max(1, int(box.high.max())) if box and pixels else 1.0,
        )
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._observation, _ = self._env.reset(seed=seed)
        self._terminated = self._truncated = False

    def observe(self) -> np.ndarray:
        observation = self._observation
        if self._flatten:
            observation = spaces.flatten(self._space, observation)
        if np.shape(observation) != self.spec.observation_shape:
            raise MuZeroError(
                f"{self.spec.name} gave an observation of shape {np.shape(observation)}, "
                f"but declares {self.spec.observation_shape}"
            )
        return np.array(observation, self.spec.observation_dtype)

    def legal_actions(self) -> Sequence[int]:
        return range(0 if self._terminated else self.spec.actions)

    def legal_mask(self) -> np.ndarray:
        return np.full(self.spec.actions, not self._terminated)

    def step(self, action: int) -> Step:
        if self.is_over or not 0 <= action < self.spec.actions:
            raise IllegalMoveError(f"illegal action {action} in {self.spec.name}")
        self._observation, reward, terminated, truncated, _ = self._env.step(
            self._first_action + action
        )
        self._terminated, self._truncated = bool(terminated), bool(truncated and not terminated)
        return Step(float(reward), Continuation.SAME_PLAYER, self._terminated, self._truncated)

    @property
    def is_over(self) -> bool:
        return self._terminated or self._truncated

    def move_name(self, action: int) -> str:
        return str(self._first_action + action)

    def legal_line(self, actions: Iterable[int]) -> list[str]:
        # Every action is always allowed, and not every simulator can be copied.
        return [self.move_name(action) for action in actions]

    def __str__(self) -> str:
        return np.array2string(self.observe(), precision=3, suppress_small=True, threshold=32)
