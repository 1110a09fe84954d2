"""The folder that one training run owns."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..envs import MuZeroError
from ..inference.model_directory import RUN_MODELS, read_versioned, run_models
from .checkpoint import replacing
from .config import Config, check_same_run

FORMAT_VERSION = 1
KEPT_MODELS = 3


class _RunFile(msgspec.Struct):
    version: int
    config: Config


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self.run_file = self.path / "run.json"
        self.checkpoint = self.path / "checkpoint.npz"
        self.metrics = self.path / "metrics.jsonl"
        self.games = self.path / "games"  # With the suffix of the game's record format.
        self.tensorboard = self.path / "tensorboard"
        self._lock = self.path / ".lock"

    def config(self) -> Config:
        if not self.run_file.is_file():
            raise MuZeroError(f"{self.path} is not a training run: it has no {self.run_file.name}")
        return read_versioned(self.run_file, _RunFile, FORMAT_VERSION).config

    def check_available(self, config: Config) -> None:
        """Raises unless the folder is new, empty or this same run's. Writes nothing."""
        if self.run_file.exists():
            check_same_run(self.config(), config, self.path)
        elif self.path.exists() and (
            not self.path.is_dir() or any(p.name[0] != "." for p in self.path.iterdir())
        ):
            raise MuZeroError(f"{self.path} exists and is not a training run; choose another --out")

    @contextlib.contextmanager
    def claim(self, config: Config) -> Iterator[None]:
        """Holds the folder for this process alone."""
        import filelock  # Part of the training extra, which `check_available` does without.

        created = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self._lock).acquire(blocking=False)
        except filelock.Timeout as error:
            raise MuZeroError(f"{self.path} is in use by another training process") from error
        try:
            with lock:
                self.check_available(config)
                for left_by_a_kill in (self.path / RUN_MODELS).glob(".partial-*"):
                    shutil.rmtree(left_by_a_kill)
                yield
        finally:
            if created and not self.run_file.exists():  # The run never started.
                self._lock.unlink(missing_ok=True)
                self.path.rmdir()

    def write_config(self, config: Config) -> None:
        with replacing(self.run_file) as file:
            file.write(msgspec.json.format(msgspec.json.encode(_RunFile(FORMAT_VERSION, config))))

    def next_model(self) -> Path:
        """Where the next model goes. Numbers only rise, even if a resume goes back in updates."""
        models = run_models(self.path)
        return self.path / RUN_MODELS / f"{int(models[-1].name) + 1 if models else 1:06}"

    def prune_models(self) -> None:
        for old in run_models(self.path)[:-KEPT_MODELS]:
            shutil.rmtree(old)
