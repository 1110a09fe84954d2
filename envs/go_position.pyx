"""The rules of Go: captures, no suicide, positional superko, and area scoring."""

cimport cython
from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.string cimport memcpy

from go_board cimport EMPTY, MAX_POINTS, Board, Chain, count_area, load, place, point_of, trace

import numpy as np

cdef enum:
    FILTER_WORDS = 32
    EXTRAS = 7

EXTRA_PLANES = EXTRAS

cdef uint64_t[:, ::1] ZOBRIST = np.random.default_rng(0).integers(
    2**64, size=(3, MAX_POINTS), dtype=np.uint64
)


@cython.final
@cython.no_gc
cdef class GoPosition:
    """Immutable. Actions are cells by rows from the top left, and then the pass."""

    cdef readonly GoPosition previous
    cdef readonly int action  # -1 if it was set up, or if the turn changed without a move.
    cdef readonly int ply, to_play, passes
    cdef readonly uint64_t path
    cdef readonly tuple legal
    cdef Board board
    cdef uint64_t key  # Of the stones alone.
    cdef uint64_t seen[FILTER_WORDS]  # A Bloom filter of all keys so far, which spares most walks.
    cdef uint8_t liberties[MAX_POINTS]  # Of the chain on each point, counted up to 3.

    def __init__(self, const uint8_t[:, ::1] cells, int to_play):
        """`cells` is [size, size]: 0 if empty, 1 for Black, 2 for White."""
        if self.legal is not None:
            raise TypeError("a position cannot be changed")
        load(&self.board, cells)
        self.action, self.to_play = -1, to_play != 0
        self._analyse()

    def after(self, int action):
        """Takes a legal action, or -1 to hand the turn over without passing."""
        cdef int cells = self.board.size * self.board.size
        if self.legal is None or not -1 <= action <= cells:
            raise ValueError("no such action")
        cdef GoPosition new = GoPosition.__new__(GoPosition)
        new.previous, new.action, new.path, new.board = self, action, self.path, self.board
        new.ply, new.to_play = self.ply + 1, 1 - self.to_play
        memcpy(new.seen, self.seen, sizeof(self.seen))
        if action == cells:
            new.passes = self.passes + 1
        elif action >= 0:
            place(&new.board, point_of(&new.board, action), 1 + self.to_play)
        new._analyse()
        return new

    def cells(self):
        array = np.empty((self.board.size, self.board.size), np.uint8)
        cdef uint8_t[::1] out = array.ravel()
        for cell in range(out.shape[0]):
            out[cell] = self.board.points[point_of(&self.board, cell)]
        return array

    def owners(self):
        """int8 [size, size]: 1 for Black's stones and territory, -1 for White's."""
        array = np.zeros((self.board.size, self.board.size), np.int8)
        cdef int8_t[:, ::1] out = array
        count_area(&self.board, &out[0, 0])
        return array

    def observe(self, int history, double komi):
        """For each of the last positions the mover's stones and the opponent's. Then legal points,
        chains with one liberty and with two, ones, whether the last move passed, and the komi in
        half points, in one plane if the mover gets it and in another if the opponent does.
        """
        cdef int size = self.board.size, mine = 1 + self.to_play, cell, point, age, stone
        cdef int extra = 2 * max(history, 0)
        array = np.zeros((size, size, extra + EXTRAS), np.uint8)
        cdef uint8_t[:, ::1] out = array.reshape(size * size, -1)
        cdef double halves = max(-255, min(255, 2 * komi if self.to_play else -2 * komi))
        cdef GoPosition past
        for cell in range(size * size):
            point, past = point_of(&self.board, cell), self
            for age in range(history):
                stone = past.board.points[point]
                out[cell, 2 * age], out[cell, 2 * age + 1] = stone == mine, stone == 3 - mine
                past = past.previous
                if past is None:
                    break
            out[cell, extra + 1] = self.liberties[point] == 1
            out[cell, extra + 2] = self.liberties[point] == 2
            out[cell, extra + 3] = 1
            out[cell, extra + 4] = self.passes > 0
            out[cell, extra + 5 + (halves < 0)] = <int>abs(halves)
        for cell in self.legal:
            if cell < size * size:
                out[cell, extra] = 1
        return array

    cdef _analyse(self):
        """Finds the key, the liberties and the legal actions."""
        cdef Board* board = &self.board
        cdef Chain chain
        cdef uint64_t chain_keys[MAX_POINTS]  # Of the chain whose only liberty each point is.
        cdef uint64_t chain_key
        cdef int cell, point, i, colour, cells = board.size * board.size
        for cell in range(cells):
            chain_keys[point_of(board, cell)] = 0
        for cell in range(cells):
            point = point_of(board, cell)
            colour = board.points[point]
            if colour == EMPTY or self.liberties[point]:
                continue
            if not trace(board, point, MAX_POINTS, &chain):
                raise ValueError("a chain has no liberty")
            chain_key = 0
            for i in range(chain.count):
                self.liberties[chain.stones[i]] = min(chain.liberties, 3)
                chain_key ^= ZOBRIST[colour, chain.stones[i]]
            self.key ^= chain_key
            if chain.liberties == 1 and colour != 1 + self.to_play:
                chain_keys[chain.liberty] ^= chain_key
        self.seen[(self.key >> 6) % FILTER_WORDS] |= 1ULL << (self.key & 63)
        self.path = (self.path ^ self.key) * 0x9E3779B97F4A7C15ULL + 2 * self.action + self.to_play
        legal = []
        for cell in range(cells):
            point = point_of(board, cell)
            if board.points[point] == EMPTY and self._allows(point, chain_keys[point]):
                legal.append(cell)
        legal.append(cells)
        self.legal = tuple(legal)

    cdef bint _allows(self, int point, uint64_t captured_key):
        cdef int side, neighbour, mine = 1 + self.to_play
        cdef bint breathes = captured_key != 0
        for side in range(4):
            neighbour = point + self.board.sides[side]
            breathes |= self.board.points[neighbour] == EMPTY
            breathes |= self.board.points[neighbour] == mine and self.liberties[neighbour] > 1
        cdef uint64_t key = self.key ^ captured_key ^ ZOBRIST[mine, point]
        if not breathes or not self.seen[(key >> 6) % FILTER_WORDS] >> (key & 63) & 1:
            return breathes
        cdef GoPosition past = self
        while past is not None and past.key != key:
            past = past.previous
        return past is None
