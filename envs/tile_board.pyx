"""The rules of 2048."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from random_bits cimport below

import numpy as np

cdef enum:
    KINDS = 16  # Empty, then the tiles from 2 to 32,768. Larger ones look like that one.

PLANES = KINDS

# By action (up, right, down, left): the first cell of the first line, then the steps along a line
# and to the next line.
cdef int[4][3] LINES = [[0, 4, 1], [3, -1, 4], [12, -4, 1], [0, 1, 4]]


cdef class TileBoard:
    cdef uint8_t cells[16]  # By rows, top first: a tile's power of two, or 0.
    cdef uint64_t seed
    cdef int legal  # A bit for each action.

    def __cinit__(self, uint64_t seed, bytes exponents=b""):
        """A new game, unless the cells are given."""
        self.seed = seed
        if not exponents:
            self._add_tile()
            self._add_tile()
        elif len(exponents) == 16 and max(exponents) <= 17:
            memcpy(self.cells, <const char*>exponents, 16)
        else:
            raise ValueError("a board has 16 cells, and no tile beyond 131,072")
        self._find_legal()

    def exponents(self):
        return self.cells[:16]

    def legal_actions(self):
        return [action for action in range(4) if self.legal >> action & 1]

    def legal_mask(self):
        return _MASKS[self.legal].copy()

    def is_over(self):
        return not self.legal

    def observe(self):
        """uint8 [4, 4, PLANES], one-hot."""
        planes = np.zeros((4, 4, KINDS), np.uint8)
        cdef uint8_t[:, :, ::1] out = planes
        cdef int cell
        for cell in range(16):
            out[cell // 4, cell % 4, min(self.cells[cell], KINDS - 1)] = 1
        return planes

    def play(self, Py_ssize_t action):
        """Returns the sum of the tiles made by merging, or -1 if the action moves nothing."""
        if not (0 <= action < 4 and self.legal >> action & 1):
            return -1
        cdef int score = _slide(self.cells, action)
        self._add_tile()
        self._find_legal()
        return score

    cdef void _add_tile(self) noexcept:
        cdef int cell = below(&self.seed, 16)
        while self.cells[cell]:
            cell = below(&self.seed, 16)
        self.cells[cell] = 1 if below(&self.seed, 10) else 2

    cdef void _find_legal(self) noexcept:
        cdef uint8_t moved[16]
        cdef int action
        self.legal = 0
        for action in range(4):
            memcpy(moved, self.cells, 16)
            _slide(moved, action)
            self.legal |= (memcmp(moved, self.cells, 16) != 0) << action


_MASKS = list(np.arange(16)[:, None] >> np.arange(4) & 1 > 0)


cdef int _slide(uint8_t* cells, int action) noexcept:
    cdef int line, i, filled, score = 0, step = LINES[action][1]
    cdef uint8_t tile, unmerged
    cdef uint8_t* first
    for line in range(4):
        first, filled, unmerged = cells + LINES[action][0] + line * LINES[action][2], 0, 0
        for i in range(4):
            tile, first[i * step] = first[i * step], 0
            if tile and tile == unmerged:
                first[(filled - 1) * step], unmerged = tile + 1, 0
                score += 2 << tile
            elif tile:
                first[filled * step] = unmerged = tile
                filled += 1
    return score
