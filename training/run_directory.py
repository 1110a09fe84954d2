"""The folder that one training run owns."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..envs import MuZeroError
from ..envs.versions import indented_json, read_versioned
from ..inference.model_directory import RUN_MODELS, run_models
from .checkpoint import read_checkpoint, replacing
from .config import Config, check_same_run
from .notices import say

FORMAT_VERSION = 1
KEPT_MODELS = 3


class _RunFile(msgspec.Struct):
    version: int
    config: Config
    id: str = ""  # Tells a replay server this run from another with the same settings.


def is_unused(folder: Path) -> bool:
    """Whether it is missing, or holds hidden files at most."""
    return not folder.exists() or (
        folder.is_dir() and all(path.name[0] == "." for path in folder.iterdir())
    )


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Makes the folder, and holds it for this process alone. If it stays unused it goes again."""
    import filelock  # Part of the training extra, which checks of the input do without.

    created, lock_file = not folder.exists(), folder / ".lock"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(lock_file).acquire(blocking=False)
    except filelock.Timeout as error:
        raise MuZeroError(f"{folder} is in use by another process") from error
    try:
        with lock:
            yield
    finally:
        if created and is_unused(folder):
            lock_file.unlink(missing_ok=True)
            folder.rmdir()


def _has_replay(checkpoint: Path) -> bool:
    if not checkpoint.exists():
        return False
    with read_checkpoint(checkpoint) as sections:
        return "replay" in sections


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self.run_file = self.path / "run.json"
        self.checkpoint = self.path / "checkpoint.npz"
        self.metrics = self.path / "metrics.jsonl"
        self.games = self.path / "games"  # With the suffix of the game's record format.
        self.tensorboard = self.path / "tensorboard"
        self.reverb = self.path / "reverb"  # A folder for each shard that the run serves itself.
        self._set_aside = self.path / "embedded-replay.npz"

    def config(self) -> Config:
        if not self.run_file.is_file():
            raise MuZeroError(f"{self.path} is not a training run: it has no {self.run_file.name}")
        return self._read().config

    def check_available(self, config: Config) -> None:
        """Raises unless the folder is new, empty or this same run's. Writes nothing."""
        if self.run_file.exists():
            check_same_run(self.config(), config, self.path, "choose another --out")
        elif not is_unused(self.path):
            raise MuZeroError(f"{self.path} exists and is not a training run; choose another --out")

    @contextlib.contextmanager
    def claim(self, config: Config) -> Iterator[None]:
        with holding(self.path):
            self.check_available(config)
            for left_by_a_kill in (self.path / RUN_MODELS).glob(".partial-*"):
                shutil.rmtree(left_by_a_kill)
            yield

    def write_config(self, config: Config) -> str:
        """Returns the run's id."""
        run_id = (self.run_file.exists() and self._read().id) or uuid.uuid4().hex
        with replacing(self.run_file) as file:
            contents = _RunFile(FORMAT_VERSION, config, run_id)
            file.write(indented_json(contents))
        return run_id

    def _read(self) -> _RunFile:
        return read_versioned(self.run_file, _RunFile, FORMAT_VERSION)

    def embedded_replay(self) -> Path | None:
        """The checkpoint that holds the embedded replay as it last was."""
        if not self.checkpoint.exists():
            return None
        if _has_replay(self.checkpoint):
            return self.checkpoint
        say(
            "This run last used Reverb. That replay stays where it is; the embedded one takes over."
        )
        return self._set_aside if self._set_aside.exists() else None

    def saved_replay(self) -> Path:
        """The same checkpoint, for another run to learn from."""
        for path in (self.checkpoint, self._set_aside):
            if _has_replay(path):
                return path
        raise MuZeroError(f"{self.path} has saved no embedded replay, and Reverb's cannot be data")

    def set_embedded_replay_aside(self) -> None:
        """Before Reverb takes over: its checkpoints leave the replay out."""
        if _has_replay(self.checkpoint):
            with self.checkpoint.open("rb") as source, replacing(self._set_aside) as copy:
                shutil.copyfileobj(source, copy)
            say(f"Reverb takes over from the embedded replay, which is kept in {self._set_aside}.")

    def next_model(self) -> Path:
        """Where the next model goes. Numbers only rise, even if a resume goes back in updates."""
        models = run_models(self.path)
        return self.path / RUN_MODELS / f"{int(models[-1].name) + 1 if models else 1:06}"

    def prune_models(self) -> None:
        for old in run_models(self.path)[:-KEPT_MODELS]:
            shutil.rmtree(old)
