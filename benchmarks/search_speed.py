"""Simulations a second on one core: the engine beside its bare network, and beside mctx.

Give it trained models, since a tree's depth depends on the policy. With --peer, the Python of an
environment that has mctx and onnx, each MLP model is also searched by mctx, on the same weights.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from muzero.envs import GameBatch
from muzero.inference import Engine, Exploration
from muzero.inference.model_directory import find_model

ROUNDS = 9  # Each times every contender in turn, so that a slow spell of the machine hits all.
ROUND_SECONDS = 0.3


def calls_per_second(call: Callable[[], object]) -> float:
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < ROUND_SECONDS:
        call()
        calls += 1
    return calls / elapsed


def positions(engine: Engine, rows: int, rng: np.random.Generator) -> GameBatch:
    games = [engine.new_game() for _ in range(rows)]
    for game in games:
        game.open_at_random(int(rng.integers(12)), rng)
    return GameBatch(games)


def compare(model: Path, rows: int, simulations: int, peer: str | None) -> dict[str, float]:
    engine, rng = Engine.load(model), np.random.default_rng(0)
    batch = positions(engine, rows, rng)
    observations, legal = batch.observe(), batch.legal_mask()

    def search(policy: str) -> Callable[[], float]:
        options = {"root_policy": policy, "exploration": Exploration(rng)}
        return lambda: (
            simulations
            * calls_per_second(lambda: engine.plan(observations, legal, simulations, **options))
        )

    contenders = {
        "puct": search("puct"),
        "gumbel": search("gumbel"),
        "bare": lambda: calls_per_second(lambda: engine.model.transition(rows).run(rows)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        if peer and len(engine.info.state_shape) == 1:
            reference = engine.model.root(observations)
            inputs = Path(scratch, "inputs.npz")
            np.savez(inputs, observations=observations, legal=legal, value=reference.value)
            contenders.update(mctx_contenders(peer, model, inputs, simulations))
        rounds = [{name: rate() for name, rate in contenders.items()} for _ in range(ROUNDS)]
    return {name: round(rows * statistics.median(r[name] for r in rounds)) for name in contenders}


def mctx_contenders(
    python: str, model: Path, inputs: Path, simulations: int
) -> dict[str, Callable[[], float]]:
    command = [python, Path(__file__).with_name("mctx_peer.py"), model, inputs, str(simulations)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdout.readline()  # It has compiled, and from now on runs only when asked.

    def ask(policy: str) -> float:
        print(policy, ROUND_SECONDS, file=process.stdin, flush=True)
        return simulations * float(process.stdout.readline())

    return {"mctx_puct": lambda: ask("puct"), "mctx_gumbel": lambda: ask("gumbel")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=find_model)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--simulations", type=int, default=50)
    options = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # mctx's process inherits this.
    for model in options.models:
        rates = compare(model, options.rows, options.simulations, options.peer)
        print(json.dumps({"game": Engine.load(model).info.game.name, **rates}), flush=True)
