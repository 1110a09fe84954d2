"""Defaults that depend on the kind of game. A preset, a file and `--set` all beat them."""

import math
from typing import Any

from ..envs import Game
from .trajectories import policy_slots

IMAGE_SIDE = 24  # From this size on, planes are a picture rather than a board.
REPLAY_STEPS = 200_000
MAX_DEFAULT_CODES = 32
MAX_REPLAY_BYTES = 1_000_000_000


def defaults_for(game: Game) -> dict[str, Any]:
    spec, shape = game.spec, game.spec.observation_shape
    row = math.prod(shape) * (1 if spec.observation_dtype == "uint8" else 4)
    row += 4 * policy_slots(spec) + spec.blank_actions().nbytes
    settings: dict[str, Any] = {"replay_bytes": min(REPLAY_STEPS * (row + 20), MAX_REPLAY_BYTES)}
    if len(shape) == 3 and min(shape[:2]) >= IMAGE_SIDE:
        settings |= {"stem": "strided", "width": 128, "batch_size": 128, "replay_ratio": 4}
        settings |= {"learning_rate": 0.002}
    if spec.players == 2:
        settings |= {"width": 128, "games": 64, "random_moves": 0.05, "replay_ratio": 2}
        settings |= {"discount": 1.0, "td_lambda": 0.8, "value_weight": 1.0}
        settings |= {"eval_opponent": "random", "eval_games": 64}
    if spec.outcome_only:
        settings |= {"bins": 11, "value_limit": 1, "squash_values": False}
    if spec.controls:
        settings |= {"samples": 16, "simulations": 16, "play_root_policy": "gumbel"}
        settings |= {"width": 128, "games": 16, "discount": 0.99, "td_steps": 5}
        settings |= {"replay_ratio": 24, "reanalyze": 0.25, "learning_rate": 0.003}
    if game.chance_outcomes:  # One more for the moves after which no die is cast.
        settings |= {"chance_codes": min(game.chance_outcomes + 1, MAX_DEFAULT_CODES)}
    return settings
