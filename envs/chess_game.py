"""Chess, on python-chess."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import chess
import msgspec
import numpy as np

from . import chess_encoding as encoding
from .board_game import Ending, Note, board_spec, one_line
from .chess_attacks import attack_boards, cornering_moves
from .diagram_game import DiagramGame
from .errors import MuZeroError
from .game import ActionPlanes, GameSpec

BOARD_PLANES = 14  # Per position: the mover's six pieces, the opponent's, seen once, seen twice.
# Then: Black to move, move number, four castling rights, halfmove clock, en passant square.
EXTRA_SCALES = (1.0, 1 / 128, 1.0, 1.0, 1.0, 1.0, 1 / 64, 1.0)
ATTACK_PLANES = 18  # Those of `attack_boards`, which come between.

_UNPLAYABLE = (
    chess.STATUS_MISSING_KING
    | chess.STATUS_TOO_MANY_KINGS
    | chess.STATUS_PAWNS_ON_BACKRANK
    | chess.STATUS_OPPOSITE_CHECK
)


class _Setting(NamedTuple):
    """What makes two positions the same, under python-chess's names."""

    pawns: int
    knights: int
    bishops: int
    rooks: int
    queens: int
    kings: int
    white: int
    occupied: int
    turn: bool
    castling_rights: int
    ep_square: int | None


class ChessPosition(msgspec.Struct, frozen=True, gc=False):
    """Not a `chess.Board`, so that it can be shared: a search holds one for each node."""

    previous: "ChessPosition | None"
    action: int
    ply: int
    to_play: int
    path: int
    legal: tuple[int, ...]
    setting: _Setting
    halfmove_clock: int
    fullmove_number: int
    repeats: int  # Times that it has occurred before.
    in_check: bool
    dead: bool  # Neither side has the material to mate.

    @classmethod
    def of(
        cls, board: chess.Board, previous: "ChessPosition | None" = None, action: int = -1
    ) -> "ChessPosition":
        player, b = int(not board.turn), board
        setting = _Setting(
            *(b.pawns, b.knights, b.bishops, b.rooks, b.queens, b.kings),
            *(b.occupied_co[chess.WHITE], b.occupied, b.turn, b.castling_rights),
            b.ep_square if b.has_legal_en_passant() else None,
        )
        earlier, reversible = previous, board.halfmove_clock
        while earlier and reversible and earlier.setting != setting:
            earlier, reversible = earlier.previous, reversible - 1
        action_of = encoding.ACTION_OF[player]
        moves = board.generate_legal_moves()
        return cls(
            previous=previous,
            action=action,
            ply=previous.ply + 1 if previous else 0,
            to_play=player,
            path=hash((previous.path, action) if previous else board.fen()),
            legal=tuple(
                sorted([action_of[m.from_square, m.to_square, m.promotion] for m in moves])
            ),
            setting=setting,
            halfmove_clock=board.halfmove_clock,
            fullmove_number=board.fullmove_number,
            repeats=earlier.repeats + 1 if earlier and reversible else 0,
            in_check=board.is_check(),
            dead=not (b.pawns or b.rooks or b.queens) and board.is_insufficient_material(),
        )

    def board(self) -> chess.Board:
        b = chess.Board(None)
        b.pawns, b.knights, b.bishops, b.rooks, b.queens, b.kings = self.setting[:6]
        white, b.occupied, b.turn, b.castling_rights, b.ep_square = self.setting[6:]
        b.occupied_co = [b.occupied ^ white, white]
        b.halfmove_clock, b.fullmove_number = self.halfmove_clock, self.fullmove_number
        return b

    def move(self, action: int) -> chess.Move:
        start, target, promotion = encoding.SQUARES[self.to_play][action]
        if self.setting.pawns >> start & 1 and chess.BB_BACKRANKS >> target & 1:
            promotion = promotion or chess.QUEEN
        return chess.Move(start, target, promotion)


class Chess(DiagramGame[ChessPosition]):
    """Moves are UCI, positions FEN. Threefold repetition and fifty moves end the game."""

    start_diagram = chess.STARTING_FEN
    record_suffix = ".pgn"
    policy_planes = len(encoding.KINDS)
    view_flip = (0,)
    copy_bytes = 2000

    @staticmethod
    @functools.cache
    def _spec(history: int) -> GameSpec:
        scales = (1.0,) * (BOARD_PLANES * history + ATTACK_PLANES) + EXTRA_SCALES
        return board_spec("chess", 8, encoding.ACTIONS, scales, history)

    def _set_up(self, diagram: str) -> ChessPosition:
        try:
            board = chess.Board(diagram)
        except ValueError as error:
            raise MuZeroError(f"bad FEN: {error}") from error
        if len(diagram.split()) < 2 or "~" in diagram:
            raise MuZeroError(f"bad FEN {diagram!r}: expected plain pieces, then the side to move")
        if faults := board.status() & _UNPLAYABLE:
            raise MuZeroError(f"bad FEN {diagram!r}: {str(faults.name).lower().replace('_', ' ')}")
        board.castling_rights = board.clean_castling_rights()
        if board.status() & chess.STATUS_INVALID_EP_SQUARE:
            board.ep_square = None
        return ChessPosition.of(board)

    def _after(self, action: int) -> ChessPosition:
        board = self.position.board()
        board.push(self.position.move(action))
        return ChessPosition.of(board, self.position, action)

    def _judge(self) -> Ending | None:
        position = self.position
        if not position.legal and position.in_check:
            return self._win_for(1 - position.to_play, "checkmate")
        draws = {
            "stalemate": not position.legal,
            "insufficient material": position.dead,
            "repetition": position.repeats >= 2,
            "fifty moves": position.halfmove_clock >= 100,
            "move cap": position.ply >= self.move_cap,
        }
        return next((Ending(reason, 0.0) for reason, holds in draws.items() if holds), None)

    def winning_action(self) -> int | None:
        now = self.position
        suspects = cornering_moves(now.setting, now.legal, encoding.SQUARES[now.to_play])
        return self.first_to_win(suspects)

    def observe(self) -> np.ndarray:
        now, black = self.position, self.position.to_play
        boards = []
        for position in self.positions(self.spec.history):
            white = position.setting.white
            for side in (~white, white) if black else (white, ~white):
                boards += [pieces & side for pieces in position.setting[:6]]
            boards += [chess.BB_ALL * (position.repeats > seen) for seen in (0, 1)]
        boards += [0] * (BOARD_PLANES * self.spec.history - len(boards))
        boards += attack_boards(now.setting)
        boards += [0] * (len(EXTRA_SCALES) - 1)
        boards.append(0 if now.setting.ep_square is None else 1 << now.setting.ep_square)
        # A bitboard's bytes are its ranks, so the byte order turns the board to the mover.
        ranks = np.array(boards, "<u8" if black else ">u8").view(np.uint8)
        planes = np.unpackbits(ranks, bitorder="little").reshape(-1, 8, 8).transpose(1, 2, 0).copy()
        rooks = [square ^ 56 * black for square in (chess.H1, chess.A1, chess.H8, chess.A8)]
        planes[..., -len(EXTRA_SCALES) : -1] = (
            black,
            min(now.fullmove_number, 255),
            *(now.setting.castling_rights >> square & 1 for square in rooks),
            min(now.halfmove_clock, 255),
        )
        return planes

    def action_planes(self) -> ActionPlanes:
        return encoding.action_planes()

    def _name(self, position: ChessPosition, action: int) -> str:
        return position.move(action).uci()

    def _action(self, move: str) -> int | None:
        try:
            parsed = chess.Move.from_uci(move)
        except ValueError:
            return None
        squares = parsed.from_square, parsed.to_square, parsed.promotion
        return encoding.ACTION_OF[self.to_play].get(squares)

    def diagram(self, position: ChessPosition | None = None) -> str:
        return (position or self.position).board().fen()

    def record(
        self, names: Sequence[str], ending: Ending | None = None, notes: Sequence[Note] = ()
    ) -> str:
        import chess.pgn  # It brings asyncio, which an engine's start-up can do without.

        ending = ending or self.ending
        fen, moves = self.history()
        game = chess.pgn.Game()
        game.setup(fen)
        last = game.add_line(map(chess.Move.from_uci, moves))
        for node, (score, is_mistake) in zip(game.mainline(), notes, strict=False):
            node.comments = [] if score is None else [f"[%eval {score / 100:.2f}]"]
            node.nags = {chess.pgn.NAG_MISTAKE} if is_mistake else set()
        for tag, name in zip(("White", "Black"), names, strict=True):
            game.headers[tag] = one_line(name)
        if ending:
            game.headers["Result"] = ["1/2-1/2", "1-0", "0-1"][int(ending.result)]
            last.comments = [*last.comments, ending.reason]
        return game.accept(chess.pgn.StringExporter()) + "\n"

    def __str__(self) -> str:
        ranks = str(self.position.board()).splitlines()
        return "\n".join(
            [*(f"{8 - i} {rank}" for i, rank in enumerate(ranks)), "  a b c d e f g h"]
        )
