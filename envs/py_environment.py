"""A TF-Agents PyEnvironment as a Gymnasium one. It needs no import of TF-Agents."""

import contextlib
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .errors import MuZeroError


def to_space(spec: Any) -> spaces.Space[Any]:
    """Of a nest of array specs. A bounded whole number becomes Discrete."""
    if isinstance(spec, Mapping):
        return spaces.Dict({key: to_space(spec[key]) for key in sorted(spec)})
    if isinstance(spec, tuple | list):
        return spaces.Tuple(map(to_space, spec))
    whole, bounded = np.issubdtype(spec.dtype, np.integer), hasattr(spec, "minimum")
    if whole and bounded and spec.shape == ():
        return spaces.Discrete(int(spec.maximum) - int(spec.minimum) + 1, start=int(spec.minimum))
    if spec.dtype == np.uint8:
        return spaces.Box(0, int(np.max(getattr(spec, "maximum", 255))), spec.shape, np.uint8)
    return spaces.Box(-np.inf, np.inf, spec.shape)


def to_action_space(spec: Any) -> spaces.Space[Any]:
    """An array keeps its bounds, which an observation's does not."""
    space = to_space(spec)
    if not (isinstance(space, spaces.Box) and hasattr(spec, "minimum")):
        return space
    low, high = (np.full(spec.shape, bound, spec.dtype) for bound in (spec.minimum, spec.maximum))
    return spaces.Box(low, high, dtype=spec.dtype)


class FromPyEnvironment(gymnasium.Env[Any, Any]):
    """An episode that ends with a discount of 0 has terminated. Any other has been truncated."""

    def __init__(self, environment: Any) -> None:
        if environment.batched:
            raise MuZeroError("the PyEnvironment is batched: give one environment, not several")
        self._environment, self._action_spec = environment, environment.action_spec()
        self.observation_space = to_space(environment.observation_spec())
        self.action_space = to_action_space(self._action_spec)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None and hasattr(self._environment, "seed"):
            with contextlib.suppress(NotImplementedError):
                self._environment.seed(seed)
        return self._environment.reset().observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._environment.step(np.array(action, self._action_spec.dtype))
        over, stops = bool(step.is_last()), bool(step.discount == 0)
        return step.observation, float(step.reward), over and stops, over and not stops, {}
