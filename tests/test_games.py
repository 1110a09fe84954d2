"""One conformance test for every game, then each game's rules against known counts."""

import gymnasium
import numpy as np
import pytest
from toy_games import Coins

from muzero.envs import Continuation, GameBatch, IllegalMoveError, MuZeroError, make_game

BUILT_IN = ["tictactoe", "connect4", "chess", "shogi", "go5", "go9", "2048"]
GYMNASIUM = ["CartPole-v1", "MountainCar-v0", "FrozenLake-v1", "Blackjack-v1"]


@pytest.fixture(params=[*BUILT_IN, *GYMNASIUM, "coins"])
def new_game(request):
    return Coins if request.param == "coins" else lambda: make_game(request.param)


def random_actions(game, seed):
    game.reset(seed)
    rng = np.random.default_rng(seed)
    while not game.is_over:
        yield game.random_action(rng)


@pytest.mark.parametrize("seed", range(3))
def test_conformance(new_game, seed):
    game, twin = new_game(), new_game()
    spec = game.spec
    twin.reset(seed)
    assert len(game.action_planes().marks) == spec.actions
    for action in random_actions(game, seed):
        observation, legal, player = game.observe(), list(game.legal_actions()), game.to_play
        assert (observation.shape, observation.dtype) == (
            spec.observation_shape,
            spec.observation_dtype,
        )
        assert legal == np.flatnonzero(game.legal_mask()).tolist()
        assert [game.parse_move(move) for move in game.legal_moves()] == legal
        for illegal in {-1, *range(0, spec.actions, 1 + spec.actions // 90), spec.actions} - set(
            legal
        ):
            with pytest.raises(IllegalMoveError):
                game.step(illegal)
        np.testing.assert_array_equal(game.observe(), twin.observe())

        kept, copy = observation.copy(), game.copy()
        step = game.step(action)
        assert twin.play(twin.move_name(action)) == step
        np.testing.assert_array_equal(observation, kept)
        np.testing.assert_array_equal(copy.observe(), kept)
        assert not spec.outcome_only or abs(step.reward) in (0, step.terminated)
        assert game.is_over == (step.terminated or step.truncated)
        assert not (step.terminated and step.truncated)
        assert bool(game.legal_actions()) != step.terminated
        assert (game.to_play != player) == (step.continuation == Continuation.OPPONENT)
        assert spec.irregular_turns or step.continuation == spec.usual_continuation
    assert game.legal_moves() == []
    with pytest.raises(IllegalMoveError):
        game.step(action)


def test_symmetries_commute_with_the_rules(new_game):
    game, mirror = new_game(), new_game()
    if game.chance_outcomes:
        pytest.skip("the two would have different luck")
    for seed, symmetry in enumerate(game.symmetries() * 2):
        mirror.reset()
        if game.spec.name == "shogi":
            mirror.set_position("lnsgkgsnl/1b5r1/ppppppppp/9/9/9/PPPPPPPPP/1R5B1/LNSGKGSNL b - 1")
        for action in random_actions(game, seed):
            assert game.step(action) == mirror.step(symmetry.actions[action])
            np.testing.assert_array_equal(
                mirror.observe().ravel(), game.observe().ravel()[symmetry.observation]
            )
    distinct = {tuple(symmetry.actions) for symmetry in game.symmetries()}
    assert len(distinct) == {"tictactoe": 7, "connect4": 1, "shogi": 1, "go5": 7, "go9": 7}.get(
        game.spec.name, 0
    )


def test_a_batch_steps_as_its_games_do(new_game):
    games, twins = ([new_game() for _ in range(3)] for _ in "12")
    for seed, game in enumerate(games + twins):
        game.reset(seed % 3)
    batch, actions = GameBatch(games), np.array([g.legal_actions()[-1] for g in games])
    steps = batch.step(actions)
    for row, twin in enumerate(twins):
        assert tuple(column[row] for column in steps) == twin.step(actions[row])
        np.testing.assert_array_equal(batch.observe()[row], twin.observe())
        np.testing.assert_array_equal(batch.legal_mask()[row], twin.legal_mask())


def positions_by_ply(name, plies):
    """Counts of distinct positions, and of those among them where the game has been won."""
    games, counts = [make_game(name)], []
    for _ in range(plies):
        after, won = {}, set()
        for game in games:
            for action in game.legal_actions():
                child = game.copy()
                reward, key = child.step(action).reward, child.observe().tobytes()
                after[key] = child
                won.update([key] if reward else [])
        games = list(after.values())
        counts.append((len(games), len(won)))
    return counts


def test_tictactoe_has_its_known_number_of_positions():
    positions, won = np.sum(positions_by_ply("tictactoe", 9), axis=0)
    assert (positions + 1, won) == (5478, 626 + 316)


def test_connect4_has_its_known_number_of_positions():
    positions, won = zip(*positions_by_ply("connect4", 7), strict=True)
    assert positions == (7, 49, 238, 1120, 4263, 16422, 54859)
    assert won == (0, 0, 0, 0, 0, 0, 728)


@pytest.mark.parametrize("moves", ["1223343447", "7665545441"])
def test_connect4_diagonals_win(moves):
    game = make_game("connect4")
    game.set_position(moves)
    assert game.play("4")[::2] == (1, True)


def test_fast_playouts_match_the_general_ones():
    rng, game = np.random.default_rng(0), make_game("tictactoe")
    exact = 0.5849 - 0.2881  # The first player's wins less its losses, under random play.
    for play_out in (type(game).play_out, Coins.play_out):
        assert np.mean([play_out(game.copy(), rng) for _ in range(4000)]) == pytest.approx(
            exact, abs=0.05
        )


def test_an_illegal_move_names_the_legal_ones():
    game = make_game("connect4")
    game.set_position("444444")
    with pytest.raises(IllegalMoveError, match="'4': choose from 1 2 3 5 6 7"):
        game.play("4")


def test_a_time_limit_truncates_and_a_fall_terminates():
    for name, ending in [("MountainCar-v0", (False, True)), ("CartPole-v1", (True, False))]:
        game = make_game(name)
        while not game.is_over:
            step = game.step(0)
        assert (step.terminated, step.truncated) == ending


def test_gymnasium_actions_keep_their_own_numbers(monkeypatch):
    class Offset(gymnasium.Env):
        action_space = gymnasium.spaces.Discrete(3, start=-1)
        observation_space = gymnasium.spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 1, action, False, False, {}

    spec = gymnasium.envs.registration.EnvSpec("Offset-v0", Offset)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    game = make_game(spec.id)
    assert game.legal_moves() == ["-1", "0", "1"]
    assert game.play("-1").reward == -1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("conect4", "did you mean 'connect4'"),
        ("cartpole-v1", "did you mean 'CartPole-v1'"),
        ("this:Zen-v0", "only if you name it"),  # Gymnasium would import the module.
    ],
)
def test_unusable_games_are_refused(name, message):
    with pytest.raises(MuZeroError, match=message):
        make_game(name)
