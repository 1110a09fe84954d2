"""Elo above the raw policy against simulations, for both planners, as in the paper's Figure 3A.

    python benchmarks/elo_curve.py chess shogi --results elo.jsonl --plot docs/elo.svg

Each budget plays the one before it, and the differences are added up. Matches that the results
file already holds are not played again.
"""

import itertools
from pathlib import Path

import click
import numpy as np
import plots

from muzero.inference import Engine
from muzero.inference.arena import play_match
from muzero.inference.players import ModelPlayer
from muzero.inference.rating import MatchResult

PLANNERS = ("learned", "rules")
OPENING_MOVES = 4


def ladder(model, planner, budgets, games, results):
    """The result of each budget against the one before."""
    engine = Engine.load(model)
    for fewer, more in itertools.pairwise([0, *budgets]):
        match = [model, planner, more, fewer, games]
        if not any(line[:5] == match for line in plots.read_lines(results)):
            players = (ModelPlayer(engine, budget, planner) for budget in (more, fewer))
            rng = np.random.default_rng(0)
            result = play_match(engine.info.game.name, *players, games, rng, OPENING_MOVES)
            plots.add_line(results, [*match, *result])
        yield next(MatchResult(*x[5:]) for x in plots.read_lines(results) if x[:5] == match)


def curve(matches):
    """Elo, and half its 95% interval. One more drawn game keeps a clean sweep finite."""
    steps = [match._replace(draws=match.draws + 1) for match in matches]
    widths = [(step.elo_interval[1] - step.elo_interval[0]) / 2 for step in steps]
    return np.cumsum([step.elo for step in steps]), np.sqrt(np.cumsum(np.square(widths)))


def draw(curves, budgets, path):
    panels = plots.panels(len(curves), width=2.7)
    for panel, (model, by_planner) in zip(panels, curves.items(), strict=True):
        for planner, (elo, error) in by_planner.items():
            panel.errorbar(budgets, elo, error, marker="o", capsize=3, label=planner)
        panel.set_title(model)
        plots.over_simulations(panel, budgets)
    plots.save(panels[0], "Elo above the raw policy", path)


@click.command(help=__doc__)
@click.argument("models", nargs=-1, required=True)
@click.option("--simulations", "budgets", multiple=True, default=(25, 100, 400))
@click.option("--games", default=100)
@click.option("--results", type=Path, required=True)
@click.option("--plot", type=Path)
def main(models, budgets, games, results, plot):
    curves = {model: {} for model in models}
    for model, planner in itertools.product(models, PLANNERS):
        elo, error = curves[model][planner] = curve(ladder(model, planner, budgets, games, results))
        points = (f"{b}: {e:+.0f} ± {d:.0f}" for b, e, d in zip(budgets, elo, error, strict=True))
        print(model, planner, *points, sep="  ", flush=True)
    if plot:
        draw(curves, budgets, plot)


if __name__ == "__main__":
    main()
