import numpy as np

from .model import Transition

def bytes_per_node(actions: int, state_size: int, simulations: int) -> int: ...

class Forest:
    count: int
    actions: int
    state_size: int
    simulations: int
    def __init__(self, count: int, actions: int, state_size: int, simulations: int) -> None: ...
    def plant(
        self,
        state: np.ndarray,
        logits: np.ndarray,
        value: np.ndarray,
        gumbel: np.ndarray | None = None,
        considered: int = 0,
    ) -> None: ...
    def grow(self, transition: Transition, simulations: int, deadline: float = ...) -> None: ...
    def summarise(self) -> tuple[np.ndarray, ...]: ...
    def principal_variation(self, tree: int) -> list[int]: ...
    def structure(self, tree: int) -> list[tuple[int, int, int, float]]: ...
