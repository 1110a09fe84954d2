"""A model plays one game against itself: python examples/self_play.py MODEL"""

import sys

from muzero.inference import Engine

engine = Engine.load(sys.argv[1])
game = engine.new_game()
while not game.is_over:
    result = engine.search(game, simulations=200)
    print(f"{result.move}  value {result.value:+.2f}  line {' '.join(result.pv)}")
    game.play(result.move)
print(game, "Game over.", sep="\n")
