"""Plays a freshly trained model, as either side, against every sequence of opponent moves."""

from collections.abc import Iterator
from pathlib import Path

from timed_run import arguments, run_seeds

from muzero.envs import Game
from muzero.inference import Engine

SIMULATIONS = 50


def losses(engine: Engine, game: Game, side: int) -> Iterator[bool]:
    """For each way that the game can end from here, whether the model loses."""
    models_turn = game.to_play == side
    actions = [engine.search(game, SIMULATIONS).action] if models_turn else game.legal_actions()
    for action in actions:
        after = game.copy()
        step = after.step(action)
        if step.terminated:
            yield step.reward > 0 and not models_turn
        else:
            yield from losses(engine, after, side)


def measure(run: Path) -> dict[str, float]:
    engine = Engine.load(run)
    lost = [end for side in (0, 1) for end in losses(engine, engine.new_game(), side)]
    return {"games": len(lost), "lost": sum(lost)}


if __name__ == "__main__":
    run_seeds("tictactoe", arguments(__doc__, minutes=3, seeds=5).parse_args(), measure)
