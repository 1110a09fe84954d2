"""Games by name."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .atari_games import SCORES, atari_name
from .errors import MuZeroError
from .game import AtariOptions, Game
from .lines import ConnectFour, TicTacToe
from .tiles import Tiles

_SMALL_GAMES = {"connect4": ConnectFour, "tictactoe": TicTacToe, "2048": Tiles}
# The module and class of each, imported on demand, and its arguments.
_BOARD_GAMES: dict[str, tuple[Any, ...]] = {
    "chess": ("chess_game", "Chess"),
    "shogi": ("shogi_game", "Shogi"),
    **{f"go{size}": ("go_game", "Go", size) for size in range(5, 20)},
}
BUILT_IN = [*_SMALL_GAMES, *_BOARD_GAMES]
OPENSPIEL = "openspiel:"
_factories: dict[str, Callable[[], Any]] = {}  # The user's own, by MODULE:FACTORY.


def names_code(name: str) -> bool:
    return ":" in name and not name.startswith(OPENSPIEL)


def allow_code(name: str) -> None:
    """If the name is MODULE:FACTORY, imports it, and lets `make_game` make it from now on.

    Call it only with a name that the user gave, never with one from a model or from the network.
    """
    if names_code(name) and name not in _factories:
        from .user_game import find_factory

        _factories[name] = find_factory(name)


def make_game(name: str, history: int = 1, atari: AtariOptions | None = None) -> Game:
    """A built-in, Atari or OpenSpiel game, a Gymnasium id, or allowed code, at its start.

    In chess, shogi, Go and Atari an observation holds the last `history` positions.
    """
    if name in _BOARD_GAMES:
        module, kind, *arguments = _BOARD_GAMES[name]
        return getattr(with_extra(module, name, name), kind)(*arguments, history)
    if title := atari_name(name):
        return with_extra("atari", name, "atari").Atari(title, history, atari or AtariOptions())
    game = _without_history(name)
    if history != 1:
        raise MuZeroError(f"history is for chess, shogi, Go and Atari; {name} takes only 1")
    return game


def _without_history(name: str) -> Game:
    if name in _SMALL_GAMES:
        return _SMALL_GAMES[name]()
    if name.startswith(OPENSPIEL):
        return with_extra("openspiel_game", name, "openspiel").OpenSpielGame(name)
    if name in _factories:
        from .user_game import make_user_game

        return make_user_game(name, _factories[name])
    if names_code(name):
        raise MuZeroError(
            f"the game {name!r} is code, which is imported only if you name it yourself: "
            "give it to --game, or to muzero.envs.allow_code"
        )
    from .control_game import from_gymnasium  # Slow, and boards do without.
    from .gymnasium_game import make_registered

    return from_gymnasium(name, make_registered(name, [*BUILT_IN, *SCORES]))


def with_extra(module: str, game: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(f".{module}", __package__)
    except ModuleNotFoundError as error:
        install = f"in the checkout, pip install '.[{extra}]'"
        raise MuZeroError(f"{game} needs the {error.name} package: {install}") from error
