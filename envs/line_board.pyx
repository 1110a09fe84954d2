"""The rules of games won by a line of stones."""

from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.string cimport memcpy

from random_bits cimport below

import numpy as np

cdef enum:
    MAX_CELLS = 64


cdef class LineBoard:
    """An action is a column where stones fall, otherwise a cell. Cells count by rows, top first."""

    cdef int rows, columns, line, actions
    cdef bint gravity
    cdef int8_t cells[MAX_CELLS]  # 0 if empty, else the owner + 1
    cdef readonly int stones
    cdef readonly bint won  # by the player who moved last

    def __cinit__(self, int rows, int columns, int line, bint gravity):
        if not (0 < rows <= MAX_CELLS and 0 < columns <= MAX_CELLS // rows):
            raise ValueError(f"a board has 1 to {MAX_CELLS} cells")
        self.rows, self.columns, self.line, self.gravity = rows, columns, line, gravity
        self.actions = columns if gravity else rows * columns

    def copy(self):
        cdef LineBoard other = LineBoard(self.rows, self.columns, self.line, self.gravity)
        memcpy(other.cells, self.cells, MAX_CELLS)
        other.stones, other.won = self.stones, self.won
        return other

    cpdef bint is_over(self) noexcept:
        return self.won or self.stones == self.rows * self.columns

    cpdef bint is_legal(self, Py_ssize_t action) noexcept:
        # With gravity, cell `action` is the top of that column.
        return not self.won and 0 <= action < self.actions and self.cells[action] == 0

    def legal_actions(self):
        return [action for action in range(self.actions) if self.is_legal(action)]

    def legal_mask(self):
        mask = np.empty(self.actions, bool)
        cdef uint8_t[::1] out = mask
        for action in range(self.actions):
            out[action] = self.is_legal(action)
        return mask

    def observe(self):
        """uint8 [rows, columns, 3]: the mover's stones, the opponent's, and empty cells."""
        planes = np.empty((self.rows, self.columns, 3), np.uint8)
        cdef uint8_t[:, :, ::1] out = planes
        cdef int mover = 1 + self.stones % 2, owner, row, column
        for row in range(self.rows):
            for column in range(self.columns):
                owner = self.cells[row * self.columns + column]
                out[row, column, 0] = owner == mover
                out[row, column, 1] = owner == 3 - mover
                out[row, column, 2] = owner == 0
        return planes

    def play(self, Py_ssize_t action):
        """Places a stone if that is legal, and says whether it was."""
        if not self.is_legal(action):
            return False
        self._place(action)
        return True

    def winning_action(self):
        cdef int action, cell
        cdef bint wins
        for action in range(self.actions):
            if self.is_legal(action):
                cell, wins = self._place(action), self.won
                self.cells[cell], self.stones, self.won = 0, self.stones - 1, False
                if wins:
                    return action

    def play_out(self, uint64_t seed):
        """Plays at random to the end. Returns 1, 0 or -1 for the player now to move."""
        cdef int first = self.stones, action
        while not self.is_over():
            action = below(&seed, self.actions)
            if self.is_legal(action):
                self._place(action)
        if not self.won or self.stones == first:
            return 0
        return 1 if (self.stones - first) % 2 else -1

    cdef int _place(self, int cell) noexcept:
        cdef int size = self.rows * self.columns
        while self.gravity and cell + self.columns < size and not self.cells[cell + self.columns]:
            cell += self.columns
        self.cells[cell] = 1 + self.stones % 2
        self.stones += 1
        self.won = (
            self._has_line(cell, 0, 1)
            or self._has_line(cell, 1, 0)
            or self._has_line(cell, 1, 1)
            or self._has_line(cell, 1, -1)
        )
        return cell

    cdef bint _has_line(self, int cell, int down, int right) noexcept:
        return 1 + self._run(cell, down, right) + self._run(cell, -down, -right) >= self.line

    cdef int _run(self, int cell, int down, int right) noexcept:
        """How many stones like the one on `cell` follow it in one direction."""
        cdef int row = cell // self.columns + down, column = cell % self.columns + right, length = 0
        while (
            0 <= row < self.rows
            and 0 <= column < self.columns
            and self.cells[row * self.columns + column] == self.cells[cell]
        ):
            row, column, length = row + down, column + right, length + 1
        return length
