import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from toy_games import Coins, Pixels

from muzero.envs import MuZeroError, make_game
from muzero.export.parity import check_parity
from muzero.inference import Engine
from muzero.training.config import Config
from muzero.training.learner import Learner
from muzero.training.targets import blank_batch

CASES = {
    "mlp": (make_game("CartPole-v1"), {}),
    "tower": (
        make_game("connect4"),
        {"network": "tower", "squash_values": False, "value_limit": 1},
    ),
    "chess": (make_game("chess", 2), {"network": "tower"}),
    "shogi": (make_game("shogi"), {"network": "tower"}),
    "go": (make_game("go5"), {"network": "tower"}),
    "extra turns": (Coins(), {"discount": 0.9}),
    "pixels": (Pixels(), {"network": "tower"}),
    "strided stem": (Pixels(size=(30, 21)), {"stem": "strided"}),
    "residual stem": (
        Pixels(size=(32, 32)),
        {"stem": "residual", "stem_blocks": 1, "network": "tower"},
    ),
}


def shake(learner, seed):
    """Gives every weight a random value: fresh heads are all zero, and would agree trivially."""
    rng = np.random.default_rng(seed)
    for weight in learner.networks.variables().values():
        fan_in = np.prod(weight.shape[:-1]) if weight.shape.rank > 1 else 50
        weight.assign(rng.normal(0, (2 / fan_in) ** 0.5, weight.shape).astype(np.float32))


@pytest.fixture(scope="module", params=CASES)
def exported(request, tmp_path_factory):
    game, settings = CASES[request.param]
    learner = Learner(game, Config(game="", width=12, **settings), tf.distribute.get_strategy())
    exporter, directory = learner.exporter(), tmp_path_factory.mktemp("model")
    shake(learner, 0)  # After the conversion, as in training.
    exporter.write(directory)
    return learner, exporter, directory


@pytest.mark.parametrize("rows", [1, 2, 33])
def test_plain_onnxruntime_agrees_with_keras_over_chained_steps(exported, rows):
    learner, _, directory = exported
    networks, rng = learner.networks, np.random.default_rng(rows)
    spec, decode = networks.spec, networks.support.decode
    h, g, f = (
        onnxruntime.InferenceSession(directory / f"{name}.onnx", None, ["CPUExecutionProvider"]).run
        for name in ("representation", "dynamics", "prediction")
    )
    observation = rng.random((rows, *spec.observation_shape), np.float32) / np.float32(
        spec.observation_scale
    )
    (ours,), theirs = (
        h(["state"], {"observation": observation}),
        networks.representation(observation),
    )
    for _ in range(6):
        logits, value, *_ = networks.prediction(theirs)
        action = rng.integers(spec.actions, size=rows, dtype=np.int32)
        found = f(["policy_logits", "value"], {"state": ours})
        ours, *scalars = g(None, {"state": ours, "action": action})
        after = networks.step(theirs, tf.constant(action), None)
        theirs, reward, turn = (
            after["state"],
            after["reward"],
            [after[k] for k in after if k == "continuation"],
        )
        discount = [0.9 * tf.nn.softmax(logits).numpy() @ [-1, 0, 1] for logits in turn]
        expected = [theirs, logits, decode(value), decode(reward), *discount]
        for a, b in zip([np.moveaxis(ours, 1, -1), *found, *scalars], expected, strict=True):
            assert a.shape == b.shape
            assert np.abs(b).max() > 1e-4
            np.testing.assert_allclose(a, b, rtol=2e-3, atol=2e-3)


def test_the_engine_searches_it(exported):
    engine = Engine.load(exported[2])
    plan = engine.plan(np.ones((3, *engine.info.game.observation_shape)), simulations=9)
    assert plan.visits.sum(axis=1).tolist() == [9, 9, 9]


def test_the_graphs_are_valid_onnx(exported):
    paths = sorted(exported[2].iterdir())
    assert [p.name for p in paths] == [
        "dynamics.onnx",
        "model.json",
        "prediction.onnx",
        "representation.onnx",
    ]
    for path in exported[2].glob("*.onnx"):
        onnx.checker.check_model(path, full_check=True)


def test_the_parity_check_notices_stale_weights(exported):
    learner, exporter, _ = exported
    stale = exporter.snapshot()
    shake(learner, 1)
    exporter.snapshot()
    with pytest.raises(MuZeroError, match="differs from Keras"):
        check_parity(stale, exporter._run_keras)
    shake(learner, 0)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("2048", {"network": "tower", "chance_codes": 3}), ("Pendulum-v1", {"samples": 3})],
)
def test_codes_and_controls_train_and_export(name, settings):
    game, config = (
        make_game(name),
        Config(game="", width=4, batch_size=2, unroll_steps=1, **settings),
    )
    learner = Learner(game, config, tf.distribute.get_strategy(), xla=False)
    shake(learner, 0)
    learner.update(blank_batch(game, config, 2), [0.01], 0)
    engine = Engine(learner.exporter().snapshot(check=True))
    assert np.isfinite(game.step(engine.search(game, 20).action).reward)
