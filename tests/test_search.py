"""The search on exact models, where the right answer is known."""

import dataclasses

import numpy as np
import pytest
from table_model import TableModel

from muzero.envs import MuZeroError, make_game
from muzero.inference.search import MAX_SIMULATIONS, Exploration, Search
from muzero.inference.tree import Forest

both_policies = pytest.mark.parametrize("policy", ["puct", "gumbel"])


def game_tree(seed, depth=3, actions=3):
    """A two-player game with rewards on the way and extra turns, and each state's exact q.

    The model's values are all 0, so whatever the search knows, it has backed up.
    """
    rng = np.random.default_rng(seed)
    inner = (actions**depth - 1) // (actions - 1)
    shape = (inner + 1, actions)  # The last state absorbs.
    next_state = np.minimum(np.arange(np.prod(shape)).reshape(shape) + 1, inner)
    reward = rng.integers(-2, 3, shape).astype(float)
    discount = rng.choice([-1.0, -1.0, 1.0], shape)
    reward[inner] = 0
    q = np.zeros(shape)
    for state in reversed(range(inner)):
        q[state] = reward[state] + discount[state] * q[next_state[state]].max(axis=1)
    return TableModel(next_state, reward, discount, np.zeros(shape), np.zeros(inner + 1)), q


@both_policies
@pytest.mark.parametrize("many_leaves", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_search_finds_the_negamax_move_and_value(policy, many_leaves, seed):
    model, q = game_tree(seed)
    if policy == "gumbel":
        # Below the root it is no exhaustive search: it needs the values and priors that it trains.
        model.value, model.logits[1:] = q.max(axis=1), q[1:]
    plan = model.grow_tree(6000, policy)[1] if many_leaves else model.search(6000, policy)
    assert q[0, plan.action[0]] == q[0].max()
    assert plan.q[0, plan.action[0]] == pytest.approx(q[0].max(), abs=0.25)


@both_policies
@pytest.mark.parametrize("seed", range(5))
def test_exact_values_give_exact_q_after_one_visit_each(policy, seed):
    model, q = game_tree(seed)
    model.value = q.max(axis=1)
    model.logits = np.where(q == model.value[:, None], 0, -np.inf)
    model.logits[0] = 0
    plan = model.search(40, policy)
    visited = plan.visits[0] > 0
    np.testing.assert_array_equal(plan.q[0, visited], q[0, visited])


def tictactoe_tables():
    """The real rules as a model, each position's moves from the start, and its exact q."""
    ids, rows, lines = {}, [None], [None]

    def visit(game, line):
        key = game.observe().tobytes()
        if key not in ids:
            state = ids[key] = len(rows)
            rows.append(row := np.zeros((4, 9)))  # next state, reward, logits, q
            lines.append(line)
            row[2:] = -np.inf
            for action in game.legal_actions():
                after = game.copy()
                reward = after.step(action).reward
                child = 0 if after.is_over else visit(after, [*line, action])
                row[:, action] = child, reward, 0, reward - (child and rows[child][3].max())
            return state
        return ids[key]

    rows[0] = np.zeros((4, 9))  # State 0 absorbs.
    visit(make_game("tictactoe"), [])
    next_state, reward, logits, q = np.stack(rows, axis=1)
    model = TableModel(
        next_state.astype(int), reward, -np.ones_like(q), logits, 0 * q[:, 0].clip(0)
    )
    return model, lines, q


@both_policies
def test_search_on_the_rules_of_tictactoe_plays_perfectly_for_either_side(policy):
    model, lines, q = tictactoe_tables()
    states = np.array([s for s, line in enumerate(lines) if line and len(line) >= 3][::12])
    plan = model.search(1500, policy, states, legal=np.isfinite(q[states]))
    assert {len(lines[state]) % 2 for state in states} == {0, 1}
    np.testing.assert_array_equal(q[states, plan.action], q[states].max(axis=1))


@both_policies
@pytest.mark.parametrize("simulations", [4, 64, 2000])
def test_a_proven_win_keeps_its_value_as_search_goes_deeper(policy, simulations):
    zeros = np.zeros((2, 2))
    model = TableModel(np.ones((2, 2), int), zeros.copy(), zeros - 1, zeros, np.zeros(2))
    model.reward[0] = 1, 0
    plan = model.search(simulations, policy)
    assert (plan.action[0], plan.q[0, 0]) == (0, 1)


@both_policies
def test_a_win_keeps_its_value_whatever_the_model_imagines_after_it(policy):
    model = TableModel.random(0, actions=3)
    model.reward, model.value, model.win = model.reward.clip(-1, 1), model.value.clip(-1, 1), 1
    model.reward[0, 1] = 1
    plan = model.search(2000, policy, range(10))
    assert plan.q[0, 1] == 1
    assert np.nanmax(np.abs(plan.q)) <= 1


@both_policies
@pytest.mark.parametrize("scale", [2.0**-10, 2.0**12])
def test_scaling_all_rewards_leaves_visits_unchanged(policy, scale):
    model = TableModel.random(0, actions=5)
    scaled = dataclasses.replace(model, reward=scale * model.reward, value=scale * model.value)
    plans = [m.search(80, policy, range(20)) for m in (model, scaled)]
    np.testing.assert_array_equal(plans[0].visits, plans[1].visits)
    np.testing.assert_allclose(scale * plans[0].value, plans[1].value, rtol=1e-5)


@both_policies
@pytest.mark.parametrize("simulations", [0, 1, 2, 30])
def test_masks_down_to_one_move_give_a_finite_policy_on_legal_moves(policy, simulations):
    model, rng = TableModel.random(1, actions=6), np.random.default_rng(0)
    model.logits *= 60  # Often the only legal move has a prior that underflows.
    legal = rng.permuted(np.tile(np.tri(6, dtype=bool), (5, 1)), axis=1)
    plan = model.search(simulations, policy, range(30), legal, exploration=Exploration(rng, 0.03))
    np.testing.assert_allclose(plan.policy.sum(axis=1), 1, rtol=1e-5)
    assert not plan.policy[~legal].any()
    assert np.isfinite(plan.value).all()
    assert legal[np.arange(30), plan.action].all()
    assert (plan.visits.sum(axis=1) == simulations).all()


def test_gumbel_noise_is_fresh_for_each_search_and_row():
    model, search = TableModel.random(2, actions=4), Search()
    options = {"search": search, "exploration": Exploration(np.random.default_rng(0))}
    first, second = (model.search(1, "gumbel", [0] * 4000, considered=1, **options) for _ in "12")
    assert (first.action != second.action).any()
    prior = np.exp(model.logits[0]) / np.exp(model.logits[0]).sum()
    np.testing.assert_allclose(np.bincount(second.action) / 4000, prior, atol=0.03)


@both_policies
def test_rows_of_a_batch_are_independent(policy):
    model = TableModel.random(3, actions=7)
    legal = np.random.default_rng(0).random((9, 7)) < 0.6
    legal[:, 3] = True
    together = model.search(300, policy, range(9), legal)
    for row in range(9):
        alone = model.search(300, policy, [row], legal[[row]])
        for ours, theirs in zip(together, alone, strict=True):
            np.testing.assert_array_equal(ours[row], theirs[0])


@both_policies
def test_a_reused_forest_forgets_its_last_search(policy):
    model, search = TableModel.random(4, actions=4), Search()
    model.search(50, policy, [1, 2], search=search)
    again, fresh = (model.search(50, policy, [3, 4], search=s) for s in (search, None))
    np.testing.assert_array_equal(again.q, fresh.q)


@both_policies
def test_thousands_of_actions(policy):
    model = TableModel.random(5, actions=4672, states=8)
    model.logits[0, 4000], model.reward[0, 4000] = 9, 50
    plan = model.grow_tree(400, policy)[1]
    assert (plan.action[0], plan.visits.sum()) == (4000, 400)


@both_policies
@pytest.mark.parametrize("spread", [0, 0.3, 3, 40])
def test_nodes_with_few_edges_search_as_nodes_with_all_of_them_do(policy, spread):
    model, trees = TableModel.random(5, actions=1003), []
    model.logits = (spread * model.logits).round(1)  # With ties.
    model.logits[1:, ::7] = -np.inf
    for width in (20, 1003):
        forest = Forest(1, 1003, 1, 21, width, width)
        forest.plant(*model.root([0]), None, 2 * (policy == "gumbel"), 20)
        forest.grow(model.transition(1), 20)
        trees.append(forest.structure(0))
    assert trees[0] == trees[1]


@both_policies
@pytest.mark.parametrize("table", ["reward", "discount", "logits", "value"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_nan_raises(policy, table, bad):
    model = TableModel.random(6, actions=3)
    getattr(model, table)[1:] = bad
    with pytest.raises(MuZeroError, match="NaN"):
        model.search(30, policy)


@both_policies
@pytest.mark.parametrize("seed", range(12))
def test_game_ends_prove_the_exact_negamax_value(policy, seed):
    model, q = game_tree(seed)
    model.logits[-1] = -np.inf
    tree, plan = model.grow_tree(100_000, policy)
    assert tree.is_proven or policy == "gumbel"  # Gumbel may never try a poor-looking action.
    if tree.is_proven:
        assert plan.value[0] == q[0, plan.action[0]] == q[0].max()


def test_one_proven_win_is_a_proof_and_a_proven_loss_is_avoided():
    model, lines, q = tictactoe_tables()
    model.logits[0], model.win = -np.inf, 1
    for state in [state for state, line in enumerate(lines) if line and len(line) >= 4][::40]:
        tree, plan = model.grow_tree(100_000, state=state)
        assert plan.value[0] == q[state, plan.action[0]] == q[state].max()
        ((steps, _, _, _, plies),) = tree.forest.lines(0, 1)
        actions = [action for _, action in steps]
        game = make_game("tictactoe")
        for action in lines[state] + actions:
            game.step(action)
        assert (game.is_over, plies) == (True, len(actions))


@pytest.mark.parametrize("seed", range(6))
def test_a_full_tree_is_pruned_and_goes_on_to_the_same_move(seed):
    model = TableModel.random(seed, actions=5)
    (small, pruned), (_, whole) = (model.grow_tree(20_000, memory=m) for m in (50_000, 1 << 24))
    assert len(small.forest.visits(0)) <= small.forest.capacity < 200
    assert pruned.visits.sum() == 20_000
    assert whole.q[0, pruned.action[0]] >= np.nanmax(whole.q) - 0.15


def test_keeping_a_subtree_keeps_its_statistics_and_states():
    model = TableModel.random(1, actions=3)
    tree, plan = model.grow_tree(60)
    rows = tree.forest.structure(0)
    child = 1 + [row[:2] for row in rows].index((0, plan.action[0]))
    tree.forest.keep(0, child)
    below_root = sorted(row[1:] for row in tree.forest.structure(0) if row[0] == 0)
    assert below_root == sorted(row[1:] for row in rows if row[0] == child)

    known = len(tree.forest.visits(0))
    tree.grow(tree.simulations + 30)
    states = [model.next_state[0, plan.action[0]]]
    for parent, action, visits, value in tree.forest.structure(0):
        states.append(model.next_state[states[parent], action])
        assert visits > 1 or value == pytest.approx(model.value[states[-1]])
    assert len(states) == known + 30


@pytest.mark.parametrize("simulations", [-1, 2.5, MAX_SIMULATIONS + 1])
def test_a_bad_budget_is_refused(simulations):
    with pytest.raises(MuZeroError, match="whole number"):
        TableModel.random(8, actions=3).search(simulations, "puct")


def test_trees_past_the_memory_limit_are_refused():
    with pytest.raises(MuZeroError, match="the limit is 4 GiB"):
        TableModel.random(8, actions=3).search(MAX_SIMULATIONS, "puct", range(50))


def test_the_kernel_refuses_arrays_that_do_not_fit():
    model, forest = TableModel.random(9, actions=3), Forest(2, 3, 1, 10, 3, 3)
    with pytest.raises(ValueError, match="not planted"):
        forest.summarise()
    with pytest.raises(ValueError, match="does not fit"):
        forest.plant(*model.root([0]))
    forest.plant(*model.root([0, 1]))
    for rows, simulations in [(1, 10), (2, -1)]:
        with pytest.raises(ValueError, match="does not fit"):
            forest.grow(model.transition(rows), simulations)
