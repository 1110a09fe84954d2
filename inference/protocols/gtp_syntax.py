"""GTP's words: commands, colours, numbers, clocks, and Leela Zero's analysis lines."""

import math
import re

from ...envs import MuZeroError
from ..clock import Clock
from ..results import SearchResult

COLOURS = {"b": 0, "black": 0, "w": 1, "white": 1}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]|#.*")


def split_command(line: str) -> tuple[str, list[str]]:
    """The id, which may be empty, and the words after it."""
    words = _CONTROL.sub("", line).split()
    return (words[0], words[1:]) if words and re.fullmatch("[0-9]+", words[0]) else ("", words)


def colour(word: str) -> int:
    if word.lower() not in COLOURS:
        raise MuZeroError(f"invalid color {word!r}")
    return COLOURS[word.lower()]


def integer(word: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", word):
        raise MuZeroError(f"syntax error: {word!r} is not a whole number")
    return int(word)


def number(word: str) -> float:
    if not re.fullmatch(r"[-+]?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9])?", word):
        raise MuZeroError(f"syntax error: {word!r} is not a number")
    return float(word)


def canadian_clock(main: str, period: str, stones: str) -> Clock | None:
    """None if there is no limit."""
    seconds, overtime, moves = number(main), number(period), integer(stones)
    if overtime <= 0:
        return Clock(seconds) if seconds > 0 else None
    return Clock(seconds, period=overtime, period_moves=moves) if moves > 0 else None


def analysis_arguments(words: tuple[str, ...]) -> tuple[int | None, float]:
    """From `[colour] [N | interval N]`: the player, and the seconds between lines."""
    player, seconds = None, 1.0
    for word in words:
        if word.lower() in COLOURS:
            player = colour(word)
        elif word != "interval":
            seconds = max(integer(word), 1) / 100
    return player, seconds


def analysis_line(result: SearchResult) -> str:
    def rate(value: float) -> int:
        return round(5000 * (1 + max(-1.0, min(1.0, value))))

    parts = []
    searched = [line for line in result.lines if line.visits] or result.lines[:1]
    for order, line in enumerate(searched):
        spread = 0 if line.proven else math.sqrt(max(0, 1 - line.value**2) / max(1, line.visits))
        parts.append(
            f"info move {line.move} visits {line.visits} winrate {rate(line.value)} "
            f"prior {round(10000 * line.prior)} lcb {rate(line.value - 1.96 * spread)} "
            f"order {order} pv {' '.join(line.pv)}"
        )
    return " ".join(parts)
