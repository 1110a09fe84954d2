"""Files of finished games: PGN, CSA or SGF."""

from collections.abc import Iterable
from pathlib import Path

from .board_game import BoardGame
from .errors import MuZeroError
from .game import Game


def recordable(game: Game) -> BoardGame:
    if not isinstance(game, BoardGame):
        raise MuZeroError(f"games of chess, shogi and Go can be saved, but not of {game.spec.name}")
    return game


def check_record_file(path: Path, game: Game) -> None:
    if path.suffix.lower() != (suffix := recordable(game).record_suffix):
        raise MuZeroError(f"games of {game.spec.name} are saved in a {suffix} file, not {path}")


def append_records(path: Path, game: Game, records: Iterable[str]) -> None:
    """Adds games of `game`'s kind after those that the file already holds."""
    with path.open("a", encoding="utf-8", newline="\n") as file:
        for record in records:
            file.write(recordable(game).record_separator + record if file.tell() else record)
