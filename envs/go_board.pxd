# A Go board with a border around it, and what stones do on it.

from libc.stdint cimport int8_t, int16_t, uint8_t
from libc.string cimport memset


cdef enum:
    EMPTY = 0
    BLACK = 1
    WHITE = 2  # A colour's opponent is 3 - colour.
    BORDER = 3
    MAX_SIZE = 19
    MAX_POINTS = 441  # 21 x 21


cdef struct Board:
    int size
    int sides[4]  # Offsets to a point's neighbours.
    uint8_t points[MAX_POINTS]


cdef struct Chain:
    int count
    int liberties
    int liberty  # One of them.
    int16_t stones[MAX_POINTS]


cdef inline int point_of(const Board* board, int cell) noexcept nogil:
    """Cells count by rows from the top left, as actions do. Points count the border too."""
    return (cell // board.size + 1) * (board.size + 2) + cell % board.size + 1


cdef inline int load(Board* board, const uint8_t[:, ::1] cells) except -1:
    cdef int size = cells.shape[0], cell
    if size != cells.shape[1] or not 2 <= size <= MAX_SIZE:
        raise ValueError(f"a Go board is square, and at most {MAX_SIZE} wide")
    board.size = size
    board.sides[:] = [-size - 2, -1, 1, size + 2]
    memset(board.points, BORDER, MAX_POINTS)
    for cell in range(size * size):
        if cells[cell // size, cell % size] > WHITE:
            raise ValueError("a cell holds 0, 1 for Black or 2 for White")
        board.points[point_of(board, cell)] = cells[cell // size, cell % size]
    return 0


cdef inline int trace(const Board* board, int point, int enough, Chain* chain) noexcept nogil:
    """Collects the chain on `point`, stopping once it has `enough` liberties. Returns those."""
    cdef uint8_t seen[MAX_POINTS]
    cdef int side, neighbour, done = 0, colour = board.points[point]
    memset(seen, 0, (board.size + 2) * (board.size + 2))
    seen[point], chain.stones[0], chain.count, chain.liberties = 1, point, 1, 0
    while done < chain.count and chain.liberties < enough:
        for side in range(4):
            neighbour = chain.stones[done] + board.sides[side]
            if seen[neighbour]:
                continue
            seen[neighbour] = 1
            if board.points[neighbour] == EMPTY:
                chain.liberties += 1
                chain.liberty = neighbour
            elif board.points[neighbour] == colour:
                chain.stones[chain.count] = neighbour
                chain.count += 1
        done += 1
    return chain.liberties


cdef inline int place(Board* board, int point, int colour) noexcept nogil:
    """Puts a stone down and removes what it captures. Returns how many that is."""
    cdef Chain chain
    cdef int side, i, neighbour, captured = 0
    board.points[point] = colour
    for side in range(4):
        neighbour = point + board.sides[side]
        if board.points[neighbour] == 3 - colour and not trace(board, neighbour, 1, &chain):
            for i in range(chain.count):
                board.points[chain.stones[i]] = EMPTY
            captured += chain.count
    return captured


cdef inline int count_area(const Board* board, int8_t* owners) noexcept nogil:
    """Writes each cell's owner, 1 for Black and -1 for White, and returns their sum."""
    cdef uint8_t reached[MAX_POINTS]  # The colours that can get here through empty points.
    cdef int16_t stack[3 * MAX_POINTS]
    cdef int cell, point, side, neighbour, top = 0, total = 0
    memset(reached, 0, MAX_POINTS)
    for cell in range(board.size * board.size):
        point = point_of(board, cell)
        if board.points[point]:
            reached[point], stack[top] = board.points[point], point
            top += 1
    while top:
        top -= 1
        point = stack[top]
        for side in range(4):
            neighbour = point + board.sides[side]
            if board.points[neighbour] == EMPTY and reached[point] & ~reached[neighbour]:
                reached[neighbour] |= reached[point]
                stack[top] = neighbour
                top += 1
    for cell in range(board.size * board.size):
        point = point_of(board, cell)
        owners[cell] = (reached[point] == BLACK) - (reached[point] == WHITE)
        total += owners[cell]
    return total
