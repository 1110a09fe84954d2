"""Experience, as the columns that actors send and replays store."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..envs import Game, GameSpec
from .config import Config

POLICY_SLOTS = 128


class Kind(IntEnum):
    """What a row is."""

    STEP = 0  # A position and the action taken there. Only these are sampled.
    OVERLAP = 1  # A step of the piece before or after, here so that windows can run into it.
    TERMINAL = 2  # The position where the rules ended the game.
    TRUNCATED = 3  # The position where a cap ended it. It has a policy and a value.
    SETTLED = 4  # Where a record ends early, as by resignation. Its value is not ours to judge.


class Window(NamedTuple):
    """How much of a game one sample is, around its step."""

    lead: int  # Rows before the step, for its observation's stack of frames.
    rows: int  # From the step on.
    frames: int  # Of those, the first ones whose observations are needed.

    @classmethod
    def of(cls, game: Game, config: Config) -> "Window":
        lead, rows = game.frame_stack.lead if game.frame_stack else 0, config.unroll_steps + 1
        if config.reanalyze:
            return cls(lead, rows + config.td_steps, rows + config.td_steps)
        return cls(lead, rows, taught_frames(config))


def taught_frames(config: Config) -> int:
    """The observations in a sample that the loss looks at."""
    return 1 + config.unroll_steps * bool(config.consistency_weight or config.chance_codes)


def policy_slots(spec: GameSpec) -> int:
    return spec.actions if spec.controls else min(spec.actions, POLICY_SLOTS)


class Trajectories(NamedTuple):
    """Pieces of games, end to end. Values and rewards are for the player to move in that row.

    A piece has all that its steps' windows need, or ends with its game's last position.
    Replays return the same columns with two leading axes: the batch, and the `Window`.
    """

    kind: np.ndarray  # uint8 `Kind`
    observation: np.ndarray  # In the game's dtype and shape; of a stack, only the newest frame.
    action: np.ndarray  # As g takes it.
    reward: np.ndarray  # float32, of `action`
    continuation: np.ndarray  # int8 `Continuation`, of `action`; 0 if it terminated the game
    policy: np.ndarray  # float16 [slots]: the search policy's largest entries
    policy_action: (
        np.ndarray
    )  # unsigned [slots]: the action of each. Spare slots repeat a legal one.
    territory: np.ndarray  # int8 [cells], at the end of the game; empty unless the game has any
    search_value: np.ndarray  # float32
    value: np.ndarray  # float32, the target. NaN if there is none.
    trace: np.ndarray  # float32 lambda: how far the return trusts what followed over `search_value`
    played_at: np.ndarray  # float32: the run's progress then, from 0 to 1

    @classmethod
    def zeros(cls, game: Game, *shape: int) -> "Trajectories":
        spec, slots = game.spec, policy_slots(game.spec)
        cells = math.prod(spec.observation_shape[:2]) * game.has_territory
        frame = spec.observation_shape
        if game.frame_stack:
            frame = (*frame[:2], game.frame_stack.planes)
        return cls(
            kind=np.zeros(shape, np.uint8),
            observation=np.zeros((*shape, *frame), spec.observation_dtype),
            action=spec.blank_actions(*shape),
            reward=np.zeros(shape, np.float32),
            continuation=np.zeros(shape, np.int8),
            policy=np.zeros((*shape, slots), np.float16),
            policy_action=np.zeros((*shape, slots), np.min_scalar_type(spec.actions)),
            territory=np.zeros((*shape, cells), np.int8),
            search_value=np.zeros(shape, np.float32),
            value=np.zeros(shape, np.float32),
            trace=np.zeros(shape, np.float32),
            played_at=np.zeros(shape, np.float32),
        )

    @classmethod
    def join(cls, parts: Sequence["Trajectories"]) -> "Trajectories":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Trajectories":
        return Trajectories(*(column.take(rows, axis=0) for column in self))

    @property
    def rows(self) -> int:
        return len(self.kind)

    @property
    def first_priorities(self) -> np.ndarray:
        return np.nan_to_num(np.abs(self.search_value - self.value))
