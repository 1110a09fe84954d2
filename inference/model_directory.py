"""The model directory: three ONNX graphs and `model.json`, and where a run keeps them."""

import os
import zlib
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from ..envs.errors import MuZeroError
from ..envs.folders import new_folder
from ..envs.game import GameSpec, Size
from ..envs.versions import indented_json, read_versioned
from .sampled_model import MAX_SAMPLES
from .search import MAX_SIMULATIONS, Planner, RootPolicy

FORMAT_VERSION = 1
INFO_FILE = "model.json"
RUN_MODELS = "models"  # Inside a run directory: numbered model directories, the highest current.
SHIPPED = Path(__file__).with_name("shipped")

# Each graph's input and output names. Dynamics has `discount` only if turns are irregular.
GRAPHS = {
    "representation": (("observation",), ("state",)),
    "dynamics": (("state", "action"), ("next_state", "reward", "discount")),
    "prediction": (("state",), ("policy_logits", "value")),
}


class SearchDefaults(msgspec.Struct, frozen=True):
    simulations: Annotated[int, msgspec.Meta(ge=0, le=MAX_SIMULATIONS)]
    root_policy: RootPolicy
    planner: Planner = "learned"
    samples: Annotated[int, msgspec.Meta(ge=0, le=MAX_SAMPLES)] = 0  # At a node. 0 is no sampling.


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of `model.json`."""

    version: int = FORMAT_VERSION
    game: GameSpec
    state_shape: tuple[Size, ...]
    discount: Annotated[float, msgspec.Meta(ge=0, le=1)]  # Per step, without its sign.
    search: SearchDefaults
    has_dynamics: bool = True  # Otherwise g was never trained, and only the rules planner works.
    chance_codes: Annotated[int, msgspec.Meta(ge=0)] = 0  # See `Transition`.
    provenance: dict[str, Any] = {}
    crc32: dict[str, int] = {}  # Of each graph's file, by graph name.


class StoredModel(NamedTuple):
    info: ModelInfo
    graphs: dict[str, bytes]  # Serialised ONNX models, by graph name.


def run_models(run: Path) -> list[Path]:
    """A run's model directories, oldest first."""
    paths = [path for path in (run / RUN_MODELS).glob("*") if path.name.isdecimal()]
    return sorted(paths, key=lambda path: int(path.name))


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{INFO_FILE}"))


def find_model(path: str | os.PathLike[str]) -> Path:
    """The model directory itself, a run directory's current one, or else a shipped one by name."""
    name, path = os.fspath(path), Path(path).expanduser()
    if (path / INFO_FILE).exists():
        return path
    if models := run_models(path):
        return models[-1]
    if name in shipped_models():
        return SHIPPED / name
    if not path.exists():
        shipped = ", ".join(shipped_models())
        raise MuZeroError(f"no model at {path}: it does not exist, nor is it one of {shipped}")
    raise MuZeroError(f"no model at {path}: expected a folder with {INFO_FILE}, or a run's folder")


def read_model(path: str | os.PathLike[str]) -> StoredModel:
    while True:
        directory = find_model(path)
        try:
            return _read(directory)
        except OSError as error:
            if find_model(path) == directory:  # Otherwise a live run has just replaced it.
                raise MuZeroError(f"cannot read {error.filename}: {error.strerror}") from error


def _read(directory: Path) -> StoredModel:
    info = read_versioned(directory / INFO_FILE, ModelInfo, FORMAT_VERSION)
    graphs = {}
    for name in GRAPHS:
        source = directory / f"{name}.onnx"
        graphs[name] = source.read_bytes()
        if zlib.crc32(graphs[name]) != info.crc32.get(name):
            raise MuZeroError(f"{source} is damaged: its checksum differs from {INFO_FILE}'s")
    return StoredModel(info, graphs)


def write_model(directory: Path, stored: StoredModel) -> None:
    """A reader sees all of the model or none of it."""
    with new_folder(directory, "a model") as folder:
        for name, data in stored.graphs.items():
            (folder / f"{name}.onnx").write_bytes(data)
        (folder / INFO_FILE).write_bytes(indented_json(stored.info))
