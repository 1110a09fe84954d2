"""Plain UCT on the real rules: UCB1 and random playouts. The baseline opponent."""

cimport cython
from libc.math cimport INFINITY, log, sqrt

cdef double EXPLORATION = sqrt(2)  # For outcomes in [-1, 1].


@cython.final
cdef class _Node:
    cdef object action
    cdef list children
    cdef list untried  # None until the second visit: most nodes never get one.
    cdef double total  # Of returns, for the player who took `action`.
    cdef int visits

    def __cinit__(self, action):
        self.action = action
        self.children = []

    cdef _Node select(self):
        cdef double bonus = EXPLORATION * sqrt(log(self.visits)), score, best_score = -INFINITY
        cdef _Node child, best = None
        for child in self.children:
            score = child.total / child.visits + bonus / sqrt(child.visits)
            if score > best_score:
                best, best_score = child, score
        return best


def uct_action(game, int playouts, rng):
    """The most visited action after `playouts`, in a game whose moves have no randomness."""
    if playouts < 1 or game.is_over:
        raise ValueError("UCT needs a playout and a game in progress")
    cdef _Node child, root = _Node(None)
    for _ in range(playouts):
        _simulate(root, game.copy(), rng)
    return max([(child.visits, child.total, child.action) for child in root.children])[2]


cdef _simulate(_Node root, game, rng):
    cdef _Node node = root
    cdef double gain = 0
    cdef list path = []
    while True:
        if node.untried is None:
            node.untried = list(game.legal_actions())
        if node.untried:
            action = node.untried.pop(int(rng.random() * len(node.untried)))
            node.children.append(_Node(action))
            node = node.children[len(node.children) - 1]
        else:
            node = node.select()
        reward, continuation, terminated, truncated = game.step(node.action)
        path.append((node, reward, continuation))
        if terminated or truncated:
            break
        if node.visits == 0:
            gain = game.play_out(rng)
            break
    for node, reward, continuation in reversed(path):
        gain = <double>reward + <int>continuation * gain
        node.total += gain
        node.visits += 1
    root.visits += 1
