"""`muzero play`"""

import sys
import time
from collections.abc import Callable, Sequence

import click
import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..envs import Game, IllegalMoveError, MuZeroError
from ..envs.game import Action
from ..inference import Engine
from ..inference.devices import Device
from ..inference.search import Planner
from .options import (
    check_takes_opponent,
    code_option,
    device_option,
    make_opponent,
    planner_option,
    seed_option,
    simulations_option,
)

Mover = Callable[[Game], tuple[Action, str]]  # Gives an action, and a remark on it.

SHOWN_LINE = 6  # Moves of the expected line.
STEP_SECONDS = {1: 0.02, 2: 0.4}  # Between moves when watching, by the number of players.


@click.command("play")
@click.argument("model")
@click.option("--second", is_flag=True, help="Let the model move first.")
@click.option("--watch", is_flag=True, help="Watch the model play itself.")
@click.option("--opponent", metavar="PLAYER", help="Watch it play random, uct:N or another model.")
@click.option("--position", metavar="TEXT", help="Start from a FEN or SFEN, or after these moves.")
@simulations_option
@planner_option
@device_option
@code_option
@seed_option
def command(
    model: str,
    second: bool,
    watch: bool,
    opponent: str | None,
    position: str | None,
    simulations: int | None,
    planner: Planner | None,
    device: Device,
    seed: int | None,
) -> None:
    """Play a game against MODEL in the terminal. In a one-player game, watch it play."""
    engine, rng = Engine.load(model, device=device), np.random.default_rng(seed)
    game = engine.new_game()
    game.reset(int(rng.integers(2**31)))
    game.set_position(position or "")
    if game.is_over:
        raise MuZeroError(f"the game is already over after {position!r}")

    def think(game: Game) -> tuple[Action, str]:
        result = engine.search(game, simulations, planner=planner)
        line = " ".join(result.pv[:SHOWN_LINE])
        return result.action, f" (value {result.value:+.2f}, expects {line})"

    rival: tuple[str, Mover]
    check_takes_opponent(game.spec, opponent)
    if game.spec.players == 1:
        _play([("MuZero", think)], game, watching=True)
        return
    if opponent:
        player = make_opponent(opponent, device)
        rival = opponent, lambda game: (player.choose([game], rng)[0], "")
    else:
        rival = ("Its twin", think) if watch else ("You", _ask)
    seats = [rival, ("MuZero", think)]
    _play(seats[::-1] if second != bool(game.to_play) else seats, game, watch or bool(opponent))


def _play(seats: Sequence[tuple[str, Mover]], game: Game, watching: bool) -> None:
    """Runs the game to its end. When watched on a terminal, it is redrawn in place."""
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    live = Live(console=console, auto_refresh=False)
    animated = watching and console.is_terminal
    total, moves = 0.0, 0  # The first player's return.
    try:
        if animated:
            live.start()
        else:
            console.print(f"{game}\n")
        while not game.is_over:
            side = game.to_play
            name, mover = seats[side]
            action, remark = mover(game)
            caption = f"{moves + 1}. {name}: {game.move_name(action)}{remark}"
            total += (-1) ** side * game.step(action).reward
            moves += 1
            if animated:
                live.update(Text(f"{caption}\n{game}\n"), refresh=True)
                time.sleep(STEP_SECONDS[len(seats)])
            else:
                console.print(f"{caption}\n{game}\n")
    finally:
        live.stop()
    if len(seats) == 1:
        console.print(f"Return {total:g} in {moves} steps.")
    else:
        winner = seats[total < 0][0]
        console.print(
            "A draw." if not total else "You win." if winner == "You" else f"{winner} wins."
        )


def _ask(game: Game) -> tuple[int, str]:
    while True:
        moves = game.legal_moves()
        choices = " ".join(moves) if len(moves) < 10 else f"such as {moves[len(moves) // 2]}"
        click.echo(f"Your move ({choices}, or quit): ", nl=False)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("q", "quit"):
            click.echo()
            raise click.exceptions.Exit
        try:
            return game.parse_move(line.strip()), ""
        except IllegalMoveError as error:
            if not sys.stdin.isatty():  # The rest of a script would answer the wrong positions.
                click.echo()
                raise
            click.echo(error)
