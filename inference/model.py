"""What the search needs from a model of the game, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np


class Root(NamedTuple):
    """Positions to search from. All float32."""

    state: np.ndarray  # [rows, state_size]
    logits: np.ndarray  # [rows, actions]
    value: np.ndarray  # [rows], for the player to move


class Plan(NamedTuple):
    """What a batch of searches found. Values are for the player to move.

    With controls, a column is one level of one control, and sums up the actions that have it.
    """

    action: np.ndarray  # int64 [rows]; with controls, [rows, *shape] in the environment's units
    policy: np.ndarray  # float32 [rows, actions]: the search policy, 0 where illegal
    value: np.ndarray  # float32 [rows]
    visits: np.ndarray  # int32 [rows, actions]
    q: np.ndarray  # float32 [rows, actions], NaN where unvisited


@dataclass
class Transition:
    """Fixed buffers. The search fills the first three, and `run(n)` the first n rows of the rest.

    A model whose states are not arrays keeps them itself, under the numbers in `places`.
    In a model with chance codes, an action leads to an afterstate, and a code from there to a
    state. The codes are numbered after the actions, and their logits follow the actions' too.
    """

    state: np.ndarray  # float32 [rows, state_size]
    action: np.ndarray  # int32 [rows]; the networks of a game with controls take those
    places: np.ndarray  # int32 [rows, 2], of the state and the next. Tree t's root starts at t.
    next_state: np.ndarray  # float32 [rows, state_size]
    reward: np.ndarray  # float32 [rows], for the player who moved
    discount: np.ndarray  # float32 [rows], negative where the other player moves next
    logits: np.ndarray  # float32 [rows, actions], -inf if ruled out; all -inf ends the game
    value: np.ndarray  # float32 [rows], of the next state, for its player to move
    run: Callable[[int], object]

    @classmethod
    def allocate(
        cls, action: np.ndarray, state_size: int, logits: int, run: Callable[[int], object]
    ) -> "Transition":
        rows = len(action)
        return cls(
            state=np.zeros((rows, state_size), np.float32),
            action=action,
            places=np.zeros((rows, 2), np.int32),
            next_state=np.zeros((rows, state_size), np.float32),
            reward=np.zeros(rows, np.float32),
            discount=np.zeros(rows, np.float32),
            logits=np.zeros((rows, logits), np.float32),
            value=np.zeros(rows, np.float32),
            run=run,
        )


class Model(Protocol):
    max_edges: int  # Below the root, a node keeps at most this many of its best actions.
    win: float  # The reward that decides the game, if there is no other. Otherwise infinity.
    node_bytes: int  # What the model itself keeps for each node.
    codes: int  # The outcomes of a chance node. 0 if there are no such nodes.

    def reserve(self, places: int, leaves: int = 0) -> None:
        """Before a search that uses this many places, and up to `leaves` rows in a call."""

    def transition(self, rows: int) -> Transition:
        """Buffers for stepping `rows` states at a time."""
