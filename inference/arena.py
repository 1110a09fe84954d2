"""Whole games between players: episodes of a one-player game, and matches."""

from collections.abc import Callable, Sequence

import numpy as np

from ..envs import Game, MuZeroError, make_game
from .players import Player
from .rating import MatchResult

GAMES_AT_ONCE = 128
OPENING_MOVES = 2

Progress = Callable[[int], object]  # Told how many more games have ended.


def play_episodes(
    name: str,
    player: Player,
    episodes: int,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> np.ndarray:
    """The undiscounted return of each of `episodes` fresh episodes."""
    games = [make_game(name) for _ in range(min(episodes, GAMES_AT_ONCE))]
    returns = []
    for first in range(0, episodes, GAMES_AT_ONCE):
        games = games[: episodes - first]
        for game in games:
            game.reset(int(rng.integers(2**31)))
        returns.append(_finish(games, [player], [0] * len(games), rng, progress))
    return np.concatenate(returns)


def play_match(
    name: str,
    first: Player,
    second: Player,
    games: int,
    rng: np.random.Generator,
    opening_moves: int = OPENING_MOVES,
    progress: Progress | None = None,
) -> MatchResult:
    """Plays each random opening twice, with the colours swapped. The result is `first`'s."""
    if make_game(name).spec.players != 2:
        raise MuZeroError(f"{name} is a one-player game: measure it with `muzero eval`")
    returns = []
    for start in range(0, games, GAMES_AT_ONCE):
        boards: list[Game] = []
        for index in range(start, min(start + GAMES_AT_ONCE, games)):
            if index % 2:
                boards.append(boards[-1].copy())
            else:
                boards.append(make_game(name))
                boards[-1].open_at_random(opening_moves, rng)
        seats = [index % 2 for index in range(len(boards))]
        returns.append(_finish(boards, [first, second], seats, rng, progress))
    outcomes = np.concatenate(returns)
    return MatchResult(*(int(won.sum()) for won in (outcomes > 0, outcomes == 0, outcomes < 0)))


def _finish(
    games: Sequence[Game],
    players: Sequence[Player],
    seats: Sequence[int],
    rng: np.random.Generator,
    progress: Progress | None,
) -> np.ndarray:
    """Plays every game out, `players[0]` taking side `seats[i]`. Returns that player's rewards."""
    returns = np.zeros(len(games))
    live = list(range(len(games)))
    while live:
        for side, player in enumerate(players):
            due = [i for i in live if not games[i].is_over and games[i].to_play ^ seats[i] == side]
            if due:
                actions = player.choose([games[i] for i in due], rng)
                for i, action in zip(due, actions, strict=True):
                    returns[i] += (-1) ** side * games[i].step(action).reward
        before, live = len(live), [i for i in live if not games[i].is_over]
        if progress:
            progress(before - len(live))
    return returns
