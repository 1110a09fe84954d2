import numpy as np

EXTRA_PLANES: int

class GoPosition:
    previous: GoPosition | None
    action: int
    ply: int
    to_play: int
    passes: int
    path: int
    legal: tuple[int, ...]
    def __init__(self, cells: np.ndarray, to_play: int) -> None: ...
    def after(self, action: int) -> GoPosition: ...
    def cells(self) -> np.ndarray: ...
    def owners(self) -> np.ndarray: ...
    def observe(self, history: int, komi: float) -> np.ndarray: ...
