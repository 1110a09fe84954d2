"""A search from roots to decisions: masks, noise, budgets and the choice of root policy."""

import math
from numbers import Integral
from time import monotonic
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..envs.errors import MuZeroError, unknown
from .model import Model, Root
from .tree import Forest, bytes_per_node

RootPolicy = Literal["puct", "gumbel"]

MAX_SIMULATIONS = 10_000_000
MAX_TREE_BYTES = 4 << 30
TIMED_TREE_BYTES = 512 << 20  # A search on the clock ends early when its tree reaches this.
DIRICHLET_WEIGHT = 0.25
# Leaves chosen in one call know nothing of each other, so a small tree takes few at a time.
SIMULATIONS_PER_LEAF = 32


class Plan(NamedTuple):
    """What a batch of searches found. Values are for the player to move."""

    action: np.ndarray  # int64 [rows]
    policy: np.ndarray  # float32 [rows, actions]: the search policy, 0 where illegal
    value: np.ndarray  # float32 [rows]
    visits: np.ndarray  # int32 [rows, actions]
    q: np.ndarray  # float32 [rows, actions], NaN where unvisited


class Exploration(NamedTuple):
    """Root noise for self-play: Gumbel's own, or Dirichlet noise under PUCT."""

    rng: np.random.Generator
    dirichlet_alpha: float = 0.25


class Search:
    """Runs searches one after another, reusing the trees' memory."""

    def __init__(self) -> None:
        self._forest: Forest | None = None

    def run(
        self,
        model: Model,
        root: Root,
        legal_mask: np.ndarray,
        simulations: int | None,
        *,
        root_policy: RootPolicy,
        considered: int = 16,
        exploration: Exploration | None = None,
        max_leaves: int = 1,
        deadline: float = math.inf,
    ) -> Plan:
        """Searches each root for `simulations`, or with `None` as many as fit before `deadline`.

        `considered` is how many root actions Gumbel samples. `max_leaves` bounds the leaves that
        one tree sends to one model call: 1 is the exact sequential search.
        """
        if root_policy not in get_args(RootPolicy):
            raise unknown("root policy", str(root_policy), get_args(RootPolicy))
        forest = self._forest_for(root, simulations)
        logits = np.where(legal_mask, root.logits, -np.inf)
        if root_policy == "gumbel":
            noise = None
            if exploration:
                noise = exploration.rng.gumbel(size=logits.shape).astype(np.float32)
            forest.plant(root.state, logits, root.value, noise, considered)
        else:
            if exploration:
                noise = exploration.rng.gamma(exploration.dirichlet_alpha, size=logits.shape)
                logits = mix_noise(logits, noise)
            forest.plant(root.state, logits, root.value)

        leaves, done = 1, 0
        while done < forest.simulations and (not done or monotonic() < deadline):
            done = forest.simulations
            if leaves < max_leaves:
                done = min(done, 2 * leaves * SIMULATIONS_PER_LEAF)
            forest.grow(model.transition(forest.count * leaves), done, deadline)
            leaves = min(2 * leaves, max_leaves)
        return Plan(*forest.summarise())

    @property
    def forest(self) -> Forest:
        """The trees of the last search."""
        assert self._forest is not None
        return self._forest

    def _forest_for(self, root: Root, simulations: int | None) -> Forest:
        (rows, state_size), actions = root.state.shape, root.logits.shape[1]
        if simulations is None:
            node_bytes = bytes_per_node(actions, state_size, MAX_SIMULATIONS)
            simulations = min(TIMED_TREE_BYTES // (rows * node_bytes), MAX_SIMULATIONS)
        if not isinstance(simulations, Integral) or not 0 <= simulations <= MAX_SIMULATIONS:
            raise MuZeroError(
                f"simulations must be a whole number from 0 to {MAX_SIMULATIONS:,}, "
                f"not {simulations!r}"
            )
        simulations = int(simulations)
        needed = rows * (simulations + 1) * bytes_per_node(actions, state_size, simulations)
        if needed > MAX_TREE_BYTES:
            raise MuZeroError(
                f"{rows} x {simulations:,} simulations need {needed / 2**30:.1f} GiB of trees; "
                f"the limit is {MAX_TREE_BYTES >> 30} GiB"
            )
        size, last = (rows, actions, state_size, simulations), self._forest
        if last is None or size != (last.count, last.actions, last.state_size, last.simulations):
            self._forest = Forest(*size)
        return self.forest


def mix_noise(logits: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Logits of the prior mixed with noise, each normalised over the unmasked actions."""
    legal = logits != -np.inf
    prior = np.exp(logits - logits.max(axis=1, keepdims=True))
    noise = np.maximum(noise, 1e-30) * legal  # A small alpha draws exact zeros.
    mixed = (1 - DIRICHLET_WEIGHT) * prior / prior.sum(axis=1, keepdims=True)
    mixed += DIRICHLET_WEIGHT * noise / noise.sum(axis=1, keepdims=True)
    return np.log(mixed, out=np.full_like(logits, -np.inf), where=legal)
