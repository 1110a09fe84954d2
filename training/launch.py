"""Starts or resumes a run, and exports a finished one. Input is checked before TensorFlow loads."""

import contextlib
import os
import time
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from ..envs import MuZeroError
from ..inference.model_directory import require_vacant
from .actor_pool import ActorPool
from .checkpoint import read_checkpoint
from .config import Config
from .counters import Counters
from .devices import require_training_extra, start_tensorflow
from .run_directory import RunDirectory

if TYPE_CHECKING:
    from .trainer import OnLog


def train(
    config: Config,
    out: str | os.PathLike[str],
    strategy: str = "auto",
    *,
    started: float | None = None,
    stop: Event | None = None,
    on_log: "OnLog" = lambda counters, figures: None,
) -> Counters:
    """Trains for `config.minutes` from `started`, a `time.monotonic()`, or until `stop` is set."""
    started = time.monotonic() if started is None else started
    run = RunDirectory(Path(out))
    run.check_available(config)
    require_training_extra()
    with run.claim(config):
        # The steps played so far join the seed, or a resumed run would repeat its first games.
        seed = np.random.SeedSequence([config.seed, _stored_counters(run).steps, 1])
        with contextlib.closing(ActorPool(config, run.path, seed)) as actors:
            distribution = start_tensorflow(strategy, config.actors)
            from .trainer import Trainer

            trainer = Trainer(config, run, distribution, started)
            trainer.train(actors, stop or Event(), on_log)
    return trainer.counters


def export_run(source: str | os.PathLike[str], destination: str | os.PathLike[str]) -> None:
    """Writes the run's last checkpoint as a new model directory, checked against Keras."""
    run, destination = RunDirectory(Path(source)), Path(destination).expanduser()
    config = run.config()
    if not run.checkpoint.exists():
        raise MuZeroError(f"{run.path} has no checkpoint yet")
    require_vacant(destination)
    require_training_extra()
    distribution = start_tensorflow("cpu")
    from .learner import Learner

    learner = Learner(config.new_game(), config, distribution)
    with read_checkpoint(run.checkpoint) as sections:
        learner.restore(sections["learner"])
        counters = Counters.restored(sections["counters"])
    learner.exporter().write(destination, counters.provenance(config))


def _stored_counters(run: RunDirectory) -> Counters:
    if not run.checkpoint.exists():
        return Counters()
    with read_checkpoint(run.checkpoint) as sections:
        return Counters.restored(sections["counters"])
