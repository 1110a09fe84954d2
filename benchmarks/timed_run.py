"""What the learning benchmarks share: one `muzero train` command, timed from outside."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

MEMORY_POLL_SECONDS = 0.5


def arguments(description: str | None, minutes: float, seeds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--minutes", type=float, default=minutes)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(seeds))
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    return parser


def run_seeds(
    preset: str, options: argparse.Namespace, measure: Callable[[Path], dict[str, float]]
) -> None:
    """Trains from nothing for each seed, and prints a JSON line of costs and measurements."""
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            out = (options.keep or Path(scratch)) / f"{preset}-{seed}"
            if out.exists():
                sys.exit(f"{out} exists, and a resumed run would have had more than its time")
            flags = ["--out", str(out), "--seed", str(seed), "--minutes", str(options.minutes)]
            costs = _train([preset, *flags, *(f"--set={setting}" for setting in options.set)])
            last = json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])
            work = {name: last[name] for name in ("updates", "steps", "time/refresh")}
            figures = {"seed": seed, **measure(out), **costs, **work}
            print(json.dumps({name: round(x, 4) for name, x in figures.items()}), flush=True)


def _train(train_arguments: list[str]) -> dict[str, float]:
    """Memory is the peak sum of all the resident sets, so shared pages count twice."""
    script = Path(__file__).parents[1] / "training/run.py"
    started, peak = time.monotonic(), 0
    process = psutil.Popen([sys.executable, script, *train_arguments], stdout=subprocess.DEVNULL)
    while True:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
            status = process.wait(MEMORY_POLL_SECONDS)
        except (psutil.TimeoutExpired, psutil.NoSuchProcess):
            continue
        if status:
            sys.exit(f"training failed with exit status {status}")
        return {"seconds": time.monotonic() - started, "peak_gib": peak / 2**30}
