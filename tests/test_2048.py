import numpy as np
import pytest

from muzero.envs import MuZeroError, make_game


def tiles(game):
    return (1 << game.observe().argmax(-1)) & ~1


def at(board):
    game = make_game("2048")
    game.set_position(" ".join(map(str, np.ravel(board))))
    return game


@pytest.mark.parametrize(("move", "turns"), [("left", 0), ("down", 1), ("right", 2), ("up", 3)])
def test_tiles_merge_once_and_from_the_far_side(move, turns):
    before = [[2, 2, 2, 2], [4, 0, 4, 8], [8, 8, 8, 0], [0, 16, 32, 16]]
    after = np.rot90([[4, 4, 0, 0], [8, 8, 0, 0], [16, 8, 0, 0], [16, 32, 16, 0]], turns)
    game = at(np.rot90(before, turns))
    assert game.play(move).reward == 32
    new = tiles(game) != after
    assert (after[new].tolist(), tiles(game)[new].item() in (2, 4)) == ([0], True)


def test_a_new_tile_is_a_four_one_time_in_ten_on_any_free_cell():
    game, boards = make_game("2048"), []
    for seed in range(3000):
        game.reset(seed)
        boards.append(tiles(game))
    assert np.mean(np.equal(boards, 4)) * 8 == pytest.approx(0.1, abs=0.015)
    np.testing.assert_allclose(np.mean(np.greater(boards, 0), axis=0), 1 / 8, atol=0.025)


def test_random_play_scores_what_it_is_known_to():
    game, rng, scores = make_game("2048"), np.random.default_rng(0), []
    for seed in range(200):
        game.reset(seed)
        scores.append(game.play_out(rng))
    assert np.mean(scores) == pytest.approx(1090, rel=0.1)


def test_symmetries_commute_with_the_slides():
    game = at([[2, 4, 8, 0], [4, 8, 16, 0], [4, 2, 32, 0], [64, 4, 2, 0]])
    scores = {action: game.copy().step(action).reward for action in game.legal_actions()}
    assert len({tuple(symmetry.actions) for symmetry in game.symmetries()}) == 7
    for symmetry in game.symmetries():
        planes = game.observe().ravel()[symmetry.observation].reshape(16, -1)
        mirror = at((1 << planes.argmax(-1)) & ~1)
        found = {action: mirror.copy().step(action).reward for action in mirror.legal_actions()}
        assert found == {symmetry.actions[action]: score for action, score in scores.items()}


def test_a_bad_position_is_refused():
    with pytest.raises(MuZeroError, match="16 tiles"):
        at([3] * 16)
