"""Sampled MuZero: a model whose actions are, at each node, a few draws from another's policy."""

import dataclasses

import numpy as np

from ..envs.controls import Controls
from ..envs.game import Action
from .model import Model, Plan, Root, Transition
from .sampling import draw

MAX_SAMPLES = 256
EXPLORING_SHARPNESS = 0.5  # An exploring root draws from the policy to this power.


class SampledModel:
    """To the search, an action is the index of a draw. The draws are kept here, by place."""

    codes = 0

    def __init__(self, model: Model, controls: Controls | None, actions: int, samples: int) -> None:
        self._model, self._actions, self.win = model, actions, model.win
        self._controls = controls or Controls((), (0,), (actions - 1,), continuous=False)
        self._takes_all = not controls and samples >= actions
        self.samples = self.max_edges = actions if self._takes_all else samples
        self._points = np.zeros((0, self.samples, len(self._controls.low)), np.float32)
        self.node_bytes = model.node_bytes + 4 * self.samples * len(self._controls.low)
        self._seeds = np.zeros(1, np.uint64)

    def reserve(self, places: int, leaves: int = 0) -> None:
        self._model.reserve(places, leaves)
        if places > len(self._points):
            self._points = np.zeros((places, *self._points.shape[1:]), np.float32)

    def sample_root(
        self, root: Root, legal_mask: np.ndarray, rng: np.random.Generator | None = None
    ) -> tuple[Root, np.ndarray]:
        """The root and its mask, over draws. With no `rng` the draws are always the same."""
        rows = len(legal_mask)
        self._seeds = np.zeros(rows, np.uint64)
        if rng:
            self._seeds = rng.integers(2**64, size=rows, dtype=np.uint64)
        priors = np.empty((rows, self.samples), np.float32)
        logits = np.where(legal_mask, root.logits, -np.inf)
        self._draw(logits, np.arange(rows, dtype=np.int32), priors, exploring=bool(rng))
        return root._replace(logits=priors), priors != -np.inf

    def transition(self, rows: int) -> Transition:
        inner = self._model.transition(rows)
        chosen, priors = np.zeros(rows, np.int32), np.zeros((rows, self.samples), np.float32)

        def run(count: int) -> None:
            parents, children = inner.places[:count].T
            inner.action[:count] = self._controls.actions_at(self._points[parents, chosen[:count]])
            inner.run(count)
            self._draw(inner.logits, children, priors, exploring=False)

        return dataclasses.replace(inner, action=chosen, logits=priors, run=run)

    def action(self, place: int, index: int) -> Action:
        action = self._controls.actions_at(self._points[place, index])
        return action if action.ndim else action.item()

    def by_level(self, plan: Plan) -> Plan:
        """A plan over the roots' draws, as real actions, and sums for each level of a control."""
        rows = np.arange(len(plan.action))
        points = self._points[: len(rows)]
        columns = np.rint(points).astype(np.intp) + self._controls.starts
        cells = (columns + self._actions * rows[:, None, None]).ravel()

        def total(by_draw: np.ndarray) -> np.ndarray:
            weights = np.repeat(by_draw, points.shape[2])
            return np.bincount(cells, weights, len(rows) * self._actions).reshape(len(rows), -1)

        visits, gains = total(plan.visits), total(np.nan_to_num(plan.q) * plan.visits)
        return Plan(
            self._controls.actions_at(points[rows, plan.action]),
            total(plan.policy).astype(np.float32),
            plan.value,
            visits.astype(np.int32),
            (gains / np.where(visits, visits, np.nan)).astype(np.float32),
        )

    def _draw(
        self, logits: np.ndarray, places: np.ndarray, priors: np.ndarray, exploring: bool
    ) -> None:
        # At an exploring root the mode would pull the target to itself, and narrow the policy.
        sharpness = 0 if self._takes_all else EXPLORING_SHARPNESS if exploring else 1
        levels, continuous = self._controls.levels, self._controls.continuous
        arrays = self._points, priors
        draw(logits, places, self._seeds, levels, continuous, sharpness, not exploring, *arrays)
