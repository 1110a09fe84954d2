import numpy as np

from .model import Transition

def bytes_per_node(state_size: int, edges: int) -> int: ...

class Forest:
    count: int
    actions: int
    codes: int
    state_size: int
    capacity: int
    width: int
    def __init__(
        self,
        count: int,
        actions: int,
        state_size: int,
        capacity: int,
        width: int,
        mean_width: int,
        codes: int = 0,
    ) -> None: ...
    def plant(
        self,
        state: np.ndarray,
        logits: np.ndarray,
        value: np.ndarray,
        gumbel: np.ndarray | None = None,
        considered: int = 0,
        budget: int = 0,
        win: float = ...,
        regularised: bool = False,
    ) -> None: ...
    def grow(self, transition: Transition, simulations: int, deadline: float = ...) -> None: ...
    def root(self, tree: int) -> tuple[int, bool, bool]: ...
    def near_root(self, tree: int, depth: int) -> list[tuple[int, int]]: ...
    def visits(self, tree: int) -> np.ndarray: ...
    def keep(self, tree: int, root: int, least_visits: int = 0) -> None: ...
    def summarise(self) -> tuple[np.ndarray, ...]: ...
    def lines(
        self, tree: int, count: int
    ) -> list[tuple[list[tuple[int, int]], int, float, float, int]]: ...
    def structure(self, tree: int) -> list[tuple[int, int, int, float]]: ...
