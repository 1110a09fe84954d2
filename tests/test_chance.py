"""Stochastic MuZero's learned model."""

import numpy as np
import pytest
from learning import learn

from muzero.envs import Continuation, Game, GameSpec, MuZeroError, Step
from muzero.training.settings import load_config

SAFE, RISKY, ODDS = 0, 1, 0.3


class Wager(Game):
    """The safe action pays 1. The risky one leads, by `ODDS`, to where any action pays 6, and
    otherwise to where none pays."""

    spec = GameSpec("wager", 1, 2, (4,))

    def __init__(self):
        self.reset()

    def reset(self, seed=None):
        self.place, self.rng = 0, np.random.default_rng(seed)

    def observe(self):
        return np.eye(4, dtype=np.float32)[self.place]

    def legal_actions(self):
        return range(0 if self.is_over else 2)

    def step(self, action):
        if self.place == 0 and action == RISKY:
            self.place = 1 if self.rng.random() < ODDS else 2
            return Step(0, Continuation.SAME_PLAYER)
        reward, self.place = [1, 6, 0][self.place], 3
        return Step(reward, Continuation.SAME_PLAYER, terminated=True)

    @property
    def is_over(self):
        return self.place == 3


def test_the_learned_chances_approach_the_true_ones():
    engine = learn(Wager, 500, chance_codes=4, discount=1, value_limit=8, random_moves=0.3)
    step = engine.model.transition(4)

    def outcomes(action):
        step.state[:], step.action[:] = engine.model.root(Wager().observe()[None]).state, action
        step.run(4)
        chances = np.exp(step.logits[0, 2:]) / np.exp(step.logits[0, 2:]).sum()
        step.state[:], step.action[:] = step.next_state, 2 + np.arange(4)
        step.run(4)
        return chances, step.reward + step.value

    chances, worth = outcomes(RISKY)
    assert chances[worth > 5].sum() == pytest.approx(ODDS, abs=0.05)
    assert chances[worth < 0.5].sum() == pytest.approx(1 - ODDS, abs=0.05)
    chances, worth = outcomes(SAFE)
    assert chances[abs(worth - 1) < 0.2].sum() > 0.97

    plan = engine.plan([Wager().observe()], simulations=400, root_policy="gumbel")
    np.testing.assert_allclose(plan.q[0], [1, 6 * ODDS], atol=0.3)
    assert engine.search(Wager()).pv == [str(RISKY)]


def test_games_with_dice_get_chance_codes_with_no_setting():
    assert load_config("openspiel:pig").chance_codes == 7
    assert load_config("openspiel:tic_tac_toe").chance_codes == 0
    with pytest.raises(MuZeroError, match="neither samples"):
        load_config("2048", samples=4)
