"""Games by name."""

import importlib
from typing import Any

from .errors import MuZeroError
from .game import Game
from .lines import ConnectFour, TicTacToe

_LINE_GAMES = {"connect4": ConnectFour, "tictactoe": TicTacToe}
# The module and class of each, imported on demand, and its arguments.
_BOARD_GAMES: dict[str, tuple[Any, ...]] = {
    "chess": ("chess_game", "Chess"),
    "shogi": ("shogi_game", "Shogi"),
    **{f"go{size}": ("go_game", "Go", size) for size in range(5, 20)},
}
BUILT_IN = [*_LINE_GAMES, *_BOARD_GAMES]


def make_game(name: str, history: int = 1) -> Game:
    """A built-in game, or the Gymnasium environment with this id, at its start.

    In chess, shogi and Go an observation holds the last `history` positions.
    """
    if name in _BOARD_GAMES:
        module, kind, *arguments = _BOARD_GAMES[name]
        try:
            return getattr(importlib.import_module(f".{module}", __package__), kind)(
                *arguments, history
            )
        except ModuleNotFoundError as error:
            install = f"in the checkout, pip install '.[{name}]'"
            raise MuZeroError(f"{name} needs the {error.name} package: {install}") from error
    if history != 1:
        raise MuZeroError(f"history is for chess, shogi and Go; {name} takes only 1")
    if name in _LINE_GAMES:
        return _LINE_GAMES[name]()
    from .gymnasium_game import GymnasiumGame  # Slow to import, and boards do not need it.

    return GymnasiumGame(name, other_names=BUILT_IN)
