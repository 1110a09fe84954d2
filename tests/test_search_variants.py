"""Chance nodes, sampled actions and the regularised policy, on exact models."""

import numpy as np
import pytest
from table_model import TableModel

from muzero.envs import MuZeroError
from muzero.envs.controls import Controls
from muzero.inference.model import Root, Transition
from muzero.inference.sampled_model import SampledModel
from muzero.inference.search import Exploration, Search

all_policies = pytest.mark.parametrize("policy", ["puct", "gumbel", "regularised"])


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def dice_game(seed, actions, codes, depth=2):
    """A two-player game with extra turns, whose values the model does not know, and expectimax's
    q at its start. State 1 absorbs."""
    rng, rows = np.random.default_rng(seed), []

    def add():
        rows.append(row := np.zeros((4, actions + codes)))  # next state, reward, discount, logits
        row[0] = 1
        return len(rows) - 1, row

    def decide(row, depth):
        q = np.zeros(actions)
        for action in range(actions):
            row[0, action], after = add()
            row[1:3, action] = 99, -1  # The search must ignore these.
            after[1:, actions:] = (
                rng.normal(size=codes),
                rng.choice([-1, 1], codes),
                rng.normal(size=codes),
            )
            for code, chance in enumerate(softmax(after[3, actions:]), actions):
                value = 0
                if depth > 1:
                    after[0, code], child = add()
                    value = decide(child, depth - 1).max()
                q[action] += chance * (after[1, code] + after[2, code] * value)
        return q

    root, _ = add()[1], add()
    q = decide(root, depth)
    next_state, *tables = np.stack(rows, axis=1)
    return TableModel(next_state.astype(int), *tables, np.zeros(len(rows)), codes=codes), q


@pytest.mark.parametrize("policy", ["puct", "regularised"])
@pytest.mark.parametrize("many_leaves", [False, True])
@pytest.mark.parametrize(("actions", "codes"), [(2, 5), (4, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_stochastic_search_finds_expectimaxs_move_and_value(
    policy, many_leaves, actions, codes, seed
):
    model, q = dice_game(seed, actions, codes)
    plan = model.grow_tree(8000, policy)[1] if many_leaves else model.search(8000, policy)
    assert q[plan.action[0]] > q.max() - 0.1
    assert plan.q[0, plan.action[0]] == pytest.approx(q[plan.action[0]], abs=0.1)


@pytest.mark.parametrize(("actions", "codes"), [(2, 5), (4, 3)])
def test_gumbel_averages_over_chance_for_every_action(actions, codes):
    model, q = dice_game(0, actions, codes, depth=1)
    plan = model.search(2000, "gumbel")
    np.testing.assert_allclose(plan.q[0], q, atol=0.03)
    tree, _ = model.grow_tree(100, "gumbel")
    assert [len(steps) for steps, *_ in tree.forest.lines(0, 9)] == [1] * actions


def sampled_search(model, samples, simulations, policy, legal, rng=None, controls=None):
    sampled = SampledModel(model, controls, legal.shape[1], samples)
    sampled.reserve(len(legal) * (simulations + 1))
    root, drawn = sampled.sample_root(model.root(list(range(len(legal)))), legal, rng)
    options = {"root_policy": policy, "considered": max(16, samples)}
    return sampled.by_level(Search().run(sampled, root, drawn, simulations, **options))


@all_policies
@pytest.mark.parametrize("samples", [7, 20])
def test_with_every_action_sampled_the_search_is_the_plain_one(policy, samples):
    model, legal = TableModel.random(0, actions=7), np.random.default_rng(0).random((20, 7)) < 0.8
    legal[:, 2] = True
    plain = model.search(60, policy, range(20), legal)
    for ours, theirs in zip(sampled_search(model, samples, 60, policy, legal), plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_large_set_is_searched_through_a_few_legal_draws():
    model, legal = TableModel.random(1, actions=3000, states=4), np.ones((4, 3000), bool)
    legal[:, ::2], model.logits[:, 1235], model.reward[:, 1235] = False, 7, 9
    plan = sampled_search(model, 12, 40, "puct", legal)
    assert plan.action.tolist() == [1235] * 4
    assert (np.count_nonzero(plan.policy, axis=1) <= 12).all()
    assert not plan.policy[~legal].any()


class Target:
    """One step, rewarded for how near its action is to `goal`."""

    max_edges, win, node_bytes, codes = 64, np.inf, 0, 0

    def __init__(self, controls, goal, logits):
        self.controls, self.goal, self.logits = controls, goal, np.float32(logits)

    def reserve(self, places, leaves=0):
        pass

    def root(self, states):
        zeros = np.zeros((len(states), 1), np.float32)
        return Root(zeros, np.tile(self.logits, (len(states), 1)), zeros[:, 0].copy())

    def transition(self, rows):
        def run(count):
            step.reward[:] = -np.abs(step.action - self.goal).sum(axis=1)

        action = np.zeros((rows, *self.controls.shape), np.float32)
        step = Transition.allocate(action, 1, len(self.logits), run)
        step.logits[:] = self.logits
        return step


BOX = Controls((2,), (-2, 10), (2, 30), continuous=True)
DIALS = Controls((3,), (1, -1, 0), (2, 1, 3), continuous=False)


@pytest.mark.parametrize(("controls", "goal"), [(BOX, (0.7, 30)), (DIALS, (2, -1, 2))])
def test_sampled_search_finds_an_action_in_the_environments_units(controls, goal):
    legal = np.ones((3, controls.levels.sum()), bool)
    model = Target(controls, goal, np.zeros(legal.shape[1]))
    plan = sampled_search(model, 250, 2000, "gumbel", legal, controls=controls)
    np.testing.assert_allclose(plan.action, [goal] * 3, atol=0.3, rtol=0.02)
    assert all(map(controls.allows, plan.action))
    np.testing.assert_allclose(np.add.reduceat(plan.policy, controls.starts, 1), 1, rtol=1e-5)


@pytest.mark.parametrize("controls", [BOX, DIALS, Controls((), (0,), (39,), continuous=False)])
def test_the_corrected_prior_is_the_policy_on_average(controls):
    rng, legal = np.random.default_rng(0), np.ones((2000, controls.levels.sum()), bool)
    logits = rng.normal(0, 1.5, legal.shape[1])
    plan = sampled_search(Target(controls, 0, logits), 24, 0, "puct", legal, rng, controls)
    policy = np.concatenate([softmax(part) for part in np.split(logits, controls.starts[1:])])
    np.testing.assert_allclose(plan.policy.mean(axis=0), policy, atol=0.02)


def test_with_no_search_the_action_is_the_policys_mode():
    logits, legal = np.zeros(18), np.ones((1, 18), bool)
    logits[[2, 17]] = 0.1
    plan = sampled_search(Target(BOX, 0, logits), 4, 0, "puct", legal, controls=BOX)
    assert plan.action.tolist() == [[-1, 30]]


def test_a_nan_policy_is_not_sampled_from():
    model, legal = Target(BOX, 0, [np.nan] + [0] * 17), np.ones((1, 18), bool)
    with pytest.raises(MuZeroError, match="NaN"):
        sampled_search(model, 4, 4, "puct", legal, controls=BOX)


@pytest.mark.parametrize("simulations", [2, 5, 50])
@pytest.mark.parametrize("spread", [1, 30])
def test_the_regularised_policy_solves_grills_equation(simulations, spread):
    model = TableModel.random(3, actions=5)
    model.logits *= spread
    model.discount[:] = 0
    model.next_state[:], model.reward[1:] = 1, model.reward[0].mean()
    plan, visits = (model.search(simulations, policy) for policy in ("regularised", "puct"))
    np.testing.assert_array_equal(plan.visits, visits.visits)

    seen = [*plan.q[plan.visits > 0], *model.reward[1, :1].repeat(plan.visits.max() > 1)]
    q = np.nan_to_num((plan.q[0] - min(seen)) / (np.ptp(seen) or np.inf)).astype(float)
    weight = (1.25 + np.log((simulations + 19653) / 19652)) * simulations**0.5 / (5 + simulations)
    mass = weight * softmax(model.logits[0])
    low, high = 1e-300, weight
    for _ in range(2000):
        margin = (low + high) / 2
        low, high = (margin, high) if (mass / (margin + (q.max() - q))).sum() > 1 else (low, margin)
    np.testing.assert_allclose(plan.policy[0], mass / (margin + (q.max() - q)), atol=1e-4)
    assert plan.action[0] == plan.policy[0].argmax()


@pytest.mark.parametrize("policy", ["puct", "regularised"])
def test_an_exploring_search_draws_its_action_from_its_policy(policy):
    model, temperature = TableModel.random(4, actions=3), np.arange(6000) % 2
    exploration = Exploration(np.random.default_rng(0), 100, temperature)
    plan = model.search(8, policy, [0] * 6000, exploration=exploration)
    assert (plan.policy[::2].max(axis=1) == plan.policy[np.arange(6000), plan.action][::2]).all()
    shares = np.bincount(plan.action[1::2], minlength=3) / 3000
    np.testing.assert_allclose(shares, plan.policy[1::2].mean(axis=0), atol=0.03)
