"""Games by name."""

from .game import Game
from .lines import ConnectFour, TicTacToe

BUILT_IN = {"connect4": ConnectFour, "tictactoe": TicTacToe}


def make_game(name: str) -> Game:
    """A built-in game, or the Gymnasium environment with this id, at its start."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    from .gymnasium_game import GymnasiumGame  # Slow to import, and boards do not need it.

    return GymnasiumGame(name, other_names=BUILT_IN)
