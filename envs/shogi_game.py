"""Shogi, with cshogi generating the moves."""

import functools
import re
from collections.abc import Sequence

import cshogi
import msgspec
import numpy as np

from . import shogi_encoding as encoding
from .board_game import Ending, Note, board_spec, one_line
from .diagram_game import DiagramGame
from .game import ActionPlanes, GameSpec, Symmetry, mirror_symmetry
from .sfen import checked_board, ranks_of
from .shogi_attacks import ATTACK_SCALES, attack_planes

# Per position: the mover's 14 pieces, the opponent's, seen 1 to 3 times, then both hands' counts.
BOARD_SCALES = (1.0,) * 31 + (1 / 4, *(1 / 2,) * 6) * 2
EXTRA_SCALES = (1.0, 1.0, 1 / 128)  # In check; White to move; half the move number.

# By player: each of cshogi's piece codes as 28 planes. White's codes are Black's plus 16.
_CODES = [*range(1, 15), *range(17, 31)]
_PIECE_PLANES = [np.eye(31, dtype=np.uint8)[:, np.roll(_CODES, 14 * side)] for side in (0, 1)]
_SQUARES = np.array(encoding.SQUARE_OF_CELL)
_USI_MOVE = re.compile(r"(?:([1-9][a-i])|([PLNSBRG])\*)([1-9][a-i])(\+?)")
_CSA_ENDINGS = {
    "checkmate": "%TSUMI",
    "declaration": "%KACHI",
    "repetition": "%SENNICHITE",
    "move cap": "%HIKIWAKE",
    "resignation": "%TORYO",
    "time": "%TIME_UP",
}


class ShogiPosition(msgspec.Struct, frozen=True, gc=False):
    previous: "ShogiPosition | None"
    action: int
    ply: int
    to_play: int
    path: int
    legal: tuple[int, ...]
    sfen: str
    key: int
    move_number: int
    pieces: bytes  # cshogi's code on each square.
    hands: tuple[bytes, bytes]
    repeats: int  # Times that it has occurred before.
    in_check: bool
    can_declare: bool  # A win by the 27-point rule.

    @classmethod
    def of(
        cls, board: cshogi.Board, previous: "ShogiPosition | None" = None, action: int = -1
    ) -> "ShogiPosition":
        key, earlier = board.zobrist_hash(), previous
        while earlier and earlier.key != key:
            earlier = earlier.previous
        action_of, bits = encoding.ACTION_OF[board.turn], encoding.MOVE_BITS
        black, white = board.pieces_in_hand
        return cls(
            previous=previous,
            action=action,
            ply=previous.ply + 1 if previous else 0,
            to_play=board.turn,
            path=hash((previous.path, action) if previous else board.sfen()),
            legal=tuple(sorted([action_of[move & bits] for move in board.legal_moves])),
            sfen=board.sfen(),
            key=key,
            move_number=board.move_number,
            pieces=bytes(board.pieces),
            hands=(bytes(black), bytes(white)),
            repeats=earlier.repeats + 1 if earlier else 0,
            in_check=board.is_check(),
            can_declare=board.is_nyugyoku(),
        )


class Shogi(DiagramGame[ShogiPosition]):
    """Moves are USI, positions SFEN. A player who can declare a win does so at once."""

    start_diagram = cshogi.STARTING_SFEN
    record_suffix = ".csa"
    record_separator = "/\n"
    half_won_centipawns = 900
    policy_planes = encoding.KINDS
    view_flip = (0, 1)
    copy_bytes = 3000

    @staticmethod
    @functools.cache
    def _spec(history: int) -> GameSpec:
        scales = BOARD_SCALES * history + ATTACK_SCALES + EXTRA_SCALES
        return board_spec("shogi", 9, encoding.ACTIONS, scales, history)

    def _set_up(self, diagram: str) -> ShogiPosition:
        return ShogiPosition.of(checked_board(diagram))

    def _after(self, action: int) -> ShogiPosition:
        board = cshogi.Board(self.position.sfen)
        board.push_move16(encoding.MOVE_OF[self.to_play][action])
        return ShogiPosition.of(board, self.position, action)

    def _judge(self) -> Ending | None:
        position = self.position
        if not position.legal:
            return self._win_for(1 - position.to_play, "checkmate")
        if position.repeats >= 3:
            chain = self.positions()
            first = [i for i, earlier in enumerate(chain) if earlier.key == position.key][3]
            for offset in (0, 1):
                if all(checked.in_check for checked in chain[offset:first:2]):
                    return self._win_for(chain[offset].to_play, "perpetual check")
            return Ending("repetition", 0.0)
        if position.can_declare:
            return self._win_for(position.to_play, "declaration")
        return Ending("move cap", 0.0) if position.ply >= self.move_cap else None

    def winning_action(self) -> int | None:
        """cshogi finds the mates by a piece next to the king, unless the mover is in check."""
        now = self.position
        move = 0 if now.in_check else cshogi.Board(now.sfen).mate_move_in_1ply()
        action = encoding.ACTION_OF[now.to_play].get(move & encoding.MOVE_BITS)
        return self.first_to_win([action]) if action is not None and action in now.legal else None

    def expected_moves(self) -> int:
        return 50

    def observe(self) -> np.ndarray:
        me, planes = self.to_play, np.zeros(self.spec.observation_shape, np.uint8)
        cells = planes.reshape(81, -1)
        for age, position in enumerate(self.positions(self.spec.history)):
            part = cells[:, age * len(BOARD_SCALES) :]
            codes = np.frombuffer(position.pieces, np.uint8).take(_SQUARES[me])
            part[:, :28] = _PIECE_PLANES[me].take(codes, axis=0)
            seen = bytes(position.repeats > times for times in range(3))
            counts = seen + position.hands[me] + position.hands[1 - me]
            part[:, 28 : len(BOARD_SCALES)] = np.frombuffer(counts, np.uint8)
        now, extras = self.position, len(EXTRA_SCALES)
        cells[:, -extras - len(ATTACK_SCALES) : -extras] = attack_planes(cshogi.Board(now.sfen))
        cells[:, -extras:] = now.in_check, me, min(now.move_number // 2, 255)
        return planes

    def action_planes(self) -> ActionPlanes:
        return encoding.action_planes()

    def symmetries(self) -> list[Symmetry]:
        """Left for right. The rules have it, though the start does not."""
        return [mirror_symmetry(self.spec, encoding.mirrored_actions())]

    def _name(self, position: ShogiPosition, action: int) -> str:
        return cshogi.move_to_usi(encoding.MOVE_OF[position.to_play][action])

    def _action(self, move: str) -> int | None:
        if not (match := _USI_MOVE.fullmatch(move)):
            return None
        start, dropped, target, promotes = match.groups()
        square = cshogi.SQUARE_NAMES.index
        origin = square(start) if start else 81 + encoding.DROPS.index(dropped)
        bits = square(target) | origin << 7 | bool(promotes) << 14
        return encoding.ACTION_OF[self.to_play].get(bits)

    def diagram(self, position: ShogiPosition | None = None) -> str:
        return (position or self.position).sfen

    def record(
        self, names: Sequence[str], ending: Ending | None = None, notes: Sequence[Note] = ()
    ) -> str:
        ending = ending or self.ending
        sfen, moves = self.history()
        board = cshogi.Board(sfen)
        # In CSA a comma starts a new statement.
        black, white = (one_line(name).replace(",", " ") for name in names)
        lines = [
            "'CSA encoding=UTF-8",
            "V2.2",
            f"N+{black}",
            f"N-{white}",
            board.csa_pos().rstrip(),
        ]
        for move, (score, is_mistake) in zip(moves, [*notes, *[Note()] * len(moves)], strict=False):
            lines.append("+-"[board.turn] + cshogi.move_to_csa(board.push_usi(move)))
            lines += [] if score is None else [f"'** {score:.0f}"]
            lines += ["'*【悪手】"] if is_mistake else []
        if ending:
            foul = f"%{'+-'[ending.result > 0]}ILLEGAL_ACTION"
            lines.append(_CSA_ENDINGS.get(ending.reason, foul))
        return "\n".join(lines) + "\n"

    def __str__(self) -> str:
        board, _, hands, _ = self.position.sfen.split()
        lines = ["  9  8  7  6  5  4  3  2  1"]
        for letter, squares in zip("abcdefghi", ranks_of(board), strict=True):
            lines.append("".join(f"{piece:>3}" for piece in squares) + f"  {letter}")
        return "\n".join([*lines, f"In hand: {hands}"])
