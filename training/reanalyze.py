"""Reanalyze: new policy targets from a search with the current model, and new value targets from
a target network."""

from collections.abc import Mapping
from threading import Event
from typing import Any

import msgspec
import numpy as np

from ..inference import Engine, Plan
from ..inference.model_directory import GRAPHS, ModelInfo, StoredModel
from .config import Config
from .self_play import search_options
from .targets import value_targets
from .trajectories import Kind, Trajectories

ROWS_AT_ONCE = 256  # More would push the trees out of the cache.
# EfficientZero's horizon of 5 loses a step for each 0.3 of the run that has passed since.
HORIZON_LIFETIME = 5 * 0.3


class Reanalyzer:
    """Several threads may call `renew`. It takes the models that are there when it starts."""

    def __init__(self, config: Config) -> None:
        self._config, self.progress = config, 0.0
        self._target: StoredModel | None = None
        self._has_model = Event()

    def offer(self, model: StoredModel) -> None:
        """The newest model searches. It becomes the target network if that is old enough."""
        self._engine, updates = self._open(model), model.info.provenance["updates"]
        due = (
            self._target.info.provenance["updates"] + self._config.target_updates
            if self._target
            else 0
        )
        if updates >= due:
            self._target, self._target_engine = model, self._engine
        self._has_model.set()

    def state(self) -> dict[str, Any]:
        """The target network, as its ONNX files."""
        assert self._target
        graphs = {name: np.frombuffer(data, np.uint8) for name, data in self._target.graphs.items()}
        return {"info": msgspec.json.encode(self._target.info).decode(), **graphs}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        info = msgspec.json.decode(state["info"].item(), type=ModelInfo)
        self._target = StoredModel(info, {name: state[name].tobytes() for name in GRAPHS})
        self._target_engine = self._open(self._target)

    def renew(self, windows: Trajectories, rng: np.random.Generator) -> Trajectories:
        """Of windows of K + 1 + `td_steps` rows, gives the first K + 1 with new targets."""
        self._has_model.wait()
        config, unrolled = self._config, self._config.unroll_steps + 1
        if self.progress < config.imitation:
            return Trajectories(*(column[:, :unrolled] for column in windows))
        ends = windows.kind >= Kind.TERMINAL
        reached = np.cumsum(ends, axis=1) <= ends
        live = reached & ~np.isin(windows.kind, (Kind.TERMINAL, Kind.SETTLED))

        horizon = np.full((len(live), 1), config.td_steps)
        age = np.maximum(0, self.progress - windows.played_at[:, :1])
        if config.off_policy_correction:
            horizon = np.maximum(1, np.ceil(horizon * (1 - age / HORIZON_LIFETIME))).astype(int)
        time = np.arange(live.shape[1])
        read = live & (time < horizon + unrolled) & ((time >= horizon) | (windows.trace < 1))
        bootstrap = np.where(windows.kind == Kind.SETTLED, windows.search_value, 0)
        unknown = np.isnan(bootstrap)
        bootstrap[unknown] = 0
        read |= reached & unknown
        if read.any():
            bootstrap[read] = self._bootstrap(windows, read, rng)
        value = value_targets(windows._replace(search_value=bootstrap), config.discount, horizon)

        first = Trajectories(*(column[:, :unrolled] for column in windows._replace(value=value)))
        policy, actions = first.policy.copy(), first.policy_action
        chosen = live[:, :unrolled] & (rng.random((len(live), 1)) < config.reanalyze)
        if chosen.any():
            plan = self._search(self._engine, first, chosen, rng)
            if config.search_value_age < 1:
                stale = chosen & (age >= config.search_value_age)
                first.value[stale] = plan.value[stale[chosen]]
            found, slots = plan.policy, actions[chosen].astype(np.intp)
            rows = np.arange(len(slots))[:, None]
            repeats = np.bincount((rows * found.shape[1] + slots).ravel(), minlength=found.size)
            policy[chosen] = found[rows, slots] / repeats.reshape(found.shape)[rows, slots]
        return first._replace(policy=policy)

    def _bootstrap(
        self, windows: Trajectories, rows: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        engine = self._target_engine
        if self._config.off_policy_correction:
            return self._search(engine, windows, rows, rng).value
        return np.concatenate([engine.value(part) for part in _parts(windows.observation[rows])])

    def _search(
        self, engine: Engine, windows: Trajectories, rows: np.ndarray, rng: np.random.Generator
    ) -> Plan:
        config, slots = self._config, windows.policy_action[rows].astype(np.intp)
        legal = np.zeros((len(slots), engine.info.game.actions), bool)
        np.put_along_axis(legal, slots, True, axis=1)
        plans = [
            engine.plan(observations, mask, **search_options(config, rng))
            for observations, mask in zip(
                _parts(windows.observation[rows]), _parts(legal), strict=True
            )
        ]
        return Plan(*map(np.concatenate, zip(*plans, strict=True)))

    def _open(self, model: StoredModel) -> Engine:
        return Engine(model, device=self._config.device)


def _parts(array: np.ndarray) -> list[np.ndarray]:
    return np.split(array, range(ROWS_AT_ONCE, len(array), ROWS_AT_ONCE))
