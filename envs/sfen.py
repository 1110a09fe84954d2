"""Checks an SFEN before cshogi sees it: its C++ trusts the text, and crashes on a bad position."""

import re
from collections import Counter

import cshogi

from .errors import MuZeroError

SET = {"R": 2, "B": 2, "G": 4, "S": 4, "N": 4, "L": 4, "P": 18, "K": 2}
_FORM = re.compile(
    r"((?:\+?[PLNSBRplnsbr]|[GKgk1-9/])+) ([bw]) (-|(?:(?:[1-9][0-9]?)?[PLNSGBRplnsgbr])+)"
    r"(?: ([0-9]{1,4}))?"
)


def ranks_of(board: str) -> list[list[str]]:
    """The board field as squares, with "." for an empty one."""
    spelt_out = re.sub(r"\d", lambda empty: "." * int(empty[0]), board)
    return [re.findall(r"\+?.", rank) for rank in spelt_out.split("/")]


def checked_board(sfen: str) -> cshogi.Board:
    def refuse(why: str) -> MuZeroError:
        return MuZeroError(f"bad SFEN {sfen!r}: {why}")

    if not (match := _FORM.fullmatch(sfen)):
        raise refuse("expected the board, b or w, the pieces in hand, and a move number")
    board, side, hand_text, number = match.groups()
    ranks = ranks_of(board)
    if [len(rank) for rank in ranks] != [9] * 9 or re.search(r"\d\d", board):
        raise refuse("expected nine ranks of nine squares")
    if (board.count("K"), board.count("k")) != (1, 1):
        raise refuse("each side needs one king")
    hands: Counter[str] = Counter()
    for count, piece in re.findall(r"(\d*)([A-Za-z])", hand_text):
        hands[piece] += int(count or 1)
    for piece, most in SET.items():  # With more, the moves could overflow cshogi's list of 593.
        if board.upper().count(piece) + hands[piece] + hands[piece.lower()] > most:
            raise refuse(f"a set has only {most} of {piece}")
    for (pawn, lance, knight), rows in (("PLN", ranks), ("pln", ranks[::-1])):
        if {pawn, lance, knight} & set(rows[0]) or knight in rows[1]:
            raise refuse("a piece could never move")
        if any(file.count(pawn) > 1 for file in zip(*rows, strict=True)):
            raise refuse("two unpromoted pawns share a file")

    hand_text = "".join(f"{count}{piece}" for piece, count in hands.items()) or "-"
    if cshogi.Board(f"{board} {'w' if side == 'b' else 'b'} {hand_text} 1").is_check():
        raise refuse("the side not to move is in check")
    return cshogi.Board(f"{board} {side} {hand_text} {max(1, int(number or 1))}")
