"""`muzero train`"""

import contextlib
import shlex
import signal
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import click

from ..training.devices import STRATEGIES
from ..training.launch import train
from ..training.settings import DEFAULT_PRESET, load_config, parse_overrides
from .main import STARTED
from .training_display import TrainingDisplay


@click.command("train")
@click.argument("source", default=DEFAULT_PRESET, metavar="[PRESET | FILE.toml | GYMNASIUM_ID]")
@click.option("--strategy", type=click.Choice(STRATEGIES), default="auto", help="Where to learn.")
@click.option("--out", type=Path, metavar="DIR", help="The run's folder.  [default: runs/NAME]")
@click.option("--minutes", metavar="N", help="Wall time of this command.  [default: the preset's]")
@click.option("--seed", metavar="N", help="Seeds weights, games and noise.  [default: 0]")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@click.argument("more_assignments", nargs=-1, metavar="")
def command(
    source: str,
    strategy: str,
    out: Path | None,
    minutes: str | None,
    seed: str | None,
    assignments: tuple[str, ...],
    more_assignments: tuple[str, ...],
) -> int:
    """Train an agent by self-play. The same command again resumes the run; Ctrl-C saves it."""
    if "=" in source and not source.lower().endswith(".toml"):  # --set a=1 b=2, with no preset
        source, more_assignments = DEFAULT_PRESET, (source, *more_assignments)
    overrides = parse_overrides([*assignments, *more_assignments])
    overrides.update({k: v for k, v in [("minutes", minutes), ("seed", seed)] if v is not None})
    config = load_config(source, **overrides)
    out = out or Path("runs", Path(overrides.get("game", source)).name.removesuffix(".toml"))

    stop = Event()
    with _stopping_on_signals(stop) as received, TrainingDisplay(config, STARTED) as display:
        counters = train(config, out, strategy, started=STARTED, stop=stop, on_log=display.show)
    click.echo(f"Saved {out} at {counters.updates:,} updates and {counters.steps:,} steps.")
    click.echo(f"Try it: muzero play {shlex.quote(str(out))}")
    return 128 + received[0] if received else 0


@contextlib.contextmanager
def _stopping_on_signals(stop: Event) -> Iterator[list[int]]:
    """Turns Ctrl-C and SIGTERM into a request, so that they never land in the middle of a save."""
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        received.append(number)
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
