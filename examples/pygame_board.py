"""Click to play Connect Four or tic-tac-toe: python examples/pygame_board.py MODEL

The engine thinks on its own thread, so the window goes on drawing. Needs `pip install pygame-ce`.
"""

import sys

import pygame

from muzero.inference import BackgroundSearch, Engine

CELL = 90
COLOURS = ["firebrick2", "gold", "gray12"]  # The first player, the second, and an empty cell.


class Board:
    def __init__(self, engine: Engine, seconds: float = 1.0) -> None:
        self.engine, self.seconds, self.game = engine, seconds, engine.new_game()
        self.rows, self.columns, _ = self.game.spec.observation_shape
        self.window = pygame.display.set_mode((self.columns * CELL, self.rows * CELL))
        self.search: BackgroundSearch | None = None

    def frame(self) -> bool:
        """Never waits for the engine. Returns whether the window is still open."""
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                if self.search:
                    self.search.stop()
                    self.search.wait()
                return False
            if event.type == pygame.MOUSEBUTTONDOWN and not self.search:
                self.click(*event.pos)
        if self.search and self.search.done:
            self.game.play(self.search.wait().move)
            self.search = None
        self.draw()
        return True

    def click(self, x: int, y: int) -> None:
        cell = y // CELL * self.columns + x // CELL
        action = cell % self.game.spec.actions  # In Connect Four, the column.
        if self.game.is_over:
            self.game.reset()
        elif action in self.game.legal_actions():
            self.game.step(action)
            if not self.game.is_over:
                self.search = self.engine.start(self.game, seconds=self.seconds)

    def draw(self) -> None:
        self.window.fill("royalblue4")
        for row, planes in enumerate(self.game.observe().argmax(axis=-1)):
            for column, plane in enumerate(planes):  # The mover's, the opponent's, or empty.
                colour = COLOURS[plane if plane == 2 else plane ^ self.game.to_play]
                centre = (column + 0.5) * CELL, (row + 0.5) * CELL
                pygame.draw.circle(self.window, colour, centre, 0.4 * CELL)
        if self.search and (so_far := self.search.latest):
            pygame.display.set_caption(f"Thinking: {so_far.move}, value {so_far.value:+.2f}")
        elif not self.search:
            pygame.display.set_caption("Click for a new game" if self.game.is_over else "Your move")
        pygame.display.flip()


if __name__ == "__main__":
    pygame.display.init()
    board, clock = Board(Engine.load(sys.argv[1])), pygame.time.Clock()
    while board.frame():
        clock.tick(60)
