"""Reanalyze's targets against ones worked by hand, and the value prefix."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from test_targets import SAME, first_legal, record, record_script
from test_training import checkpoint
from toy_games import Scripted

from muzero.envs import Continuation, Step, make_game
from muzero.inference import Engine
from muzero.training.config import Config
from muzero.training.launch import train
from muzero.training.learner import Learner
from muzero.training.reanalyze import Reanalyzer
from muzero.training.settings import load_config
from muzero.training.targets import blank_batch
from muzero.training.trajectories import Kind


def stand_in(actions, base):
    """Its network values a position at `base` plus its number, and its search 50 higher.

    The search prefers the last legal action three to one over the first.
    """

    def plan(observations, legal_mask, simulations, **options):
        first, last = (first_legal(observations, m, 0) for m in (legal_mask, legal_mask[:, ::-1]))
        policy = 0.25 * first.policy + 0.75 * last.policy[:, ::-1]
        return first._replace(
            policy=policy, value=first.value - 50.0 + base, visits=policy, q=policy
        )

    info = SimpleNamespace(game=SimpleNamespace(actions=actions))
    return SimpleNamespace(
        plan=plan, value=lambda x: float(base) + x.reshape(len(x), -1)[:, 0], info=info
    )


def renew(rows, starts, progress=0.0, actions=3, models=((0, 1000),), **settings):
    config = Config(**{"game": "", "discount": 1.0, "reanalyze": 1.0, **settings})
    reanalyzer = Reanalyzer(config)
    reanalyzer._open, reanalyzer.progress = lambda model: stand_in(actions, model.base), progress
    for updates, base in models:
        info = SimpleNamespace(provenance={"updates": updates})
        reanalyzer.offer(SimpleNamespace(info=info, base=base))
    window = np.arange(config.unroll_steps + 1 + config.td_steps)
    return reanalyzer.renew(
        rows.take(np.add.outer(starts, window) % rows.rows), np.random.default_rng(0)
    )


@pytest.mark.parametrize(
    ("last", "values"),
    [
        (Step(8, SAME, terminated=True), [3 + 1002, 6 + 1003, 12, 8, 0]),
        (Step(8, SAME, truncated=True), [3 + 1002, 6 + 1003, 12 + 1004, 8 + 1004, 1004]),
        (Step(8, Continuation.CUT, truncated=True), [3 + 1002, 6 + 1003, 12, 8, 1004]),
    ],
)
def test_returns_bootstrap_from_the_target_network(last, values):
    settings = {"td_steps": 2, "unroll_steps": 4}
    rows = record_script([Step(1, SAME), Step(2, SAME), Step(4, SAME), last], 2, **settings)
    assert renew(rows, [0], **settings).value.tolist() == [values]


@pytest.mark.parametrize("td_lambda", [1, 0.5])
def test_with_the_actors_own_values_the_targets_stay_as_recorded_across_joins(td_lambda):
    steps = [*(Step(r, SAME) for r in range(30)), Step(1, SAME, terminated=True)]
    settings = {"td_steps": 4, "unroll_steps": 2, "discount": 0.5, "td_lambda": td_lambda}
    rows = record_script(steps, piece_steps=5, reanalyze=1.0, random_moves=0.2, **settings)
    starts = np.flatnonzero(rows.kind == Kind.STEP)[:-1]
    renewed = renew(rows, starts, models=[(0, 100)], **settings)
    np.testing.assert_allclose(renewed.value, rows.value[np.add.outer(starts, range(3))], rtol=1e-6)


def test_the_target_network_lags_and_the_search_does_not():
    settings = {"td_steps": 1, "unroll_steps": 1, "target_updates": 100}
    rows = record_script([Step(0, SAME)] * 8 + [Step(0, SAME, terminated=True)], **settings)
    models = [(0, 1000), (99, 2000), (120, 3000), (219, 4000)]
    bootstraps = [renew(rows, [0], models=models[:n], **settings).value[0, 0] for n in range(1, 5)]
    assert bootstraps == [1001, 1001, 3001, 3001]


@pytest.mark.parametrize(("age", "horizon"), [(0, 5), (0.29, 5), (0.31, 4), (0.95, 2)])
def test_older_steps_get_shorter_returns_bootstrapped_by_a_search(age, horizon):
    settings = {"td_steps": 5, "unroll_steps": 1}
    rows = record_script([Step(10_000, SAME)] * 8 + [Step(0, SAME, terminated=True)], **settings)
    renewed = renew(rows, [0], age, off_policy_correction=True, **settings)
    assert renewed.value.tolist() == [[10_000 * horizon + 1050 + horizon + k for k in (0, 1)]]


@pytest.mark.parametrize(("age", "values"), [(0.19, [1002, 1003]), (0.21, [1050, 1051])])
def test_old_steps_take_the_new_searchs_value(age, values):
    settings = {"td_steps": 2, "unroll_steps": 1}
    rows = record_script([Step(0, SAME)] * 8 + [Step(0, SAME, terminated=True)], **settings)
    assert renew(rows, [0], age, search_value_age=0.2, **settings).value.tolist() == [values]


def test_the_set_share_of_policies_is_searched_again_among_the_legal_moves():
    rows = record(lambda: make_game("tictactoe"), 7)  # Each move takes the first free cell.
    renewed = renew(rows, [2] * 1000, actions=9, reanalyze=0.8, td_steps=1, unroll_steps=1)
    slots = zip(renewed.policy_action[:, 1], renewed.policy[:, 1], strict=True)
    dense = np.array([np.bincount(actions, policy, 9) for actions, policy in slots])
    fresh = np.isclose(dense, [0, 0, 0, 0.25, 0, 0, 0, 0, 0.75], atol=1e-3).all(axis=1)
    assert fresh.mean() == pytest.approx(0.8, abs=0.04)
    assert (dense[~fresh] == np.eye(9)[3]).all()


def test_a_run_resumes_with_its_target_network(tmp_path):
    settings = {"reanalyze": 0.5, "td_steps": 3, "width": 8, "warmup_steps": 200, "eval_games": 0}
    config = load_config("cartpole", updates=24, target_updates=1000, optimizer="sgd", **settings)
    train(config, tmp_path)
    first = checkpoint(tmp_path)
    train(config, tmp_path)
    np.testing.assert_array_equal(checkpoint(tmp_path)["target/dynamics"], first["target/dynamics"])
    assert '"updates":0' in first["target/info"].item()


def test_the_exported_value_prefix_gives_each_steps_reward_past_the_unroll():
    """The reward is the action's number. The memory starts again after two steps."""
    settings = {"unroll_steps": 2, "width": 16, "batch_size": 64, "consistency_weight": 0}
    config = Config(
        game="", value_prefix=True, bins=9, value_limit=4, squash_values=False, **settings
    )
    game, rng = Scripted([]), np.random.default_rng(0)
    learner, batch = (
        Learner(game, config, tf.distribute.get_strategy(), xla=False),
        blank_batch(game, config, 64),
    )
    for update in range(400):
        batch.reward[:] = batch.action[:] = rng.integers(3, size=(64, 2))
        learner.update(batch, [0.01 * (1 - update / 400)], update)
    model = Engine(learner.exporter().snapshot(check=True)).model
    step = model.transition(9)
    step.state[:] = model.root(np.zeros((9, 1), np.float32)).state
    for depth, actions in enumerate([np.arange(9) // 3, np.arange(9) % 3]):
        step.action[:] = actions
        step.run(9)
        np.testing.assert_allclose(step.reward, actions, atol=0.1)
        assert step.next_state[:, 16:].any() == (depth == 0)
        step.state[:] = step.next_state
