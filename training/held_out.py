"""How well a model foresees recorded play that it has not learned from."""

import numpy as np

from ..envs import Game, GameSpec
from ..inference import Engine
from .config import Config
from .recordings import Recordings, open_recordings
from .trajectories import Kind

MAX_POSITIONS = 8192
MAX_BYTES = 256 << 20
ROWS_AT_ONCE = 64


class HeldOut:
    """Always the same positions: those of the first held-out pieces."""

    def __init__(self, recordings: Recordings, game: Game, share: float) -> None:
        numbers = recordings.divide(share)[1]
        self._parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.positions = 0
        for number in numbers[np.argsort(recordings.keys[numbers], kind="stable")].tolist():
            rows = recordings.piece(number)
            observation, lead = rows.observation, 0
            if stack := game.frame_stack:
                observation, lead = stack.stack(observation[None], rows.action[None])[0], stack.lead
            taught = np.flatnonzero((rows.kind == Kind.STEP) & rows.policy.any(axis=1))
            policy = np.zeros((rows.rows, game.spec.actions), np.float32)
            np.add.at(policy, (taught[:, None], rows.policy_action[taught]), rows.policy[taught])
            best = _first_choices(policy[taught], game.spec)
            for first in range(0, len(taught), ROWS_AT_ONCE):
                at, moves = (x[first : first + ROWS_AT_ONCE] for x in (taught, best))
                self._parts.append((observation[at - lead], moves, rows.value[at]))
            self.positions += len(taught)
            if self.positions >= min(MAX_POSITIONS, MAX_BYTES // observation[0].nbytes):
                break

    def measure(self, engine: Engine) -> dict[str, float]:
        """The share of positions in which the raw policy's first choice, with no mask of legal
        moves, is the recorded one. And the mean distance from the value target, if there is any."""
        hits, errors = 0, []
        for observation, best, target in self._parts:
            logits, value = engine.model.evaluate(observation.astype(np.float32))
            hits += (_first_choices(logits, engine.info.game) == best).mean(axis=1).sum()
            errors += np.abs(value - target)[~np.isnan(target)].tolist()
        value_error = {"value_error": float(np.mean(errors))} if errors else {}
        return {"accuracy": float(hits) / self.positions, **value_error}


def _first_choices(scores: np.ndarray, spec: GameSpec) -> np.ndarray:
    """[rows, controls]. Plain actions are one control."""
    parts = np.split(scores, spec.controls.starts[1:] if spec.controls else [], axis=1)
    return np.stack([part.argmax(axis=1) for part in parts], axis=1)


def held_out_of(config: Config) -> HeldOut | None:
    """None if `config.data` has nothing to spare."""
    game = config.new_game()
    held_out = HeldOut(open_recordings(game, config), game, config.held_out)
    return held_out if held_out.positions else None
