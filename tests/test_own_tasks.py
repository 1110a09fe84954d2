"""The user's own environment or game: observations, masks, the checker, and the examples."""

import json
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from processes import MUZERO
from toy_games import Coins

from muzero.envs import Continuation, GameSpec, IllegalMoveError, MuZeroError, make_game
from muzero.envs.checker import check_game
from muzero.envs.observations import Encoder
from muzero.envs.user_game import find_factory, make_user_game
from muzero.inference import Engine
from muzero.training.settings import load_config

EXAMPLES = Path(__file__).parents[1] / "examples"
Maze = find_factory(f"{EXAMPLES}/own_environment.py:Maze")
IMAGE = spaces.Box(0, 255, (30, 40, 3), np.uint8)


@pytest.mark.parametrize(
    ("space", "shape", "dtype"),
    [
        (spaces.Box(-1, 1, (5,)), (5,), "float32"),
        (spaces.Box(0, 9000, (), np.int64), (1,), "float32"),
        (spaces.Discrete(4, start=-1), (4,), "float32"),
        (IMAGE, (30, 40, 3), "uint8"),
        (spaces.Box(0, 255, (3, 30, 40), np.uint8), (30, 40, 3), "uint8"),
        (spaces.Box(0, 255, (30, 40), np.uint8), (30, 40, 1), "uint8"),
        (spaces.Dict(observation=IMAGE, action_mask=spaces.MultiBinary(2)), (30, 40, 3), "uint8"),
        (spaces.Dict(eyes=IMAGE, speed=spaces.Box(0, 99, (2,))), (30, 40, 5), "float32"),
        (spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(-500, 500, (2, 2))), (7,), "float32"),
    ],
)
def test_observations_come_out_in_their_shape_and_of_modest_size(space, shape, dtype):
    space.seed(0)
    encoder = Encoder(space, "task")
    encoded = [encoder.encode(space.sample()) for _ in range(20)]
    assert (encoder.shape, encoder.dtype) == (shape, dtype) == (encoded[0].shape, encoded[0].dtype)
    assert 0.5 < np.abs(np.multiply(encoded, encoder.scale)).max() <= 4


def test_an_image_with_its_planes_first_is_turned_not_reshaped():
    image = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    encoder = Encoder(spaces.Box(0, 255, (3, 30, 40), np.uint8), "task")
    np.testing.assert_array_equal(encoder.encode(image.transpose(2, 0, 1)), image)


class Doors(gymnasium.Env):
    """The door that was last opened is locked."""

    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.step(0)[::4]

    def step(self, action):
        self.mask = np.arange(3) != action
        return action, 0.0, False, False, self.info()

    def info(self):
        return {}


class DoorsWithInfo(Doors):
    def info(self):
        return {"action_mask": self.mask.astype(np.int8)}


class DoorsWithMethod(Doors):
    def action_masks(self):
        return self.mask.tolist()


@pytest.mark.parametrize("kind", [DoorsWithInfo, DoorsWithMethod])
def test_a_mask_is_found_and_obeyed(kind):
    game = make_user_game("doors", lambda: gymnasium.wrappers.TimeLimit(kind(), 5))
    game.step(1)
    assert list(game.legal_actions()) == [0, 2]
    with pytest.raises(IllegalMoveError):
        game.step(1)


def test_an_episode_with_no_limit_of_its_own_is_cut_off():
    game = make_user_game("doors", Doors)
    assert [game.step(0).truncated for _ in range(10_000)].index(True) == 9999


def broken_maze(change):
    class Broken(Maze):
        def step(self, action):
            return change(list(super().step(action)))

    return Broken


def broken_coins(**members):
    return type("Broken", (Coins,), members)


SHARED = Coins()


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (broken_maze(lambda r: r[:4]), "step must return"),
        (broken_maze(lambda r: [r[0], np.nan, *r[2:]]), "at move 1.*reward is nan"),
        (broken_maze(lambda r: [{**r[0], "goal": [9, 9]}, *r[1:]]), "does not fit its space"),
        (
            broken_maze(lambda r: [{**r[0], "action_mask": [1]}, *r[1:]]),
            r"shape \(1,\), not \(4,\)",
        ),
        (broken_maze(lambda r: [{**r[0], "action_mask": [0] * 4}, 0, 0, 0, {}]), "allows nothing"),
        (broken_maze(lambda r: 1 / 0), r"ZeroDivisionError.*test_own_tasks.py, line \d+"),
        (lambda: 3, "gave a int, not"),
        (lambda: SHARED, "each call of the factory"),
        (broken_coins(spec=GameSpec("", 2, 2, (8,))), "needs irregular_turns"),
        (broken_coins(spec=GameSpec("", 2, 2, (9,))), r"shape \(8,\), not \(9,\)"),
        (broken_coins(to_play=0), "continuation should be SAME_PLAYER"),
        (broken_coins(is_over=False), "is_over is False"),
        (broken_coins(legal_actions=lambda self: [1, 0]), "not ascending"),
        (broken_coins(copy=lambda self: self), "changed the original"),
    ],
)
def test_the_checker_says_what_is_wrong(factory, message):
    with pytest.raises(MuZeroError, match=message):
        check_game(lambda: make_user_game("mine", factory))


@pytest.mark.parametrize(
    "name",
    [
        "Taxi-v4" if "Taxi-v4" in gymnasium.registry else "Taxi-v3",
        "LunarLander-v3",
        "go5",
        *(f"openspiel:{game}" for game in ("dots_and_boxes", "pig(winscore=9)", "catch", "chess")),
    ],
)
def test_sound_games_pass_the_check(name):
    assert check_game(lambda: make_game(name)).observation_changes


def test_openspiel_agrees_with_our_own_tictactoe():
    rng = np.random.default_rng(0)
    ours, theirs = make_game("tictactoe"), make_game("openspiel:tic_tac_toe")
    assert (theirs.spec.outcome_only, theirs.spec.irregular_turns) == (True, False)
    for _ in range(50):
        ours.reset(), theirs.reset()
        while not ours.is_over:
            assert (list(ours.legal_actions()), ours.to_play) == (
                theirs.legal_actions(),
                theirs.to_play,
            )
            action = ours.random_action(rng)
            assert ours.step(action) == theirs.step(action)


def test_an_openspiel_game_with_extra_turns_says_so():
    game, rng = make_game("openspiel:dots_and_boxes"), np.random.default_rng(0)
    assert game.spec.irregular_turns
    steps = [game.step(game.random_action(rng)) for _ in range(12)]
    assert Continuation.SAME_PLAYER in [step.continuation for step in steps]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openspiel:breakthru", "did you mean 'breakthrough'"),
        ("openspiel:breakthrough(rowz=6)", "cannot make"),
        ("openspiel:kuhn_poker", "perfect information"),
        ("openspiel:matrix_rps", "take turns"),
        ("openspiel:efg_game(filename=x)", "reads a file"),
        ("no_such_module:make", "cannot import"),
        ("json:nothing", "has no function"),
    ],
)
def test_a_game_that_cannot_be_had_is_explained(name, message):
    with pytest.raises(MuZeroError, match=message):
        load_config(name)


def run(folder, *arguments):
    command = [*MUZERO, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def train(folder, source, *settings):
    result = run(folder, "train", source, "--out", folder / "run", "--set", "width=32", *settings)
    assert (result.returncode, result.stderr) == (0, "")
    return folder / "run"


def test_the_environment_example_is_learned_and_its_code_is_never_imported_unasked(tmp_path):
    code = (EXAMPLES / "own_environment.py").read_text()
    (tmp_path / "mine.py").write_text(f"{code}\nopen('imported', 'w').close()")
    model = train(tmp_path, "mine:Maze", "updates=2000")
    (tmp_path / "imported").unlink()
    for command in (["eval", model], ["play", model], ["export", model, "out"]):
        refused = run(tmp_path, *command)
        assert (refused.returncode, "give it to --game" in refused.stderr) == (1, True)
    assert Engine.load(model).plan(np.ones((1, 16))).action.shape == (1,)
    assert not (tmp_path / "imported").exists()
    result = run(tmp_path, "eval", model, "--game", "mine:Maze", "--json")
    assert json.loads(result.stdout)["mean_return"] > -4  # The best is -2.7, and random play -17.


def test_the_game_example_is_learned(tmp_path):
    """The random moves teach it the positions that good play never reaches."""
    model = train(tmp_path, f"{EXAMPLES}/own_game.py:Nim", "updates=1200", "random_moves=0.25")
    winning = [left for left in range(1, 11) if left % 4]
    mask = np.arange(3) < np.c_[winning]
    taken = Engine.load(model).plan(np.eye(11)[winning], mask).action + 1
    assert taken.tolist() == [left % 4 for left in winning]


def test_the_openspiel_example_trains_and_plays(tmp_path):
    model = train(
        tmp_path, EXAMPLES / "breakthrough.toml", "updates=16", "eval_games=2", "optimizer=sgd"
    )
    assert "wins." in run(tmp_path, "play", model, "--opponent", "uct:5").stdout


def test_a_faulty_environment_stops_the_run_before_it_starts(muzero, tmp_path):
    (tmp_path / "rich_maze.py").write_text(
        (EXAMPLES / "own_environment.py").read_text().replace("-1.0", "-5000.0")
    )
    status, _, error = muzero("train", f"{tmp_path}/rich_maze.py:Maze", "--out", tmp_path / "run")
    assert (status, "beyond value_limit" in error) == (1, True)
    assert not (tmp_path / "run").exists()
