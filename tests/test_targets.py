"""From self-play through the replay to the learner's batch, against targets worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from toy_games import Scripted

from muzero.envs import Continuation, MuZeroError, Step, make_game
from muzero.inference import Plan
from muzero.training.config import Config
from muzero.training.self_play import SelfPlay
from muzero.training.targets import augment, unroll_targets
from muzero.training.trajectories import Kind, Trajectories

OTHER, SAME, CUT = Continuation.OPPONENT, Continuation.SAME_PLAYER, Continuation.CUT


def first_legal(observations, legal_mask, simulations, **options):
    """Stands in for the search. Its value is 100 plus the observation's first element."""
    action = legal_mask.argmax(axis=1)
    policy = np.eye(legal_mask.shape[1])[action]
    return Plan(action, policy, 100 + observations.reshape(len(action), -1)[:, 0], None, None)


def record(new_game, moves, plan=first_legal, **settings):
    config = Config(**{"game": "", "games": 1, "discount": 1.0, "td_steps": 50, **settings})
    self_play = SelfPlay(new_game, config, np.random.default_rng(0))
    return self_play.play(SimpleNamespace(plan=plan), moves, 0).trajectories


def record_script(steps, games=1, **settings):
    return record(lambda: Scripted(steps), games * len(steps), **settings)


def unroll(rows, starts, steps, spec):
    windows = rows.take(np.add.outer(starts, np.arange(steps + 1)))
    return unroll_targets(windows, np.ones(len(starts)), spec, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("moves", "values"),
    [
        ("14253", [1, -1, 1, -1, 1, 0]),
        ("142596", [-1, 1, -1, 1, -1, 1, 0]),
        ("123587469", [0] * 10),
    ],
    ids=["first player wins", "second player wins", "draw"],
)
def test_values_take_the_movers_view_at_every_index(moves, values):
    script = iter(moves)

    def plan(observations, legal_mask, simulations, **options):
        return first_legal(observations, np.arange(9)[None] == int(next(script)) - 1, simulations)

    rows = record(lambda: make_game("tictactoe"), len(moves), plan)
    assert rows.value.tolist() == values
    assert rows.reward.tolist() == [0] * (len(moves) - 1) + [abs(values[0]), 0]


def test_extra_turns_and_rewards_on_the_way():
    steps = [Step(1, OTHER), Step(2, SAME), Step(4, OTHER), Step(8, OTHER, terminated=True)]
    assert record_script(steps).value.tolist() == [1 - (2 + 4 - 8), 2 + 4 - 8, 4 - 8, 8, 0]
    assert record_script(steps, discount=0.5).value.tolist() == [0, 2, 0, 8, 0]
    assert record_script(steps, td_steps=1).value.tolist() == [1 - 101, 2 + 102, 4 - 103, 8, 0]
    assert record_script(steps, td_steps=2).value.tolist() == [1 - 2 - 102, 6 - 103, -4, 8, 0]


def test_termination_truncation_and_a_lost_life_are_three_targets():
    one, spec = Step(1, SAME), Scripted([]).spec
    ended = record_script([one, Step(1, SAME, terminated=True)], games=2)
    capped = record_script([one, Step(1, SAME, truncated=True)], games=2)
    life = record_script([one, Step(1, CUT), Step(5, SAME), Step(1, SAME, terminated=True)])
    ended, capped, life = (unroll(rows, [0], 3, spec) for rows in (ended, capped, life))

    assert ended.value.tolist() == [[2, 1, 0, 0]]
    assert ended.known.tolist() == [[1, 1, 1, 1]]
    assert capped.value[0, :3].tolist() == [104, 103, 102]
    assert capped.known.tolist() == [[1, 1, 1, 0]]
    assert life.value.tolist() == [[2, 1, 6, 1]]
    assert life.known.tolist() == life.observed.tolist() == [[1, 1, 1, 1]]
    assert life.continuation.tolist() == [[1, 0, 1]]


def test_past_the_end_every_action_has_an_absorbing_target():
    rows = record_script([Step(3, OTHER), Step(7, OTHER, terminated=True)], games=3)
    batch = unroll(rows, [1] * 200, 4, Scripted([]).spec)  # The window runs into the next game.
    assert (batch.reward == [7, 0, 0, 0]).all()
    assert (batch.value == [7, 0, 0, 0, 0]).all()
    assert (batch.observed == [1, 0, 0, 0, 0]).all()
    assert batch.known.all()
    assert not batch.policy[:, 1:].any()
    assert [set(column) for column in batch.action.T] == [{0}, *[{0, 1, 2}] * 3]


def test_lambda_mixes_in_search_values():
    rows = record_script([Step(0, SAME), Step(8, SAME, terminated=True)], td_lambda=0.75)
    last = 0.25 * 101 + 0.75 * 8
    assert rows.value.tolist() == [0.25 * 100 + 0.75 * last, last, 0]


def test_returns_do_not_look_past_a_random_move():
    steps = [Step(1, SAME)] * 39 + [Step(1, SAME, terminated=True)]
    rows = record_script(steps, random_moves=0.5)
    at_random = rows.action != 0
    assert 5 < at_random.sum() < 30
    np.testing.assert_array_equal(rows.value[at_random], rows.search_value[at_random])
    followed = np.flatnonzero(~at_random[:-1])
    np.testing.assert_array_equal(rows.value[followed], 1 + rows.value[followed + 1])


@pytest.mark.parametrize("piece_steps", [1, 4, 7])
@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_pieces_give_the_same_batches_as_a_whole_episode(piece_steps, ending):
    rewards = np.random.default_rng(0).integers(9, size=30).tolist()
    steps = [*(Step(reward, SAME) for reward in rewards), Step(1, SAME, **{ending: True})]
    batches = []
    for length in (100, piece_steps):
        rows = record_script(steps, 2, piece_steps=length, td_steps=4, unroll_steps=3, discount=0.5)
        starts = np.flatnonzero(rows.kind == Kind.STEP)[: len(steps)]
        batches.append(unroll(rows, starts, 3, Scripted([]).spec))
    assert batches[0].observation[:, 0, 0].tolist() == list(range(len(steps)))
    for whole, pieces in zip(*batches, strict=True):
        np.testing.assert_array_equal(whole, pieces)


def searched_actions(batch):
    return np.take_along_axis(batch.policy_action, batch.policy.argmax(-1)[..., None], -1)[..., 0]


def test_a_sparse_policy_keeps_every_legal_chess_move():
    def plan(observations, legal_mask, simulations, **options):
        shares = legal_mask * np.arange(1.0, 4673)
        return first_legal(observations, legal_mask, 0)._replace(policy=shares / shares.sum())

    game = make_game("chess")
    batch = unroll(record(game.copy, 9, plan, piece_steps=2, td_steps=1), [0], 1, game.spec)
    dense = np.bincount(batch.policy_action[0, 0], batch.policy[0, 0], 4672)
    np.testing.assert_allclose(
        dense, plan(np.zeros((1, 1)), game.legal_mask()[None], 0).policy[0], 2e-3
    )


def test_go_territory_takes_each_movers_view_and_turns_with_the_board():
    game = make_game("go5")
    script = iter(["B1", "C1", "B2", "C2", "B3", "C3", "B4", "C4", "B5", "C5", "pass", "pass"])

    def plan(observations, legal_mask, simulations, **options):
        return first_legal(observations, np.arange(26)[None] == game.parse_vertex(next(script)), 0)

    batch = unroll(record(game.copy, 12, plan), [10] * 30, 2, game.spec)
    assert (batch.territory[:, 0] == [1, 1, -1, -1, -1] * 5).all()
    assert (batch.territory[:, 1] == -batch.territory[:, 0]).all()
    augment(batch, game.symmetries(), np.random.default_rng(0))
    mine = batch.observation[:, 0, ..., 0].reshape(30, -1) == 1
    assert (batch.territory[:, 0][mine] == 1).all()
    assert len(np.unique(batch.territory, axis=0)) == 4


def test_augmented_samples_are_still_real_games():
    game = make_game("tictactoe")
    rows = Trajectories.join([record(lambda: make_game("tictactoe"), 14, random_moves=0.5)] * 2)
    batch = unroll(rows, [1] * 100, 2, game.spec)
    original = searched_actions(batch)[0, 0] == batch.action[0, 0]
    augment(batch, game.symmetries(), np.random.default_rng(0))
    assert len(np.unique(batch.observation, axis=0)) > 3
    for observations, actions, policy in zip(
        batch.observation, batch.action, searched_actions(batch), strict=True
    ):
        game.reset()
        game.step(observations[0, ..., 1].argmax())
        assert (policy[0] == actions[0]) == original
        for action, after in zip(actions, observations[1:], strict=True):
            game.step(action)
            np.testing.assert_array_equal(game.observe(), after)


def test_puct_samples_the_opening_and_then_plays_the_best():
    def plan(observations, legal_mask, simulations, exploration, **options):
        temperatures.extend(exploration.temperature)
        return first_legal(observations, legal_mask, simulations)

    steps, temperatures = [Step(0, SAME)] * 3 + [Step(0, SAME, terminated=True)], []
    record_script(steps, 2, plan=plan, root_policy="puct", sampled_moves=2)
    assert temperatures == [1, 1, 0, 0] * 2


def test_a_nan_reward_is_refused():
    with pytest.raises(MuZeroError, match="NaN"):
        record_script([Step(np.nan, SAME, terminated=True)])
