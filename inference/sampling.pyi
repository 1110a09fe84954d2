import numpy as np

def draw(
    logits: np.ndarray,
    places: np.ndarray,
    seeds: np.ndarray,
    levels: np.ndarray,
    continuous: bool,
    sharpness: float,
    with_mode: bool,
    points: np.ndarray,
    priors: np.ndarray,
) -> None: ...
