"""An exact model for the search: a game written out as tables, with numbered states."""

from dataclasses import dataclass

import numpy as np

from muzero.inference.model import Plan, Root, Transition
from muzero.inference.search import Search
from muzero.inference.single_tree import SingleTree


@dataclass
class TableModel:
    next_state: np.ndarray  # [states, actions], like reward, discount and logits
    reward: np.ndarray
    discount: np.ndarray
    logits: np.ndarray
    value: np.ndarray  # [states]
    win: float = np.inf
    max_edges: int = 64
    node_bytes: int = 0
    codes: int = 0  # The last columns of each table are theirs.

    @classmethod
    def random(cls, seed, actions, states=50):
        rng, shape = np.random.default_rng(seed), (states, actions)
        return cls(
            rng.integers(states, size=shape),
            rng.normal(0, 0.3, shape),
            rng.choice([-0.9, 0.9], shape),
            rng.normal(size=shape),
            rng.normal(0, 0.5, states),
        )

    @property
    def actions(self):
        return self.logits.shape[1] - self.codes

    def reserve(self, places, leaves=0):
        pass

    def root(self, states):
        columns = (
            np.reshape(states, (-1, 1)),
            self.logits[states, : self.actions],
            self.value[states],
        )
        return Root(*(np.ascontiguousarray(column, np.float32) for column in columns))

    def transition(self, rows):
        def run(count):
            edge = step.state[:, 0].astype(int), step.action
            after = step.next_state[:, 0] = self.next_state[edge]
            step.reward[:], step.discount[:] = self.reward[edge], self.discount[edge]
            step.logits[:], step.value[:] = self.logits[after], self.value[after]

        step = Transition.allocate(np.zeros(rows, np.int32), 1, self.logits.shape[1], run)
        return step

    def search(self, simulations, root_policy, states=(0,), legal=None, search=None, **options):
        legal = np.ones((len(states), self.actions), bool) if legal is None else np.array(legal)
        return (search or Search()).run(
            self, self.root(list(states)), legal, simulations, root_policy=root_policy, **options
        )

    def grow_tree(self, simulations, root_policy="puct", state=0, memory=1 << 24):
        """One tree, taking more leaves a call as it grows."""
        tree = SingleTree(self, self.actions, 1, memory)
        tree.plant(self.root([state]), np.ones(self.actions, bool), root_policy, simulations)
        while tree.simulations < simulations and not tree.is_proven:
            tree.grow(simulations)
        return tree, Plan(*tree.forest.summarise())
