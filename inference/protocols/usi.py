"""The Universal Shogi Interface."""

from ...envs.diagram_game import DiagramGame
from ..clock import Clock
from ..results import SearchResult
from .go_command import GoCommand
from .options import Option
from .universal import UniversalSession


class UsiSession(UniversalSession):
    protocol = "usi"
    plays = "shogi"
    diagram_word = "sfen"
    no_move = "resign"

    def _declare(self, option: Option, details: str) -> str:
        prefix = "USI_" if option.name in ("Hash", "Ponder") else ""
        return f"option name {prefix}{option.name.replace(' ', '')} type {details}"

    def _clock(self, command: GoCommand, player: int) -> Clock | None:
        side = "bw"[player]
        if not command.numbers.keys() & {f"{side}time", f"{side}inc", "byoyomi"}:
            return None
        # Unlike a UCI one, a USI client leaves this move's increment out of the time.
        increment = command.seconds(f"{side}inc")
        main = command.seconds(f"{side}time") + increment
        return Clock(main, increment, period=command.seconds("byoyomi"))

    def _mate_distance(self, plies: int) -> int:
        return plies

    def _go_mate(self, command: GoCommand) -> None:
        """A tsume solver may only give check, and this search cannot be told so."""
        self.send("checkmate notimplemented")

    def _can_claim(self, game: DiagramGame) -> bool:
        return game.position.can_declare

    def _answer(self, game: DiagramGame | None, result: SearchResult | None) -> None:
        if game and self._can_claim(game):
            self.send("bestmove win")
        else:
            super()._answer(game, result)
