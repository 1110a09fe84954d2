"""One shard of the Reverb replay: its tables, its folder, and its port."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import reverb
import tensorflow as tf
from reverb import rate_limiters, selectors

from ...envs import MuZeroError
from ...envs.versions import indented_json, read_versioned
from ..checkpoint import replacing
from ..notices import say
from .addresses import Address, interface_of, is_free
from .confinement import confined
from .messages import (
    JOB,
    MODEL,
    OFFER,
    PROTOCOL_VERSION,
    REPLAY,
    REPORTS,
    STATUS,
    Job,
    Mailbox,
    TableSpec,
)
from .waiting import Patience

JOB_FILE = "job.json"
QUEUED_REPORTS = 100_000


def stored_job(folder: Path) -> Job | None:
    path = folder / JOB_FILE
    return read_versioned(path, Job, PROTOCOL_VERSION) if path.exists() else None


def replay_table(spec: TableSpec) -> reverb.Table:
    exponent = spec.priority_exponent
    limiter = rate_limiters.SampleToInsertRatio(spec.replay_ratio, spec.least_steps, spec.slack)
    return reverb.Table(
        REPLAY,
        selectors.Prioritized(exponent) if exponent else selectors.Uniform(),
        selectors.Fifo(),
        spec.steps,
        limiter,
        signature=(
            tf.TensorSpec(spec.observation_shape, spec.observation_dtype),
            tf.TensorSpec(spec.rest_shape, tf.uint8),
        ),
    )


def _message_table(name: str, size: int = 1, reads: int = 0) -> reverb.Table:
    fifo = selectors.Fifo
    return reverb.Table(name, fifo(), fifo(), size, rate_limiters.MinSize(1), reads)


@contextlib.contextmanager
def listening(
    tables: list[reverb.Table], checkpoints: Path, listen: str, port: int
) -> Iterator[Mailbox]:
    """Serves the tables, from their last checkpoint if there is one."""
    interface = interface_of(listen)
    if not is_free(port):
        raise MuZeroError(f"cannot listen on port {port}: it is in use, or not allowed")
    checkpointer = reverb.checkpointers.DefaultCheckpointer(str(checkpoints))
    with contextlib.ExitStack() as stack:
        with confined(port, interface):
            try:
                server = reverb.Server(tables, port, checkpointer)
            except (RuntimeError, ValueError) as error:
                raise MuZeroError(f"cannot serve the replay in {checkpoints}: {error}") from error
            stack.callback(server.stop)
        yield Mailbox(Address.of_listener(listen, port))


@contextlib.contextmanager
def serving(job: Job, folder: Path, listen: str, port: int) -> Iterator[Mailbox]:
    folder.mkdir(parents=True, exist_ok=True)
    tables = [replay_table(job.table), _message_table(REPORTS, QUEUED_REPORTS, reads=1)]
    tables += map(_message_table, (JOB, STATUS, MODEL))
    with listening(tables, folder / "checkpoints", listen, port) as mailbox:
        with replacing(folder / JOB_FILE) as file:
            file.write(indented_json(job))
        if not mailbox.sizes()[JOB]:
            mailbox.post(JOB, job)
        yield mailbox


def serve(folder: Path, listen: str, port: int, wait_seconds: float, stop: Event) -> None:
    """Serves the folder's run, or the first that asks, until `stop` is set. Then it saves."""
    job = stored_job(folder) or _await_job(listen, port, wait_seconds, stop)
    if job:
        with serving(job, folder, listen, port) as mailbox:
            steps = mailbox.sizes()[REPLAY]
            say(f"Serving {job.config.game} on {Address(listen, port)}, with {steps:,} steps.")
            while not stop.wait(0.1):  # A wait without end would hold up the signal handlers.
                pass
            mailbox.client.checkpoint()


def _await_job(listen: str, port: int, wait_seconds: float, stop: Event) -> Job | None:
    """The tables depend on the run's settings, and a server cannot add one once it has started."""
    with (
        tempfile.TemporaryDirectory() as unused,
        listening([_message_table(OFFER)], Path(unused), listen, port) as mailbox,
    ):
        patience = Patience(wait_seconds, quiet_seconds=0)
        while not mailbox.sizes()[OFFER]:
            patience.note(f"a learner (muzero train --replay {Address(listen, port)})")
            if stop.wait(0.05):
                return None
        return mailbox.read(OFFER, Job)
