import numpy as np
import pytest
from toy_games import Pixels

from muzero.envs import make_game
from muzero.training.replay import EmbeddedReplay, replay_capacity
from muzero.training.sum_tree import SumTree
from muzero.training.trajectories import Kind, Trajectories

GAME = Pixels()
both_samplers = pytest.mark.parametrize("exponent", [0.0, 1.0], ids=["uniform", "prioritised"])


def make_replay(exponent, size_bytes=4000):
    return EmbeddedReplay(GAME, size_bytes, 2, exponent, np.random.default_rng(0))


def episode(first, steps=4, error=1.0):
    """Its rows are numbered from `first`, in the action column."""
    rows = Trajectories.zeros(GAME, steps + 1)
    rows.kind[-1] = Kind.TERMINAL
    rows.action[:] = first + np.arange(steps + 1)
    rows.value[:] = error
    return rows


@both_samplers
def test_samples_are_consecutive_rows_from_the_newest_steps(exponent):
    replay = make_replay(exponent)
    for first in range(0, 500, 5):
        replay.add(episode(first))
    sample = replay.sample(5000)
    kept = [row for row in range(500 - replay.capacity, 500) if row % 5 != 4]
    starts = sample.windows.action[:, 0]
    assert sorted(set(starts)) == kept
    assert len(replay) == sample.size == len(kept)
    np.testing.assert_array_equal(sample.keys, starts)
    np.testing.assert_array_equal(sample.windows.action[:, 1], starts + 1)
    np.testing.assert_allclose(sample.probability, 1 / len(kept))


@both_samplers
def test_it_stays_within_its_bytes_with_each_frame_stored_once(exponent):
    replay = make_replay(exponent, 100_000)
    replay.add(episode(0, steps=10_000))
    state = replay.state()
    assert 90_000 < sum(array.nbytes for array in state.values()) <= 100_000 + state["added"].nbytes
    assert state["observation"].nbytes == 40 * replay_capacity(GAME, 100_000, exponent > 0)


def test_priorities_set_the_odds_and_importance_weights_undo_them():
    replay = make_replay(0.5)
    replay.add(episode(0, steps=2, error=4))
    replay.update_priorities(np.array([1]), np.array([36.0]))
    sample = replay.sample(20_000)
    weights = sample.importance_weights(1.0)
    assert np.mean(sample.keys) == pytest.approx(6 / (2 + 6), abs=0.01)
    assert np.mean(sample.keys * weights) == pytest.approx(0.5, abs=0.02)


def test_an_update_for_an_evicted_step_is_ignored():
    replay = make_replay(1.0)
    replay.add(episode(0))
    replay.add(episode(5, steps=replay.capacity))
    replay.update_priorities(np.array([0]), np.array([1e9]))
    np.testing.assert_allclose(replay.sample(100).probability, 1 / len(replay))


@both_samplers
@pytest.mark.parametrize("episodes", [3, 60])
def test_a_restored_replay_goes_on_identically(exponent, episodes):
    replay, restored = make_replay(exponent), make_replay(exponent)
    for index in range(episodes):
        replay.add(episode(5 * index, error=index))
    restored.restore(replay.state())
    for each in (replay, restored):
        each.add(episode(1000))
    ours, theirs = replay.sample(50), restored.sample(50)
    np.testing.assert_equal(tuple(ours), tuple(theirs))


@pytest.mark.parametrize("size", [1, 16, 17, 5000])
def test_the_sum_tree_draws_only_what_has_weight(size):
    tree, chosen = SumTree(size), np.unique([0, size // 2, size - 1])
    tree.set(np.arange(size), np.full(size, 1e12))
    tree.set(np.arange(size), np.isin(np.arange(size), chosen) * 1e-6)
    assert set(tree.sample(500, np.random.default_rng(0))) == set(chosen)


def test_a_policy_over_thousands_of_actions_takes_few_bytes():
    row = Trajectories.zeros(make_game("shogi"), 1)
    assert row.policy.nbytes + row.policy_action.nbytes == 512
