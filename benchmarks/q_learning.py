"""Search against Q-learning on the same networks, as in the paper's Figure 3C.

    python benchmarks/q_learning.py lunarlander --keep runs/versus --plot docs/q-learning.svg

The baseline has the preset's h, f, optimiser, steps and replay ratio, and no g and no search. f's
policy head gives Q, which learns from n-step double Q-learning and acts epsilon-greedily. Runs that
are already in the folder are not made again.
"""

import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import plots

from muzero.envs import GameBatch
from muzero.training.devices import start_tensorflow
from muzero.training.settings import load_config

RETURN_STEPS = 3
EXPLORING_SHARE = 0.2  # Of the steps, over which epsilon falls from 1.
LEAST_EPSILON = 0.02
SMOOTHING_STEPS = 10_000


class QNetwork:
    """Its outputs are squashed by the paper's transform."""

    def __init__(self, config):
        import tensorflow as tf

        from muzero.training.networks import Networks
        from muzero.training.optimizer import Optimizer
        from muzero.training.support import squash, unsquash

        online, target = (Networks(config.new_game(), config) for _ in "12")
        unused = ("dynamics/", "prediction/value/")
        weights = {name: w for name, w in online.variables().items() if not name.startswith(unused)}
        optimizer = Optimizer(weights, config, "float32")

        def q(networks, observation):
            return networks.prediction(networks.representation(observation))[0]

        def learn(observation, action, gain, discount, later, rate, update):
            best = tf.argmax(q(online, later), 1)
            goal = squash(
                gain + discount * unsquash(tf.gather(q(target, later), best, batch_dims=1))
            )
            with tf.GradientTape() as tape:
                error = tf.gather(q(online, observation), action, batch_dims=1) - goal
                loss = tf.reduce_mean(tf.sqrt(1 + error**2))  # A smooth Huber loss.
            gradients = tape.gradient(loss, list(weights.values()))
            optimizer.apply(tf.concat([tf.reshape(g, [-1]) for g in gradients], 0), rate, update)

        def renew_target():
            for name, weight in weights.items():
                target.variables()[name].assign(weight)

        self.act = tf.function(lambda x: tf.argmax(q(online, x), 1), jit_compile=True)
        self.learn, self.renew_target = (
            tf.function(learn, jit_compile=True),
            tf.function(renew_target),
        )


def q_learning(config):
    """The steps so far at the end of each episode, and its return."""
    from muzero.training.optimizer import learning_rates

    network, rng = QNetwork(config), np.random.default_rng(config.seed)
    games = GameBatch([config.new_game() for _ in range(config.games)])
    for game in games.games:
        game.reset(int(rng.integers(2**31)))
    shape = (config.steps // config.games, config.games)
    seen, after = np.zeros((2, *shape, *games.spec.observation_shape), np.float32)
    action, reward, goes_on, ends = (np.zeros(shape, kind) for kind in ("i4", "f4", "f4", bool))
    totals, episodes, updates = np.zeros(config.games), [], 0

    def sample(now):
        time, game = (
            rng.integers(size, size=config.batch_size) for size in (now + 1, config.games)
        )
        first, gain, discount = time, reward[time, game], config.discount * goes_on[time, game]
        for _ in range(RETURN_STEPS - 1):
            further = ~ends[time, game] & (time < now)
            time = time + further
            gain = gain + further * discount * reward[time, game]
            discount = np.where(further, discount * config.discount * goes_on[time, game], discount)
        return seen[first, game], action[first, game], gain, discount, after[time, game]

    for now in range(shape[0]):
        progress, steps = now / shape[0], (now + 1) * config.games
        explores = rng.random(config.games) < max(LEAST_EPSILON, 1 - progress / EXPLORING_SHARE)
        seen[now] = games.observe()
        at_random = games.spec.random_actions(rng, config.games)
        action[now] = np.where(explores, at_random, network.act(seen[now]))
        step = games.step(action[now])
        after[now], reward[now], goes_on[now] = games.observe(), step.reward, ~step.terminated
        ends[now], totals = step.terminated | step.truncated, totals + step.reward
        for index in np.flatnonzero(ends[now]):
            episodes.append([steps, totals[index]])
            games.games[index].reset()
            totals[index] = 0
        while config.warmup_steps < steps > updates * config.batch_size / config.replay_ratio:
            if updates % config.target_updates == 0:
                network.renew_target()
            (rate,), updates = learning_rates(config, updates, 1, progress), updates + 1
            network.learn(*sample(now), np.float32(rate), np.float32(updates))
    return episodes


def searching(preset, seed, out):
    """The same, from `muzero train`."""
    if not out.exists():
        script = Path(__file__).parents[1] / "training/run.py"
        flags = ["--out", out, "--seed", str(seed), "--set", "eval_games=0"]
        subprocess.run([sys.executable, script, preset, *flags], check=True, capture_output=True)
    episodes = []
    for line in plots.read_lines(out / "metrics.jsonl"):
        episodes += [[line["steps"], line.get("self_play/return")]] * (
            line["games"] - len(episodes)
        )
    return episodes


def smoothed(episodes, marks):
    steps, returns = np.transpose(episodes)
    return [returns[(mark - SMOOTHING_STEPS < steps) & (steps <= mark)].mean() for mark in marks]


@click.command(help=__doc__)
@click.argument("preset")
@click.option("--seeds", default=3)
@click.option("--keep", type=Path, required=True)
@click.option("--plot", type=Path)
def main(preset, seeds, keep, plot):
    start_tensorflow("cpu")
    keep.mkdir(parents=True, exist_ok=True)
    marks = np.arange(SMOOTHING_STEPS, load_config(preset).steps + 1, SMOOTHING_STEPS)
    curves = {"MuZero": [], "Q-learning": []}
    for seed in range(seeds):
        if not (path := keep / f"q-{seed}.json").exists():
            plots.add_line(path, q_learning(load_config(preset, seed=seed)))
        curves["Q-learning"].append(smoothed(plots.read_lines(path)[0], marks))
        curves["MuZero"].append(smoothed(searching(preset, seed, keep / f"muzero-{seed}"), marks))
    for name, rows in curves.items():
        print(name, "over the run:", np.mean(rows, 1).round(), "at its end:", np.round(rows)[:, -1])
    if plot:
        (panel,) = plots.panels(1)
        for name, rows in curves.items():
            panel.plot(marks / 1000, np.mean(rows, 0), label=name)
            panel.fill_between(marks / 1000, np.min(rows, 0), np.max(rows, 0), alpha=0.2)
        panel.set_xlabel("Thousands of steps")
        plots.save(panel, "Return while exploring", plot)


if __name__ == "__main__":
    main()
