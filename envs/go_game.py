"""Go on boards from 5x5 to 19x19."""

import functools
import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from .board_game import BoardGame, Ending, board_spec
from .errors import IllegalMoveError, MuZeroError
from .game import ActionPlanes, GameSpec, Symmetry, square_symmetries
from .go_playouts import mean_owners
from .go_position import EXTRA_PLANES, GoPosition
from .go_status import Status

SIZES = range(5, 20)
KOMI = 7.5
COLUMNS = "ABCDEFGHJKLMNOPQRST"


class Go(BoardGame[GoPosition]):
    """Moves are GTP vertices or "pass". Two passes end the game, with every stone alive."""

    record_suffix = ".sgf"
    policy_planes = 1
    has_territory = True

    def __init__(self, size: int = 19, history: int = 1) -> None:
        if size not in SIZES:
            raise MuZeroError(f"a Go board is {SIZES[0]} to {SIZES[-1]} wide, not {size}")
        self.size, self.pass_action = size, size * size
        self.copy_bytes = 2400 + 16 * size * size
        self.spec = self._spec(history)
        self.reset()

    def _spec(self, history: int) -> GameSpec:
        return _spec(self.size, history)

    def reset(self, seed: int | None = None) -> None:
        self.komi, self.move_cap = KOMI, 2 * self.size**2
        self.set_up([], [], to_play=0)

    def set_up(self, black: Iterable[int], white: Iterable[int], to_play: int) -> None:
        """Starts from stones on these cells, as a handicap game does. The komi stays."""
        cells = np.zeros((self.size, self.size), np.uint8)
        cells.flat[list(black)], cells.flat[list(white)] = 1, 2
        try:
            self._arrive(GoPosition(cells, to_play))
        except ValueError as error:
            raise MuZeroError(f"bad set-up stones: {error}") from error

    def start_text(self, position: GoPosition) -> str:
        """The komi, the player to move, and a digit for each cell up to the last stone."""
        cells = "".join(map(str, position.cells().ravel().tolist())).rstrip("0")
        return f"{self.komi:g} {position.to_play} {cells}"

    def start_from(self, start: str) -> None:
        komi, player, cells = (start or f"{KOMI} 0 ").split(" ")
        black, white = ([i for i, cell in enumerate(cells) if cell == colour] for colour in "12")
        self.komi = float(komi)
        self.set_up(black, white, int(player))

    @property
    def most_fixed_handicap(self) -> int:
        return 0 if self.size < 7 else 4 if self.size == 7 or self.size % 2 == 0 else 9

    def handicap_cells(self, stones: int) -> list[int]:
        """GTP's fixed placement, for up to nine stones. A board under 7x7 uses its second line."""
        size = self.size
        low, middle = (3 if size >= 13 else 2 if size >= 7 else 1), size // 2
        high = size - 1 - low
        corners = [(high, low), (low, high), (low, low), (high, high)]
        sides = [(middle, low), (middle, high), (high, middle), (low, middle)]
        centred = stones > 4 and stones % 2
        points = (corners + sides)[: stones - centred] + [(middle, middle)] * centred
        return [row * size + column for row, column in points]

    def give_turn(self, player: int) -> None:
        """Makes it `player`'s move. Unlike a pass, this brings the game no nearer its end."""
        if player != self.to_play:
            self._arrive(self.position.after(-1))

    def vary(self, rng: np.random.Generator) -> None:
        """Changes the komi in some games, or a network would never learn to read it."""
        if rng.random() < 0.25:
            self.komi = KOMI + round(rng.normal(0, self.size)) / 2

    def _after(self, action: int) -> GoPosition:
        return self.position.after(action)

    def _judge(self) -> Ending | None:
        if self.position.passes < 2 and self.position.ply < self.move_cap:
            return None
        return self._scored(int(self.position.owners().sum()))

    def _scored(self, area_lead: int) -> Ending:
        lead = area_lead - self.komi
        score = f"{'BW'[lead < 0]}+{abs(lead):.10g}" if lead else "0"
        return Ending(score, float(np.sign(lead)))

    def agreed_ending(self) -> Ending:
        """Scored with the dead stones taken off. Its reason is the score, such as "B+3.5"."""
        return self._scored(Status(self.position).area_lead())

    def winning_action(self) -> int | None:
        return self.first_to_win([self.pass_action]) if self.position.passes else None

    def territory(self) -> np.ndarray:
        return self.position.owners() * (1 - 2 * self.to_play)

    def play_out(self, rng: np.random.Generator) -> float:
        """Unlike other games' playouts, these fill no eye, or nothing would ever live."""
        if self.ending:
            return 0.0
        owners = mean_owners(
            self.position.cells(), self.to_play, 1, int(rng.random() * 2**53), False
        )
        return float(np.sign(owners.sum() - self.komi)) * (1 - 2 * self.to_play)

    def expected_moves(self) -> int:
        return 15 + len(self.position.legal) // 2

    def identity(self) -> Hashable:
        return super().identity(), self.komi

    def observe(self) -> np.ndarray:
        return self.position.observe(self.spec.history, self.komi)

    def symmetries(self) -> list[Symmetry]:
        return square_symmetries(self.spec)

    def action_planes(self) -> ActionPlanes:
        """One plane, marking the cell. A pass marks none."""
        marks = np.arange(self.spec.actions, dtype=np.int32)[:, None]
        return ActionPlanes.of_cells(self.size, self.size, marks)

    def move_name(self, action: int) -> str:
        if action == self.pass_action:
            return "pass"
        return f"{COLUMNS[action % self.size]}{self.size - action // self.size}"

    def parse_vertex(self, vertex: str) -> int:
        """The action that a vertex names, legal or not."""
        if (name := str(vertex).strip().upper()) == "PASS":
            return self.pass_action
        match = re.fullmatch(f"([{COLUMNS[: self.size]}])([1-9][0-9]?)", name)
        if not match or int(match[2]) > self.size:
            raise IllegalMoveError(f"invalid vertex {vertex!r} on a board of size {self.size}")
        return (self.size - int(match[2])) * self.size + COLUMNS.index(match[1])

    def parse_move(self, move: str) -> int:
        if (action := self.parse_vertex(move)) not in self.legal_actions():
            why = "the game is over" if self.ending else "occupied, suicide or a repetition"
            raise IllegalMoveError(f"illegal move {move!r}: {why}")
        return action

    def history(self) -> tuple[np.ndarray, list[tuple[int, int]]]:
        """The first position's cells, and each player and action since."""
        first, *later = self.positions()[::-1]
        return first.cells(), [(1 - p.to_play, p.action) for p in later if p.action >= 0]

    def record(self, names: Sequence[str], ending: Ending | None = None) -> str:
        from .sgf import write_sgf

        return write_sgf(self, names, ending or self.ending)

    def __str__(self) -> str:
        rows = np.array(list(".XO"))[self.position.cells()]
        lines = [f"{self.size - i:2} {' '.join(row)}" for i, row in enumerate(rows)]
        return "\n".join([*lines, f"   {' '.join(COLUMNS[: self.size])}"])


@functools.cache
def _spec(size: int, history: int) -> GameSpec:
    scales = (1.0,) * (2 * history + EXTRA_PLANES - 2) + (1 / 16, 1 / 16)
    return board_spec(f"go{size}", size, size * size + 1, scales, history)
