"""The Universal Chess Interface."""

import time

from ...envs.diagram_game import DiagramGame
from ..clock import Clock
from ..results import Line, SearchResult
from .go_command import GoCommand
from .options import Option
from .universal import UniversalSession


class UciSession(UniversalSession):
    protocol = "uci"
    plays = shipped = "chess"
    diagram_word = "fen"
    no_move = "(none)"

    def _declare(self, option: Option, details: str) -> str:
        return f"option name {option.name} type {details}"

    def _clock(self, command: GoCommand, player: int) -> Clock | None:
        """With no clock for the mover, the opponent's is the best guess."""
        for side in "bw" if player else "wb":
            if f"{side}time" in command.numbers:
                moves_to_go = max(0, command.numbers.get("movestogo", 0))
                return Clock(
                    command.seconds(f"{side}time"), command.seconds(f"{side}inc"), moves_to_go
                )
        return None

    def _mate_distance(self, plies: int) -> int:
        return (plies + 1) // 2

    def _score(self, line: Line) -> str:
        if not self.options["UCI_ShowWDL"]:
            return super()._score(line)
        # The network gives one value, so whatever that leaves undecided shows as a draw.
        lead = round(1000 * line.value)
        return f"{super()._score(line)} wdl {max(lead, 0)} {1000 - abs(lead)} {max(-lead, 0)}"

    def _go_mate(self, command: GoCommand) -> None:
        """Only the rules can prove a mate. The search gives up in time if it finds none."""
        command.numbers.setdefault(
            "depth", 10 + 3 * max(1, min(command.numbers.get("mate", 1), 10))
        )
        self._launch(command, "rules", time.monotonic())

    def _answer(self, game: DiagramGame | None, result: SearchResult | None) -> None:
        if game and game.ending:
            self.send(f"info depth 0 score {'mate' if game.ending.result else 'cp'} 0")
        super()._answer(game, result)
