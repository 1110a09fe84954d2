"""A batch of searches, from roots to decisions: masks, noise and the choice of root policy."""

from numbers import Integral
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..envs.errors import MuZeroError, unknown
from .model import Model, Plan, Root
from .tree import Forest, bytes_per_node

RootPolicy = Literal["puct", "gumbel", "regularised"]
Planner = Literal["learned", "rules"]

MAX_SIMULATIONS = 1_000_000_000
MAX_BATCH_BYTES = 4 << 30
DIRICHLET_WEIGHT = 0.25
CONSIDERED = 16


class Exploration(NamedTuple):
    """Root noise for self-play: Gumbel's own, or else Dirichlet noise."""

    rng: np.random.Generator
    dirichlet_alpha: float = 0.25
    # At which the action is drawn from the search policy, for all rows or for each. At 0 it is the
    # best. Gumbel ignores this: its noise has already made the action a sample.
    temperature: float | np.ndarray = 0.0


class Search:
    """Runs searches one after another, reusing the trees' memory."""

    def __init__(self) -> None:
        self._forest: Forest | None = None
        self._size: tuple[int, ...] = ()

    def run(
        self,
        model: Model,
        root: Root,
        legal_mask: np.ndarray,
        simulations: int,
        *,
        root_policy: RootPolicy,
        considered: int = CONSIDERED,
        exploration: Exploration | None = None,
    ) -> Plan:
        """Each call of the model takes one leaf from each tree: the exact sequential search.

        `considered` is how many root actions Gumbel samples.
        """
        check_choice("root policy", root_policy, RootPolicy)
        simulations = checked_simulations(simulations)
        forest = self._forest_for(model, root, simulations)
        logits, noise = np.where(legal_mask, root.logits, -np.inf), None
        if root_policy != "gumbel":
            considered = 0
            if exploration:
                alpha = exploration.dirichlet_alpha
                logits = mix_noise(logits, exploration.rng.gamma(alpha, size=logits.shape))
        elif exploration:
            noise = np.zeros_like(logits)
            noise[legal_mask] = exploration.rng.gumbel(size=np.count_nonzero(legal_mask))
        rules = considered, simulations, model.win, root_policy == "regularised"
        forest.plant(root.state, logits, root.value, noise, *rules)
        forest.grow(model.transition(forest.count), simulations)
        plan = Plan(*forest.summarise())
        if exploration and root_policy != "gumbel":
            _draw_actions(plan, exploration)
        return plan

    @property
    def forest(self) -> Forest:
        """The trees of the last search."""
        assert self._forest is not None
        return self._forest

    def _forest_for(self, model: Model, root: Root, simulations: int) -> Forest:
        (rows, state_size), actions = root.state.shape, root.logits.shape[1]
        width = max(1, min(max(actions, model.codes), simulations, model.max_edges))
        check_fits(rows, simulations, bytes_per_node(state_size, width))
        size = rows, actions, state_size, simulations + 1, width, width, model.codes
        if size != self._size:
            self._forest, self._size = Forest(*size), size
        return self.forest


def check_fits(rows: int, simulations: int, node_bytes: int) -> None:
    if (needed := rows * (simulations + 1) * node_bytes) > MAX_BATCH_BYTES:
        raise MuZeroError(
            f"{rows} x {simulations:,} simulations need {needed / 2**30:.1f} GiB of trees; "
            f"the limit is {MAX_BATCH_BYTES >> 30} GiB"
        )


def _draw_actions(plan: Plan, exploration: Exploration) -> None:
    temperature = np.broadcast_to(exploration.temperature, plan.action.shape)
    if (drawn := temperature > 0).any():
        policy = plan.policy[drawn].astype(np.float64)
        weights = (policy / policy.max(axis=1, keepdims=True)) ** (1 / temperature[drawn, None])
        cumulative = weights.cumsum(axis=1)
        targets = (1 - exploration.rng.random((len(weights), 1))) * cumulative[:, -1:]
        plan.action[drawn] = (cumulative < targets).sum(axis=1)


def check_choice(kind: str, name: str, choices: object) -> None:
    if name not in get_args(choices):
        raise unknown(kind, str(name), get_args(choices))


def checked_simulations(simulations: int) -> int:
    if not isinstance(simulations, Integral) or not 0 <= simulations <= MAX_SIMULATIONS:
        raise MuZeroError(
            f"simulations must be a whole number from 0 to {MAX_SIMULATIONS:,}, not {simulations!r}"
        )
    return int(simulations)


def mix_noise(logits: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Logits of the prior mixed with noise, each normalised over the unmasked actions."""
    legal = logits != -np.inf
    prior = np.exp(logits - logits.max(axis=1, keepdims=True))
    noise = np.maximum(noise, 1e-30) * legal  # A small alpha draws exact zeros.
    mixed = (1 - DIRICHLET_WEIGHT) * prior / prior.sum(axis=1, keepdims=True)
    mixed += DIRICHLET_WEIGHT * noise / noise.sum(axis=1, keepdims=True)
    return np.log(mixed, out=np.full_like(logits, -np.inf), where=legal)
