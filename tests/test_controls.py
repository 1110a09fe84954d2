"""Box and MultiDiscrete actions, from the environment to the engine."""

import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from learning import learn

from muzero.envs import IllegalMoveError, MuZeroError
from muzero.envs.checker import check_game
from muzero.envs.user_game import make_user_game
from muzero.inference import Engine
from muzero.inference.resident_model import ResidentModel
from muzero.training.config import Config
from muzero.training.learner import Learner
from muzero.training.settings import load_config

BOX = spaces.Box(np.float64([-0.1, 100]), np.float64([0.3, 300]), dtype=np.float64)
DIALS = spaces.MultiDiscrete([3, 5], start=[-1, 10])


class Aim(gymnasium.Env):
    """One shot at one of two goals. It insists on actions that are in its space."""

    observation_space = spaces.Discrete(2)

    def __init__(self, space, goals=(0, 0), scale=1, mask=None):
        self.action_space, self.goals, self.scale = space, goals, scale
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.which = self.np_random.integers(2)
        return self.which, self.info

    def step(self, action):
        assert self.action_space.contains(action), action
        miss = np.abs((action - np.array(self.goals[self.which])) / self.scale).sum()
        return self.which, -miss, True, False, self.info


def aim(*arguments, **options):
    return make_user_game("aim", lambda: Aim(*arguments, **options))


@pytest.mark.parametrize(
    "space",
    [
        BOX,
        DIALS,
        spaces.MultiBinary((2, 2)),
        spaces.Box(-3, 3, (2,), np.int16),
        spaces.Box(-1, 1, ()),
        spaces.Box(np.float32([[0, 5]]), np.float32([[1, 5]])),
    ],
    ids=str,
)
def test_every_action_reaches_the_environment_in_its_own_space(space):
    game, rng = aim(space), np.random.default_rng(0)
    controls = game.spec.controls
    extremes = controls.actions_at(np.array([0 * controls.levels, controls.levels - 1]))
    for action in [*extremes, *(game.random_action(rng) for _ in range(20))]:
        game.reset(0)
        assert game.copy().play(game.move_name(action))[0] == pytest.approx(game.step(action)[0])
    game.reset(0)
    for illegal in (extremes[1] + 1, extremes[0] * np.nan, [0] * 9):
        with pytest.raises(IllegalMoveError):
            game.step(illegal)
    with pytest.raises(IllegalMoveError, match="not in"):
        game.play("left")


@pytest.mark.parametrize(
    ("space", "message"),
    [(spaces.Box(-np.inf, 1, (2,)), "bounds"), (spaces.Tuple([BOX, DIALS]), "must be Discrete")],
)
def test_other_spaces_are_refused(space, message):
    with pytest.raises(MuZeroError, match=message):
        aim(space)


def test_a_mask_rules_out_levels():
    game = aim(DIALS, mask=[0, 1, 0, 1, 0, 0, 0, 1])
    rng = np.random.default_rng(0)
    assert {game.move_name(game.random_action(rng)) for _ in range(30)} == {"0,10", "0,14"}
    with pytest.raises(IllegalMoveError):
        game.play("1,10")
    with pytest.raises(MuZeroError, match="allows nothing"):
        check_game(lambda: aim(DIALS, mask=[0, 0, 0, 1, 1, 1, 1, 1]))


def test_a_continuous_id_is_sampled_with_no_setting():
    assert load_config("MountainCarContinuous-v0").samples > 0


@pytest.mark.parametrize(
    ("space", "goals", "scale"),
    [(BOX, [(0.02, 300), (0.2, 130)], (0.4, 200)), (DIALS, [(1, 11), (-1, 13)], 4)],
    ids=["box", "dials"],
)
def test_the_engine_learns_to_aim_in_the_environments_units(space, goals, scale):
    engine = learn(lambda: aim(space, goals, scale), 300, samples=16, simulations=16, value_limit=2)
    plan = engine.plan(np.eye(2))
    np.testing.assert_allclose((plan.action - goals) / scale, 0, atol=0.08)
    np.testing.assert_array_equal(engine.plan(np.eye(2)[1:]).action, plan.action[1:])
    assert plan.action.dtype.kind == space.dtype.kind

    game = aim(space, goals, scale)
    result = engine.search(game, 100)
    assert result.pv[0] == result.move == next(iter(result.policy))
    assert game.step(result.action).reward > -0.15
    with pytest.raises(MuZeroError, match="1 to 256 samples"):
        engine.plan(np.eye(2), samples=0)


def test_a_tower_takes_controls_on_the_gpus_model_too(monkeypatch):
    env = Aim(BOX)
    env.observation_space, env.reset = spaces.Box(0, 1, (3, 3, 1)), lambda seed: (0, {})
    game, config = (
        make_user_game("aim", lambda: env),
        Config(game="", network="tower", width=4, samples=4),
    )
    learner, rng = Learner(game, config, tf.distribute.get_strategy()), np.random.default_rng(0)
    for weight in learner.networks.variables().values():
        weight.assign_add(rng.normal(0, 0.1, weight.shape).astype("f"))
    stored, observations = learner.exporter().snapshot(check=True), rng.random((3, 3, 3, 1))
    expected, model = Engine(stored).plan(observations), ResidentModel(stored, "cpu", half=False)
    monkeypatch.setattr("muzero.inference.engine.open_network", lambda *_: (model, "cpu"))
    np.testing.assert_allclose(Engine(stored).plan(observations).value, expected.value, rtol=1e-3)
