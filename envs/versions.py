"""Stored files carry a format version."""

from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import MuZeroError

T = TypeVar("T")


class Versioned(msgspec.Struct):
    version: int


def check_version(found: int, known: int, source: Path) -> None:
    if found != known:
        raise MuZeroError(f"{source} has format version {found}; this muzero reads version {known}")


def indented_json(contents: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(contents))


def read_versioned(source: Path, kind: type[T], version: int) -> T:
    """Parses a JSON file that carries a format version."""
    try:
        text = source.read_text("utf-8-sig")
        check_version(msgspec.json.decode(text, type=Versioned).version, version, source)
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MuZeroError(f"{source} is damaged: {error}") from error
