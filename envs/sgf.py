"""Go games to and from SGF, on sgfmill."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from sgfmill import sgf

from .board_game import Ending, one_line
from .errors import MuZeroError
from .go_game import Go

Point = tuple[int, int]  # sgfmill's: the row from the bottom, and the column.

_FORFEITS = {"resignation": "R", "time": "T", "illegal move": "F", "crash": "F"}


def write_sgf(game: Go, names: Sequence[str], ending: Ending | None) -> str:
    def point(action: int) -> Point:
        return game.size - 1 - action // game.size, action % game.size

    cells, moves = game.history()
    record = sgf.Sgf_game(game.size)
    root = record.get_root()
    for key, value in {"KM": game.komi, "RU": "Chinese"}.items():
        root.set(key, value)
    for key, name in zip(("PB", "PW"), names, strict=True):
        root.set(key, one_line(name))
    if ending:
        forfeit = _FORFEITS.get(ending.reason)
        root.set("RE", f"{'BW'[ending.result < 0]}+{forfeit}" if forfeit else ending.reason)
    root.set_setup_stones(*({*map(point, np.flatnonzero(cells == c).tolist())} for c in (1, 2)))
    for player, action in moves:
        node = record.extend_main_sequence()
        node.set_move("bw"[player], None if action == game.pass_action else point(action))
    return record.serialise(wrap=None).decode()


def read_sgf(data: bytes, before_move: float = math.inf) -> list[Go]:
    """The main line as the game before each move that can be undone, and after the last."""
    declared = re.search(rb"CA\s*\[([\w-]+)\]", data)
    try:
        # sgfmill splits the bytes first, and in Shift JIS or GBK half a character can be a bracket.
        text = data.decode(declared[1].decode() if declared else "latin-1", "replace")
        return _replay(sgf.Sgf_game.from_string(text), before_move)
    except (ValueError, LookupError) as error:
        raise MuZeroError(f"bad SGF: {str(error) or 'a value is malformed'}") from error


def _replay(record: sgf.Sgf_game, before_move: float) -> list[Go]:
    game, played = Go(record.get_size()), 0

    def actions(points: Iterable[Point]) -> list[int]:
        return [(game.size - 1 - row) * game.size + column for row, column in points]

    game.komi = record.get_komi()
    if not abs(game.komi) < 100:
        raise ValueError(f"KM[{game.komi:g}] is not in points; some servers write hundredths")
    games = [game]
    for node in record.get_main_sequence():
        if node.has_setup_stones():
            cells = game.position.cells().ravel()
            for colour, points in zip((1, 2, 0), node.get_setup_stones(), strict=True):
                cells[actions(points)] = colour
            handicap = not played and (cells == 1).any() and not (cells == 2).any()
            black, white = (np.flatnonzero(cells == colour).tolist() for colour in (1, 2))
            game.set_up(black, white, to_play=int(handicap))
            games = [game]
        if node.has_property("PL"):
            game.give_turn("bw".index(node.get("PL")))
        colour, point = node.get_move()
        if colour:
            played += 1
            game.give_turn("bw".index(colour))
            if played >= before_move:
                break
            games.append(game := game.copy())
            game.play_on()
            game.play(game.move_name(actions([point])[0] if point else game.pass_action))
    return games
