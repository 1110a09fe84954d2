"""Random games of Go to the end: UCT's playouts, and the judge of which stones are dead.

Plain ones only spare their own eyes. Careful ones also answer ataris and avoid self-atari, so
that what lives, in seki too, stays alive. Both know simple ko only.
"""

from libc.stdint cimport int8_t, uint8_t, uint64_t

from go_board cimport (
    BORDER,
    EMPTY,
    MAX_POINTS,
    Board,
    Chain,
    count_area,
    load,
    place,
    point_of,
    trace,
)
from random_bits cimport below

import numpy as np


def mean_owners(
    const uint8_t[:, ::1] cells, int to_play, int playouts, uint64_t seed, bint careful
):
    """float [size, size], from 1 where Black always ends up owning the cell to -1 for White."""
    cdef Board start, board
    load(&start, cells)
    total = np.zeros((start.size, start.size))
    cdef double[::1] out = total.ravel()
    cdef int8_t owners[MAX_POINTS]
    cdef int cell
    with nogil:
        for _ in range(playouts):
            board = start
            _play_out(&board, 1 + (to_play != 0), &seed, careful)
            count_area(&board, owners)
            for cell in range(out.shape[0]):
                out[cell] += owners[cell] / <double>playouts
    return total


def sensible_cells(const uint8_t[:, ::1] cells, int to_play, bint careful):
    """bool [size, size]: where a playout might put the mover's next stone."""
    cdef Board board
    load(&board, cells)
    mask = np.empty((board.size, board.size), bool)
    cdef uint8_t[::1] out = mask.ravel()
    for cell in range(out.shape[0]):
        out[cell] = _is_sensible(&board, point_of(&board, cell), 1 + (to_play != 0), careful)
    return mask


cdef void _play_out(Board* board, int colour, uint64_t* seed, bint careful) noexcept nogil:
    cdef int empty[MAX_POINTS]
    cdef int count = _list_empty(board, empty), passes = 0, ko = 0, last = 0, point, captured, i
    cdef Chain chain
    for _ in range(3 * board.size * board.size):
        point = _answer(board, last, colour, ko) if careful and last and below(seed, 10) else 0
        point = point or _draw(board, empty, count, colour, ko, seed, careful)
        # A pass that a ko ban forced is no offer to stop.
        passes = 0 if point or ko else passes + 1
        if passes == 2:
            return
        ko = 0
        captured = place(board, point, colour) if point else 0
        if captured:
            count = _list_empty(board, empty)
            if captured == 1 and trace(board, point, 2, &chain) == 1 and chain.count == 1:
                ko = chain.liberty
        elif point:
            count -= 1
            i = count
            while empty[i] != point:
                i -= 1
            empty[i] = empty[count]
        last, colour = point, 3 - colour


cdef int _list_empty(const Board* board, int* empty) noexcept nogil:
    cdef int point, count = 0
    for point in range((board.size + 2) * (board.size + 2)):
        empty[count] = point
        count += board.points[point] == EMPTY
    return count


cdef int _draw(
    Board* board, int* empty, int count, int colour, int ko, uint64_t* seed, bint careful
) noexcept nogil:
    """A sensible point at random, or 0 to pass."""
    cdef int i
    while count:
        i = below(seed, count)
        count -= 1
        empty[i], empty[count] = empty[count], empty[i]
        if empty[count] != ko and _is_sensible(board, empty[count], colour, careful):
            return empty[count]
    return 0


cdef int _answer(Board* board, int last, int colour, int ko) noexcept nogil:
    """A point that saves a chain which `last` put in atari, or captures `last`. Otherwise 0."""
    cdef Chain chain, enemy
    cdef int side, i, j, point
    if trace(board, last, 2, &chain) == 1 and chain.liberty != ko:
        return chain.liberty
    for side in range(4):
        point = last + board.sides[side]
        if board.points[point] != colour or trace(board, point, 2, &chain) > 1:
            continue
        for i in range(chain.count):
            for j in range(4):
                point = chain.stones[i] + board.sides[j]
                if board.points[point] == 3 - colour and trace(board, point, 2, &enemy) == 1:
                    if enemy.liberty != ko:
                        return enemy.liberty
        point = chain.liberty
        board.points[point] = colour
        i = trace(board, point, 2, &chain)
        board.points[point] = EMPTY
        if i > 1:
            return point
    return 0


cdef bint _is_sensible(Board* board, int point, int colour, bint careful) noexcept nogil:
    if board.points[point] != EMPTY or _is_eye(board, point, colour):
        return False
    cdef Chain chain
    cdef int side, neighbour
    board.points[point] = colour
    cdef int liberties = trace(board, point, 1 + careful, &chain)
    cdef bint sensible = liberties > careful or (liberties and _could_kill(board, &chain))
    for side in range(4):
        neighbour = point + board.sides[side]
        if not sensible and board.points[neighbour] == 3 - colour:
            sensible = not trace(board, neighbour, 1, &chain)
    board.points[point] = EMPTY
    return sensible


cdef bint _is_eye(const Board* board, int point, int colour) noexcept nogil:
    """Walled in by `colour`, with too few enemies on the diagonals to make it false."""
    cdef int side, stone, enemies = 0, at_edge = 0
    for side in range(4):
        stone = board.points[point + board.sides[side]]
        if stone != colour and stone != BORDER:
            return False
        at_edge |= stone == BORDER
    for side in range(4):
        stone = board.points[point + board.sides[3 * (side // 2)] + board.sides[1 + side % 2]]
        enemies += stone == 3 - colour
    return enemies + at_edge < 2


cdef bint _could_kill(const Board* board, const Chain* chain) noexcept nogil:
    """Whether capturing this chain leaves a shape that makes only one eye: a sacrifice's point."""
    cdef int i, side, joined, links = 0, most = 0, colour = board.points[chain.stones[0]]
    for i in range(chain.count):
        joined = 0
        for side in range(4):
            joined += board.points[chain.stones[i] + board.sides[side]] == colour
        links, most = links + joined, max(most, joined)
    cdef bint star = most == chain.count - 1, has_square = links == 2 * chain.count
    return star or (has_square and most == chain.count - 2)
