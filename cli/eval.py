"""`muzero eval`"""

from pathlib import Path

import click
import numpy as np

from ..envs import MuZeroError
from ..envs.atari_games import human_normalised
from ..inference import Engine
from ..inference.arena import play_episodes, play_match
from ..inference.devices import Device
from ..inference.players import ModelPlayer
from ..inference.search import Planner
from .options import (
    GAME_COUNT,
    check_takes_opponent,
    code_option,
    device_option,
    echo_json,
    game_progress,
    json_option,
    make_opponent,
    planner_option,
    seed_option,
    simulations_option,
    tally,
)
from .video import film


@click.command("eval")
@click.argument("model")
@click.option("--episodes", type=GAME_COUNT, default=100, metavar="N", help="Games to play.")
@simulations_option
@planner_option
@click.option("--opponent", metavar="PLAYER", help="In a two-player game.  [default: random]")
@click.option("--data", metavar="DIR", help="Play nothing: measure accuracy on its held-out games.")
@device_option
@code_option
@click.option(
    "--video", type=Path, metavar="FILE", help="Film the first episode: .mp4, .webm or .gif."
)
@seed_option
@json_option
def command(
    model: str,
    episodes: int,
    simulations: int | None,
    planner: Planner | None,
    opponent: str | None,
    data: str | None,
    device: Device,
    video: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Measure MODEL's mean return. In a two-player game a win is 1 and a loss -1."""
    engine = Engine.load(model, device=device)
    if data:
        _measure_accuracy(engine, data, as_json)
        return
    spec, rng = engine.info.game, np.random.default_rng(seed)
    simulations = engine.info.search.simulations if simulations is None else simulations
    player = ModelPlayer(engine, simulations, planner)
    fields = {"game": spec.name, "episodes": episodes, "simulations": simulations}
    check_takes_opponent(spec, opponent)
    filmed = [film(engine.new_game(), player, rng, video.expanduser())] if video else []
    with game_progress(episodes - len(filmed)) as progress:
        if spec.players == 1:
            others = play_episodes(engine.new_game, player, episodes - len(filmed), rng, progress)
            returns = np.append(filmed, others)
            detail = f"from {returns.min():g} to {returns.max():g}"
        else:
            opponent = opponent or "random"
            other = make_opponent(opponent, device)
            result = play_match(spec.name, player, other, episodes, rng, 0, progress)
            returns = np.repeat([1.0, 0.0, -1.0], result)
            detail = f"against {opponent}: {tally(result)}"
            fields.update(opponent=opponent, **result._asdict())
    if spec.atari:
        fields["human_normalised"] = share = human_normalised(spec.name, returns.mean())
        detail += f"; {share:.0%} human-normalised"
    if as_json:
        echo_json(
            {
                **fields,
                "mean_return": returns.mean(),
                "std_return": returns.std(),
                "min_return": returns.min(),
                "max_return": returns.max(),
            }
        )
    else:
        click.echo(f"{spec.name}: mean return {returns.mean():.2f} over {episodes} episodes")
        click.echo(f"{simulations} simulations a move, {detail}")


def _measure_accuracy(engine: Engine, data: str, as_json: bool) -> None:
    from ..training.held_out import held_out_of
    from ..training.initial_model import game_settings
    from ..training.settings import load_config

    spec = engine.info.game
    settings = {key: value for key, value in game_settings(spec).items() if key != "game"}
    if (config := load_config(data=data, **settings)).game != spec.name:
        raise MuZeroError(f"the model plays {spec.name}, but {data} is of {config.game}")
    if not (held_out := held_out_of(config)):
        raise MuZeroError(f"{data} has too few games to hold any out")
    figures = held_out.measure(engine)
    if as_json:
        echo_json({"game": engine.info.game.name, "positions": held_out.positions, **figures})
    else:
        click.echo(f"Foresees {figures['accuracy']:.1%} of {held_out.positions:,} held-out moves.")
