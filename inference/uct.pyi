import numpy as np

from ..envs.game import Game

def uct_action(game: Game, playouts: int, rng: np.random.Generator) -> int: ...
