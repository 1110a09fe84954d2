"""An exact model for the search: a game written out as tables, with numbered states."""

from dataclasses import dataclass

import numpy as np

from muzero.inference.model import Root, Transition
from muzero.inference.search import Search


@dataclass
class TableModel:
    next_state: np.ndarray  # [states, actions], like reward, discount and logits
    reward: np.ndarray
    discount: np.ndarray
    logits: np.ndarray
    value: np.ndarray  # [states]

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
        return self.logits.shape[1]

    def root(self, states):
        columns = (np.reshape(states, (-1, 1)), self.logits[states], self.value[states])
        return Root(*(np.ascontiguousarray(column, np.float32) for column in columns))

    def transition(self, rows):
        def run():
            edge = step.state[:, 0].astype(int), step.action
            after = step.next_state[:, 0] = self.next_state[edge]
            step.reward[:], step.discount[:] = self.reward[edge], self.discount[edge]
            step.logits[:], step.value[:] = self.logits[after], self.value[after]

        step = Transition.allocate(rows, 1, self.actions, run)
        return step

    def search(self, simulations, root_policy, states=(0,), legal=None, search=None, **options):
        legal = np.ones((len(states), self.actions), bool) if legal is None else np.array(legal)
        return (search or Search()).run(
            self, self.root(list(states)), legal, simulations, root_policy=root_policy, **options
        )
