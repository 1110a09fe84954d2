"""A data set: recorded games of one kind as their actions, in three files.

`games.bin` holds each `Record` as a MessagePack array, and `index.bin` an `INDEX` row for each.
"""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from .board_game import BoardGame, Note
from .errors import MuZeroError
from .versions import indented_json, read_versioned

FORMAT_VERSION = 1
INFO_FILE, GAMES_FILE, INDEX_FILE = "dataset.json", "games.bin", "index.bin"
# `key` is a checksum of the start and the moves alone, so copies of a game share it.
INDEX = np.dtype([("end", "<u8"), ("key", "<u4"), ("crc32", "<u4")])
MATE = 30_000  # In centipawns.
NO_EVALUATION = -(2**15)


class Record(msgspec.Struct, array_like=True):
    start: str  # For `BoardGame.start_from`.
    actions: bytes  # Little-endian uint16.
    result: float | None  # For the first player, if it is known.
    centipawns: bytes = b""  # Little-endian int16, as in `Note`, unless there are none.
    mistakes: list[int] = []  # Indices of the moves marked as such.
    territory: bytes = b""  # int8 for each cell: the first player's at the end.

    @classmethod
    def of(
        cls, start: str, actions: Sequence[int], notes: Sequence[Note], result: float | None
    ) -> "Record":
        if not actions:
            raise MuZeroError("it has no moves")
        scores = [NO_EVALUATION if s is None else round(max(-MATE, min(s, MATE))) for s, _ in notes]
        evaluated = max(scores) > NO_EVALUATION
        return cls(
            start,
            np.array(actions, "<u2").tobytes(),
            result,
            np.array(scores if evaluated else [], "<i2").tobytes(),
            [index for index, note in enumerate(notes) if note.is_mistake],
        )

    def action_list(self) -> list[int]:
        return np.frombuffer(self.actions, "<u2").tolist()

    def values(self, game: BoardGame) -> np.ndarray:
        """The first player's after each move, from -1 to 1. NaN where there is no evaluation."""
        if not self.centipawns:
            return np.full(len(self.actions) // 2, np.nan)
        scores = np.frombuffer(self.centipawns, "<i2")
        values = np.arctan(scores / game.half_won_centipawns) * 2 / np.pi
        return np.where(scores == NO_EVALUATION, np.nan, values)


class DataSetInfo(msgspec.Struct, kw_only=True):
    """The contents of `dataset.json`."""

    version: int = FORMAT_VERSION
    game: str
    games: int = 0
    moves: int = 0
    evaluated_games: int = 0
    games_without_result: int = 0


class DataSetWriter:
    """Into an empty folder. It is a data set once `finish` has been called."""

    def __init__(self, folder: Path, games: BinaryIO, index: BinaryIO) -> None:
        self._folder, self._games, self._index = folder, games, index
        self.info = DataSetInfo(game="")

    def add(self, record: Record) -> None:
        data, info = msgspec.msgpack.encode(record), self.info
        self._games.write(data)
        key = zlib.crc32(record.start.encode() + record.actions)
        self._index.write(np.array((self._games.tell(), key, zlib.crc32(data)), INDEX).tobytes())
        info.games += 1
        info.moves += len(record.actions) // 2
        info.evaluated_games += bool(record.centipawns)
        info.games_without_result += record.result is None

    def finish(self) -> None:
        (self._folder / INFO_FILE).write_bytes(indented_json(self.info))


class DataSet:
    """Its files are mapped, not read into memory."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder).expanduser()
        self.info = read_versioned(self.path / INFO_FILE, DataSetInfo, FORMAT_VERSION)
        try:
            self._index = np.memmap(self.path / INDEX_FILE, INDEX, "r", shape=self.info.games)
            size = int(self._index["end"][-1])
            self._games = np.memmap(self.path / GAMES_FILE, np.uint8, "r", shape=size)
        except (OSError, ValueError, IndexError, OverflowError) as error:
            raise MuZeroError(f"{self.path} is damaged: {error}") from error

    def __len__(self) -> int:
        return self.info.games

    @property
    def keys(self) -> np.ndarray:
        return self._index["key"]

    def __getitem__(self, number: int) -> Record:
        end, _, crc32 = self._index[number].tolist()
        data = self._games[int(self._index["end"][number - 1]) if number else 0 : end].tobytes()
        if zlib.crc32(data) != crc32:
            raise MuZeroError(f"{self.path} is damaged: game {number + 1} fails its checksum")
        return msgspec.msgpack.decode(data, type=Record)
