"""One tree that can be searched without end in a fixed amount of memory."""

import math
from time import monotonic

import numpy as np

from .model import Model, Root
from .search import CONSIDERED, RootPolicy
from .tree import Forest, bytes_per_node

TREE_SHARE = 0.75  # Of the memory. The rest is for the network's buffers.
LEAST_NODES = 64
MEAN_EDGES = 96  # Room for each node. Where nodes have more, the tree is full with fewer of them.
KEPT_SHARE = 0.25  # Of the nodes, when a full tree is pruned.
MAX_LEAVES = 32
# Leaves chosen for one call know nothing of each other, so a small tree takes few at a time.
SIMULATIONS_PER_LEAF = 32
CALL_SECONDS = 0.004  # On the clock, a call takes no more leaves once it lasts this long.


class SingleTree:
    def __init__(self, model: Model, actions: int, state_size: int, memory_bytes: int) -> None:
        self.model = model
        width = min(max(actions, model.codes), model.max_edges)
        mean_width = min(width, MEAN_EDGES)
        node_bytes = bytes_per_node(state_size, mean_width) + model.node_bytes
        nodes = max(LEAST_NODES, min(int(memory_bytes * TREE_SHARE / node_bytes), 2**30 // width))
        self.forest = Forest(1, actions, state_size, nodes, width, mean_width, model.codes)
        self._simulation_seconds = 0.0

    def plant(
        self, root: Root, legal_mask: np.ndarray, root_policy: RootPolicy, budget: int
    ) -> None:
        """Only Gumbel reads the `budget` of simulations."""
        logits = np.where(legal_mask, root.logits, -np.inf)
        considered = CONSIDERED if root_policy == "gumbel" else 0
        rules = considered, budget, self.model.win, root_policy == "regularised"
        self.forest.plant(root.state, logits, root.value, None, *rules)

    @property
    def simulations(self) -> int:
        """Of the root, those from before it became the root included."""
        return self.forest.root(0)[0]

    @property
    def is_proven(self) -> bool:
        return self.forest.root(0)[1]

    def grow(self, simulations: int, deadline: float = math.inf) -> None:
        """Goes some way towards `simulations`. Without a deadline, always the same way."""
        done, _, full = self.forest.root(0)
        if full:
            visits = self.forest.visits(0)
            dropped = int(len(visits) * (1 - KEPT_SHARE))
            self.forest.keep(0, 0, int(np.partition(visits, dropped)[dropped]) + 1)
        leaves = 1
        while leaves < MAX_LEAVES and 2 * leaves * SIMULATIONS_PER_LEAF <= done:
            if deadline < math.inf and leaves * self._simulation_seconds > CALL_SECONDS:
                break
            leaves *= 2
        started = monotonic()
        stage_end = done + leaves * SIMULATIONS_PER_LEAF
        self.forest.grow(self.model.transition(leaves), min(simulations, stage_end), deadline)
        self._simulation_seconds = (monotonic() - started) / max(1, self.simulations - done)
