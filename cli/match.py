"""`muzero match`"""

import click
import numpy as np

from ..envs import MuZeroError
from ..inference.arena import OPENING_MOVES, play_match
from ..inference.players import ModelPlayer, make_player
from .options import (
    GAME_COUNT,
    echo_json,
    game_progress,
    json_option,
    seed_option,
    simulations_option,
    tally,
)


@click.command("match")
@click.argument("first")
@click.argument("second")
@click.option("--games", type=GAME_COUNT, default=100, metavar="N", help="Games to play.")
@click.option("--game", metavar="NAME", help="Needed only if neither player is a model.")
@simulations_option
@click.option(
    "--opening-moves",
    type=click.IntRange(0, 1000),
    default=OPENING_MOVES,
    metavar="N",
    help="Random moves that start each pair of games.",
)
@seed_option
@json_option
def command(
    first: str,
    second: str,
    games: int,
    game: str | None,
    simulations: int | None,
    opening_moves: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Play FIRST against SECOND, swapping colours after each game, and rate FIRST.

    A player is MODEL, MODEL:SIMULATIONS, random, uct, or uct:PLAYOUTS.
    """
    one, other = make_player(first, simulations), make_player(second, simulations)
    models = [player.engine.info for player in (one, other) if isinstance(player, ModelPlayer)]
    if not (game or models):
        raise MuZeroError("neither player is a model, so name the game: --game connect4")
    game = game or models[0].game.name
    with game_progress(games) as progress:
        rng = np.random.default_rng(seed)
        result = play_match(game, one, other, games, rng, opening_moves, progress)
    low, high = result.elo_interval
    if as_json:
        players = {"game": game, "first": first, "second": second, "games": games}
        rating = {"score": result.score, "elo": result.elo, "elo_low": low, "elo_high": high}
        echo_json({**players, **result._asdict(), **rating})
    else:
        click.echo(f"{first} against {second} at {game}: {tally(result)}")
        click.echo(
            f"score {result.score:.1%}, Elo {result.elo:+.0f} (95%: {low:+.0f} to {high:+.0f})"
        )
