"""A freshly trained model against solved Connect Four positions, and against 1,000-playout UCT.

With --model, that one against the positions alone, under both planners.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from timed_run import arguments, run_seeds

from muzero.envs import Game, make_game
from muzero.inference import Engine
from muzero.inference.arena import play_match
from muzero.inference.players import ModelPlayer, UctPlayer

SIMULATIONS = 200
GAMES = 200


def decisive_positions(folder: Path) -> list[tuple[Game, set[int]]]:
    """Positions where some move changes the outcome, each with the actions that keep it."""
    positions = []
    for path in sorted(folder.glob("*.tsv")):
        for moves, *scores in map(str.split, path.read_text().splitlines()):
            outcomes = {a: np.sign(int(score)) for a, score in enumerate(scores) if score != "x"}
            best = {a for a, outcome in outcomes.items() if outcome == max(outcomes.values())}
            if len(best) < len(outcomes):
                game = make_game("connect4")
                game.set_position(moves)
                positions.append((game, best))
    return positions


def kept_outcome(positions: list[tuple[Game, set[int]]], engine: Engine, **search: Any) -> float:
    return float(np.mean([engine.search(g, **search).action in best for g, best in positions]))


def measure(positions: list[tuple[Game, set[int]]], run: Path) -> dict[str, float]:
    engine, rng = Engine.load(run), np.random.default_rng(0)
    figures: dict[str, float] = {"positions": len(positions)}
    for simulations in (0, SIMULATIONS):
        figures[f"kept_outcome_{simulations}"] = kept_outcome(
            positions, engine, simulations=simulations
        )
    player = ModelPlayer(engine, SIMULATIONS)
    for name, opponent in {"uct": UctPlayer(1000), "raw": ModelPlayer(engine, 0)}.items():
        result = play_match("connect4", player, opponent, GAMES, rng)
        figures.update({f"{name}_{outcome}": n for outcome, n in result._asdict().items()})
    return figures


if __name__ == "__main__":
    parser = arguments(__doc__, minutes=30, seeds=2)
    parser.add_argument(
        "positions",
        type=Path,
        help="a folder of .tsv files: the moves, then each column's exact score, or x if full",
    )
    parser.add_argument("--model")
    options = parser.parse_args()
    if not (positions := decisive_positions(options.positions)):
        parser.error(f"no decisive positions in {options.positions}")
    if options.model:
        for planner, simulations in [("rules", 0), ("rules", 800), ("learned", 800)]:
            search = {"planner": planner, "simulations": simulations}
            share = kept_outcome(positions, Engine.load(options.model), **search)
            print(f"{planner}, {simulations} simulations: {share:.2%} of {len(positions)}")
    else:
        run_seeds("connect4", options, functools.partial(measure, positions))
