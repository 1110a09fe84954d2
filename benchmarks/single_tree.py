"""One tree's simulations a second under each planner, beside the bare network at its best batch."""

import argparse
import functools
import json
import os
import statistics

import numpy as np
from search_speed import calls_per_second

from muzero.inference import Engine

BATCHES = (4, 8, 16, 32, 64)
POSITIONS = 5


def measure(model: str, seconds: float) -> dict[str, object]:
    engine, rng = Engine.load(model), np.random.default_rng(0)
    network, game = engine.model, engine.new_game()
    rounds = []
    for index in range(POSITIONS):
        game.open_at_random(8 * index, rng)
        rates = {}
        for rows in BATCHES:
            observations = np.array([game.observe()] * rows, np.float32)
            step = network.transition(rows)
            step.state[:] = network.root(observations).state
            calls = {
                "bare_g_f": functools.partial(step.run, rows),
                "bare_h_f": functools.partial(network.evaluate, observations),
            }
            for name, call in calls.items():
                rates[name] = max(rates.get(name, 0), rows * calls_per_second(call))
        for planner in ("learned", "rules"):
            # A change of planner makes a new tree, whose memory the system has yet to hand over.
            for name in (f"{planner}_first", planner):
                result = engine.search(game, seconds=seconds, planner=planner)
                rates[name] = result.simulations / result.seconds
        rounds.append(rates)
    rates = {name: round(statistics.median(r[name] for r in rounds)) for name in rounds[0]}
    return {
        "game": game.spec.name,
        **rates,
        "learned_share": round(rates["learned"] / rates["bare_g_f"], 2),
        "rules_share": round(rates["rules"] / rates["bare_h_f"], 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each search")
    options = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for model in options.models:
        print(json.dumps(measure(model, options.seconds)), flush=True)
