import numpy as np
import pytest
import tensorflow as tf
from batches import CONFIG, GAME, make_learner, random_batch
from learning import learn
from toy_games import Coins

from muzero.envs import MuZeroError
from muzero.training.loss import scale_gradient, unrolled_loss
from muzero.training.networks import Networks, scale_state
from muzero.training.support import Support, squash, unsquash
from muzero.training.targets import Batch


def test_the_value_transform_is_the_papers_and_inverts():
    x = np.array([-1e5, -300, -1, -1e-4, 0, 1e-3, 3.7, 9e4])
    expected = np.sign(x) * (np.sqrt(np.abs(x) + 1) - 1) + 0.001 * x
    np.testing.assert_allclose(squash(x.astype(np.float32)), expected, rtol=1e-5)
    np.testing.assert_allclose(unsquash(expected.astype(np.float32)), x, rtol=1e-5)


def test_a_scalar_is_split_between_its_two_nearest_bins():
    encoded = Support(5, 2, squashed=False).encode(tf.constant([0.7, -2.0, 9.0]))
    expected = [[0, 0, 0.3, 0.7, 0], [1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]
    np.testing.assert_allclose(encoded, expected, atol=1e-6)
    support, x = Support(41, 400, squashed=True), tf.constant([-399.0, 0.0, 0.3, 57.0])
    np.testing.assert_allclose(support.decode(tf.math.log(support.encode(x))), x, atol=0.01)


def test_states_are_scaled_per_sample():
    scaled = scale_state(tf.constant([[1.0, 2, 3], [-50, 50, 0], [4, 4, 4]]))
    np.testing.assert_allclose(scaled, [[0, 0.5, 1], [0, 1, 0.5], [0, 0, 0]], atol=1e-4)


def test_gradient_scaling_changes_only_the_gradient():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = scale_gradient(x * 1, 0.5) ** 2
    assert (y.numpy(), tape.gradient(y, x).numpy()) == (9, 3)


def test_the_first_loss_is_what_uniform_heads_must_give():
    batch = random_batch()
    batch.known[0, 1:] = batch.observed[0, 1:] = 0  # Cut short by a truncation.
    batch.policy[1, 1:] = batch.observed[1, 1:] = 0  # Past the end of the game.
    terms, errors = unrolled_loss(Networks(GAME, CONFIG), Batch(*map(tf.constant, batch)), CONFIG)
    unrolled = np.array([0] + [1] * 7)  # The unrolled steps together weigh as much as the first.
    np.testing.assert_allclose(terms["policy"], (1 + unrolled) * np.log(9), rtol=1e-5)
    np.testing.assert_allclose(terms["value"], 0.5 * (1 + unrolled) * np.log(5), rtol=1e-5)
    np.testing.assert_allclose(terms["reward"], unrolled * np.log(5), rtol=1e-5)
    np.testing.assert_array_equal(terms["consistency"] > 0, [0, 0] + [1] * 6)
    np.testing.assert_allclose(errors, batch.value[:, 0], atol=1e-6)


def test_a_restored_learner_makes_the_same_next_update():
    learner, restored = (make_learner(xla=False, seed=seed) for seed in (0, 5))
    losses = [learner.update(random_batch(), [0.02], update)[0] for update in range(30)]
    assert sum(losses[-1].values()) < 0.8 * sum(losses[0].values())
    restored.restore(learner.state())
    for each in (learner, restored):
        each.update(random_batch(1), [0.02], 30)
    np.testing.assert_equal(restored.state(), learner.state())

    with pytest.raises(MuZeroError, match="loss is not finite"):
        learner.update(random_batch()._replace(weight=np.full(8, np.nan, np.float32)), [0.02], 31)


def test_a_game_with_extra_turns_is_learned_down_to_its_negamax_values():
    exact = {0: 0}
    for left in range(1, 8):
        takes = range(1, min(left, 2) + 1)
        exact[left] = max(n + (1 if left - n == 4 else -1) * exact[left - n] for n in takes)
    engine = learn(Coins, 600, discount=1, value_limit=8, random_moves=0.3, unroll_steps=3)
    plan = engine.plan(np.eye(8)[2:], simulations=100, root_policy="puct")
    assert plan.q[np.arange(6), plan.action].round().tolist() == [exact[n] for n in range(2, 8)]
