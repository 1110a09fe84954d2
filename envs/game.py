"""The contract between a game and everything else."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

import msgspec
import numpy as np

from .controls import Controls
from .errors import IllegalMoveError, MuZeroError
from .frames import FrameStack

MAX_HISTORY = 200

Size = Annotated[int, msgspec.Meta(ge=1)]
Action: TypeAlias = Any  # An index, or in a game with `controls` an array.


class Continuation(IntEnum):
    """How the next position's value counts for the player who just moved: a discount's sign."""

    OPPONENT = -1
    CUT = 0  # A life was lost: the return stops here, but play goes on.
    SAME_PLAYER = 1


class AtariOptions(msgspec.Struct, frozen=True, kw_only=True):
    """Training settings of the same names say what these mean."""

    frame_size: Annotated[int, msgspec.Meta(ge=16, le=210)] = 84
    colour: bool = False
    action_history: bool = False
    frame_skip: Annotated[int, msgspec.Meta(ge=1, le=60)] = 4
    sticky_actions: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.25
    noop_starts: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 30
    max_frames: Annotated[int, msgspec.Meta(ge=1, le=10**8)] = 108_000
    life_loss: bool = True
    all_actions: bool = False


class GameSpec(msgspec.Struct, frozen=True):
    """What a network must know about a game. Stored with every model."""

    name: str
    players: Literal[1, 2]  # Two-player games are zero-sum.
    actions: Size  # With `controls`, the sum of their levels.
    observation_shape: tuple[Size, ...]  # Boards and images are [height, width, planes].
    observation_dtype: Literal["uint8", "float32"] = "float32"
    # h multiplies its input by this, or each plane by its own: 1/255 for pixels.
    observation_scale: float | tuple[float, ...] = 1.0
    irregular_turns: bool = False  # Extra turns or lost lives, so g learns the continuation.
    history: Annotated[int, msgspec.Meta(ge=1, le=MAX_HISTORY)] = 1  # Positions in an observation.
    outcome_only: bool = False  # The only reward is 1 or -1, for the move that decides the game.
    atari: AtariOptions | None = None
    controls: Controls | None = None

    def __post_init__(self) -> None:
        if self.controls and self.controls.levels.sum() != self.actions:
            raise ValueError("the controls' levels do not add up to the actions")

    def blank_actions(self, *shape: int) -> np.ndarray:
        """Zeros, as g takes its actions."""
        if self.controls:
            return np.zeros((*shape, *self.controls.shape), np.float32)
        return np.zeros(shape, np.int32)

    def random_actions(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """In the same form, whether they are legal or not."""
        if self.controls:
            return self.controls.random(rng, *shape).astype(np.float32)
        return rng.integers(self.actions, size=shape, dtype=np.int32)

    @property
    def max_return(self) -> float:
        return 1.0 if self.outcome_only else math.inf

    @property
    def usual_continuation(self) -> Continuation:
        return Continuation.OPPONENT if self.players == 2 else Continuation.SAME_PLAYER


class Step(NamedTuple):
    """What one action led to."""

    reward: float  # For the player who moved.
    continuation: Continuation
    terminated: bool = False  # The rules ended the game: nothing more can be won.
    truncated: bool = False  # A move cap ended it: the last position still has a value.


class Symmetry(NamedTuple):
    """A relabelling of the game that leaves its rules unchanged."""

    observation: np.ndarray  # mirrored.flat[i] == original.flat[observation[i]]
    actions: np.ndarray  # Action a in the original is actions[a] in the mirrored game.


def square_symmetries(spec: GameSpec) -> list[Symmetry]:
    """The seven of a square board whose first actions are its cells. Later actions stay."""
    indices = np.arange(np.prod(spec.observation_shape)).reshape(spec.observation_shape)
    views = [np.rot90(board, k) for board in (indices, indices[:, ::-1]) for k in range(4)][1:]
    later = np.arange(indices[..., 0].size, spec.actions)
    return [Symmetry(v.ravel(), np.append(np.argsort(v[..., 0].ravel()), later)) for v in views]


def mirror_symmetry(spec: GameSpec, actions: np.ndarray) -> Symmetry:
    """Left for right."""
    indices = np.arange(np.prod(spec.observation_shape)).reshape(spec.observation_shape)
    return Symmetry(indices[:, ::-1].ravel(), actions)


class ActionPlanes(NamedTuple):
    """How a convolutional g sees actions: plane p of action a is `patterns[marks[a, p]]`."""

    patterns: np.ndarray  # float32 [patterns, height or 1, width or 1]
    marks: np.ndarray  # int32 [actions, planes]
    ends: tuple[int, ...] = ()  # Where pieces travel: the planes that mark from and to.

    @classmethod
    def of_cells(
        cls, height: int, width: int, marks: np.ndarray, ends: tuple[int, ...] = ()
    ) -> "ActionPlanes":
        """With a pattern for each cell, then an empty one and a full one."""
        patterns = np.eye(height * width + 2, height * width, dtype=np.float32)
        patterns[-1] = 1
        return cls(patterns.reshape(-1, height, width), marks, ends)


class Game(ABC):
    """One game in progress. Actions are indices; moves are their names in the game's notation."""

    spec: GameSpec
    copy_bytes = 1000  # At most what a copy costs after one more move, for searches on the rules.
    policy_planes = 0  # If not 0, the first actions are [height, width, policy_planes].
    view_flip: tuple[int, ...] = ()  # Board axes that run the other way for the other player.
    has_territory = False  # Whether `territory` is implemented.
    chance_outcomes = 0  # If a move's result is known to be partly luck: how many it can have.
    frame_stack: FrameStack | None = None

    @abstractmethod
    def reset(self, seed: int | None = None) -> None:
        """Starts again. A new instance is already at the start."""

    @abstractmethod
    def observe(self) -> np.ndarray:
        """The position from the view of the player to move, in the spec's shape and dtype."""

    @abstractmethod
    def legal_actions(self) -> Sequence[int]:
        """Ascending. Empty after termination only: a truncated position can still be searched."""

    @abstractmethod
    def step(self, action: Action) -> Step:
        """Takes an action, or raises `IllegalMoveError` and changes nothing."""

    @property
    @abstractmethod
    def is_over(self) -> bool:
        """Whether the game has terminated or been truncated."""

    @property
    def to_play(self) -> int:
        """The player to move: 0 moves first."""
        return 0

    def move_name(self, action: Action) -> str:
        return str(action)

    def legal_moves(self) -> list[str]:
        return [] if self.is_over else [self.move_name(a) for a in self.legal_actions()]

    def legal_mask(self) -> np.ndarray:
        mask = np.zeros(self.spec.actions, bool)
        mask[np.fromiter(self.legal_actions(), np.intp)] = True
        return mask

    def parse_move(self, move: str) -> Action:
        """The action that a legal move names."""
        if self.is_over:
            raise IllegalMoveError(f"illegal move {move!r}: the game is over")
        actions = {self.move_name(action): action for action in self.legal_actions()}
        name = str(move).strip()
        if name not in actions:
            raise IllegalMoveError(f"illegal move {move!r}: choose from {' '.join(actions)}")
        return actions[name]

    def play(self, move: str) -> Step:
        return self.step(self.parse_move(move))

    def set_position(self, position: str) -> None:
        """Sets up a position. Unless the game has a notation for those: moves from the start."""
        for move in position.split():
            self.play(move)

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def with_history(self, history: int) -> Self:
        """A copy whose observations hold this many positions."""
        raise MuZeroError(f"{self.spec.name} has no history to change")

    def identity(self) -> Hashable:
        """Equal for two games only if all that can follow is the same."""
        return self.observe().tobytes()

    def expected_moves(self) -> int:
        """How many more moves a clock should provide for."""
        return 40

    def vary(self, rng: np.random.Generator) -> None:
        """Changes the terms of a new self-play game, where they can differ between games."""
        return

    def territory(self) -> np.ndarray:
        """int8 [height, width]: 1 where the player to move owns the cell, -1 for the opponent."""
        raise NotImplementedError

    def start_filming(self) -> float:
        """Makes `picture` work after the next seeded reset. Returns frames a second."""
        raise MuZeroError(f"{self.spec.name} has no pictures to make a video of")

    def picture(self) -> np.ndarray:
        """uint8 [height, width, 3]"""
        raise NotImplementedError

    def winning_action(self) -> int | None:
        """In an unfinished `outcome_only` game, one that wins at once. A search on the rules asks
        at every node, so a game gives only those that it can find cheaply."""
        return None

    def first_to_win(self, actions: Iterable[int]) -> int | None:
        """Tries these legal actions, in a game whose only reward is the outcome."""
        return next((action for action in actions if self.copy().step(action).reward > 0), None)

    def legal_line(self, actions: Iterable[Action]) -> list[str]:
        """The moves of a planned line, cut where it leaves the rules."""
        game, moves = self.copy(), []
        for action in actions:
            if game.is_over or action not in game.legal_actions():
                break
            moves.append(game.move_name(action))
            game.step(action)
        return moves

    def play_out(self, rng: np.random.Generator) -> float:
        """Plays on at random to the end. Returns the rewards' sum for the player now to move."""
        player, total = self.to_play, 0.0
        while not self.is_over:
            sign = 1 if self.to_play == player else -1
            total += sign * self.step(self.random_action(rng)).reward
        return total

    def random_action(self, rng: np.random.Generator) -> Action:
        actions = self.legal_actions()
        return actions[int(rng.random() * len(actions))]

    def open_at_random(self, moves: int, rng: np.random.Generator) -> None:
        """Starts again and plays `moves` random moves, or fewer where the game would end."""
        while True:
            self.reset(int(rng.integers(2**31)))
            played = 0
            while played < moves and not self.is_over:
                self.step(self.random_action(rng))
                played += 1
            if not self.is_over:
                return
            moves = played - 1

    def symmetries(self) -> list[Symmetry]:
        """Every symmetry but the identity."""
        return []

    def action_planes(self) -> ActionPlanes:
        """Unless actions are places on the board: one-hot, tiled."""
        patterns = np.array([0, 1], np.float32).reshape(2, 1, 1)
        return ActionPlanes(patterns, np.eye(self.spec.actions, dtype=np.int32))
