"""Gumbel, PUCT and the regularised policy as teachers, at several budgets of simulations.

    python benchmarks/root_policies.py --results roots.jsonl --plot docs/root-policies.svg

Each run learns tic-tac-toe from the same number of moves. It is scored by how often its raw policy
keeps the exact outcome, over all positions in which some move does not. Runs that the results file
already holds are not made again.
"""

import functools
import itertools
from pathlib import Path
from typing import get_args

import click
import numpy as np
import plots

from muzero.envs import GameBatch, make_game
from muzero.inference import Engine
from muzero.inference.search import RootPolicy
from muzero.training.batch_builder import BatchBuilder
from muzero.training.devices import start_tensorflow
from muzero.training.replay import EmbeddedReplay
from muzero.training.self_play import SelfPlay
from muzero.training.settings import load_config
from muzero.training.trajectories import Window

BUDGETS = (2, 4, 16, 50)
UPDATES_A_ROUND = 16


@functools.cache
def decisive_positions():
    """The games, and which of each one's actions keep its outcome."""
    solved = {}

    def value(game):
        if (key := game.identity()) not in solved:
            q = np.full(game.spec.actions, np.nan)
            for action in game.legal_actions():
                reward = (after := game.copy()).step(action).reward
                q[action] = reward - (0 if after.is_over else value(after))
            solved[key] = game, q
        return np.nanmax(solved[key][1])

    value(make_game("tictactoe"))
    kept = [(game, q == np.nanmax(q)) for game, q in solved.values() if np.nanstd(q)]
    return GameBatch([game for game, _ in kept]), np.array([best for _, best in kept])


class Trials:
    """Runs that take turns at one learner, so that it is compiled and converted once."""

    def __init__(self):
        self.strategy = start_tensorflow("cpu")
        from muzero.training.learner import Learner

        config = load_config("tictactoe", updates_per_call=UPDATES_A_ROUND)
        self.learner = Learner(config.new_game(), config, self.strategy)
        self.exporter, self.start = self.learner.exporter(), self.learner.state()

    def score(self, policy, simulations, seed, rounds):
        from muzero.training.networks import Networks
        from muzero.training.optimizer import learning_rates

        config = load_config("tictactoe", root_policy=policy, simulations=simulations, seed=seed)
        game, rng = config.new_game(), np.random.default_rng(seed)
        weights = {name: w.numpy() for name, w in Networks(game, config).variables().items()}
        self.learner.restore(self.start | weights)
        self_play, build = SelfPlay(config.new_game, config, rng), BatchBuilder(game, config, rng)
        replay = EmbeddedReplay(game, config.replay_bytes, Window.of(game, config), 0, rng)
        samples = UPDATES_A_ROUND * config.batch_size
        moves = round(samples / config.replay_ratio / config.games)
        for done in range(rounds):
            engine, updates = Engine(self.exporter.snapshot()), done * UPDATES_A_ROUND
            replay.add(self_play.play(engine, moves, done / rounds).trajectories)
            rates = learning_rates(config, updates, UPDATES_A_ROUND, done / rounds)
            self.learner.update(build(replay.sample(samples)), rates, updates)
        games, best = decisive_positions()
        plan = Engine(self.exporter.snapshot()).plan(games.observe(), games.legal_mask(), 0)
        return best[np.arange(len(best)), plan.action].mean()


@click.command(help=__doc__)
@click.option("--seeds", default=3)
@click.option("--rounds", default=20, help="Each is 2,048 moves and 16 updates.")
@click.option("--results", type=Path, required=True)
@click.option("--plot", type=Path)
def main(seeds, rounds, results, plot):
    trials, scores = functools.cache(Trials), {}
    for run in itertools.product(get_args(RootPolicy), BUDGETS, range(seeds), [rounds]):
        if list(run) not in [line[:4] for line in plots.read_lines(results)]:
            plots.add_line(results, [*run, trials().score(*run)])
        score = next(line[4] for line in plots.read_lines(results) if line[:4] == list(run))
        scores.setdefault(run[0], []).append(100 * score)
    by_policy = {policy: np.reshape(row, (-1, seeds)) for policy, row in scores.items()}
    for policy, table in by_policy.items():
        print(policy, *(f"{b}: {row.round(1)}" for b, row in zip(BUDGETS, table, strict=True)))
    if plot:
        (panel,) = plots.panels(1)
        for policy, table in by_policy.items():
            panel.plot(BUDGETS, table.mean(axis=1), marker="o", label=policy)
            panel.fill_between(BUDGETS, table.min(axis=1), table.max(axis=1), alpha=0.2)
        plots.over_simulations(panel, BUDGETS)
        plots.save(panel, "Raw policy keeps the outcome, %", plot)


if __name__ == "__main__":
    main()
