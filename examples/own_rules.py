"""A front end with its own rules for tic-tac-toe: python examples/own_rules.py MODEL"""

import sys

import numpy as np

from muzero.inference import Engine


def has_line(stones: np.ndarray) -> bool:
    lines = [*stones, *stones.T, stones.diagonal(), np.fliplr(stones).diagonal()]
    return any(line.all() for line in lines)


engine = Engine.load(sys.argv[1])
board, mover = np.full((3, 3), "."), "X"
while True:
    mine, empty = board == mover, board == "."
    observation = np.stack([mine, ~mine & ~empty, empty], axis=-1)
    plan = engine.plan([observation], [empty.ravel()], simulations=50)
    board.flat[plan.action[0]] = mover
    print(*map(" ".join, board), "", sep="\n")
    if has_line(board == mover) or "." not in board:
        break
    mover = "O" if mover == "X" else "X"
print("Game over.")
