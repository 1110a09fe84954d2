"""A freshly trained 9x9 Go model against random play and 1,000-playout UCT, under both planners."""

from pathlib import Path

import numpy as np
from timed_run import arguments, run_seeds

from muzero.inference import Engine
from muzero.inference.arena import play_match
from muzero.inference.players import ModelPlayer, make_player

GAMES = 100
SIMULATIONS = 200


def measure(run: Path) -> dict[str, float]:
    engine, rng, figures = Engine.load(run), np.random.default_rng(0), {}
    for planner, opponent in [("learned", "uct"), ("learned", "random"), ("rules", "uct")]:
        player = ModelPlayer(engine, SIMULATIONS, planner)
        result = play_match("go9", player, make_player(opponent), GAMES, rng)
        figures[f"{planner}_against_{opponent}"] = result.score
    return figures


if __name__ == "__main__":
    run_seeds("go9", arguments(__doc__, minutes=60, seeds=1).parse_args(), measure)
