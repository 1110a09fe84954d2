"""A UCI or USI engine's start-up time, its delay in answering `stop`, and its memory."""

import argparse
import json
import queue
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

STOPS = 30


class Gui:
    def __init__(self, protocol: str, flags: list[str]) -> None:
        launcher = Path(sys.executable).with_name(f"muzero-{protocol}")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = psutil.Popen([launcher, *flags], **pipes)
        self.lines, self.last_info = queue.SimpleQueue(), ""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self.process.stdout:
            if line.startswith("info depth"):
                self.last_info = line
            else:
                self.lines.put(line)

    def ask(self, line: str, answer: str = "") -> float:
        """Seconds until the answer."""
        started = time.monotonic()
        print(line, file=self.process.stdin, flush=True)
        while answer and not self.lines.get(timeout=30).startswith(answer):
            pass
        return time.monotonic() - started

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 2**20


def measure(protocol: str, flags: list[str], minutes: float) -> dict[str, float]:
    started = time.monotonic()
    gui = Gui(protocol, flags)
    gui.ask(protocol, f"{protocol}ok")
    gui.ask("isready", "readyok")
    ready, idle = time.monotonic() - started, gui.megabytes()
    delays = []
    for _ in range(STOPS):
        gui.ask("position startpos\ngo infinite")
        time.sleep(random.uniform(0, 0.4))
        delays.append(gui.ask("stop", "bestmove"))
    gui.ask("position startpos\ngo infinite")
    peak, end = idle, time.monotonic() + 60 * minutes
    while time.monotonic() < end:
        peak = max(peak, gui.megabytes())
        time.sleep(0.1)
    delays.append(gui.ask("stop", "bestmove"))
    words = gui.last_info.split()
    gui.ask("quit")
    return {
        "ready_seconds": round(ready, 2),
        "worst_stop_ms": round(1000 * max(delays)),
        "idle_mb": round(idle),
        "growth_mb": round(peak - idle),
        "nodes": int(words[words.index("nodes") + 1]),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", choices=["uci", "usi"])
    parser.add_argument("--minutes", type=float, default=60, help="of one unbroken analysis")
    options, engine_flags = parser.parse_known_args()
    print(json.dumps(measure(options.protocol, engine_flags, options.minutes)))
