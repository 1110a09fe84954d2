"""How well a model foresees recorded play that it has not learned from."""

import numpy as np

from ..envs import Game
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
            best = rows.policy_action[taught, rows.policy[taught].argmax(axis=1)]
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
            hits += int((logits.argmax(axis=1) == best).sum())
            errors += np.abs(value - target)[~np.isnan(target)].tolist()
        value_error = {"value_error": float(np.mean(errors))} if errors else {}
        return {"accuracy": hits / self.positions, **value_error}


def held_out_of(config: Config) -> HeldOut | None:
    """None if `config.data` has nothing to spare."""
    game = config.new_game()
    held_out = HeldOut(open_recordings(game, config), game, config.held_out)
    return held_out if held_out.positions else None
