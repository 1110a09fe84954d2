"""What the pieces attack. A few 3x3 convolutions cannot follow a line across the board.

A setting starts with the bitboards of pawns, knights, bishops, rooks, queens, kings, White and all
pieces, and whether White is to move. Bit 0 is a1, and bit 1 is b1.
"""

from libc.stdint cimport uint64_t

ctypedef uint64_t Squares

cdef enum:
    PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING, KINDS


cdef struct Board:
    Squares kinds[KINDS]
    Squares mine  # The pieces of the player to move.
    Squares occupied
    bint white


def attack_boards(setting):
    """Bitboards. For the mover and then the opponent: the squares that each kind of piece attacks,
    and those attacked twice. Then where the mover's pawn, knight, bishop or rook would check."""
    cdef Board board = _read(setting)
    cdef Squares once, twice, by_kind, pieces, attacked, side
    cdef int kind
    cdef bint mine
    boards = []
    for mine in (True, False):
        once = twice = 0
        side = board.mine if mine else ~board.mine
        for kind in range(KINDS):
            by_kind, pieces = 0, board.kinds[kind] & side
            while pieces:
                attacked = _attacks(kind, pieces & -pieces, board.occupied, board.white == mine)
                twice |= once & attacked
                once |= attacked
                by_kind |= attacked
                pieces &= pieces - 1
            boards.append(by_kind)
        boards.append(twice)
    pieces = board.kinds[KING] & ~board.mine
    return boards + [_attacks(k, pieces, board.occupied, not board.white) for k in range(QUEEN)]


def cornering_moves(setting, actions, dict squares):
    """The actions that check a king with nowhere to go, and those that move or change a second
    piece: castling, en passant and promotion. So every mate is among them."""
    cdef Board board = _read(setting)
    found = []
    for action in actions:
        start, target, _ = squares[action]
        if _may_mate(board, <Squares>1 << (<int>start & 63), <Squares>1 << (<int>target & 63)):
            found.append(action)
    return found


cdef Board _read(setting):
    cdef Board board
    for kind in range(KINDS):
        board.kinds[kind] = setting[kind]
    board.occupied, board.white = setting[7], setting[8]
    board.mine = setting[6] if board.white else board.occupied ^ <Squares>setting[6]
    return board


cdef bint _may_mate(Board board, Squares start, Squares target) noexcept:
    cdef Squares king = board.kinds[KING] & ~board.mine, attacked = 0
    cdef Squares first_and_last_ranks = 0xFF000000000000FFULL
    cdef int kind, moved = KING
    for kind in range(KINDS):
        moved = kind if board.kinds[kind] & start else moved
        board.kinds[kind] &= ~(start | target)
    if moved == KING and not target & _attacks(KING, start, 0, True):
        return True
    if moved == PAWN and target & (
        first_and_last_ranks | _attacks(PAWN, start, 0, board.white) & ~board.occupied
    ):
        return True
    board.kinds[moved] |= target
    board.mine ^= start | target
    board.occupied = board.occupied & ~start | target
    for kind in range(KINDS):  # The king does not shelter the squares behind it.
        attacked |= _attacks(kind, board.kinds[kind] & board.mine, board.occupied ^ king, board.white)
    cdef Squares theirs = board.occupied & ~board.mine
    return king & attacked and not _attacks(KING, king, 0, True) & ~(attacked | theirs)


cdef Squares _attacks(int kind, Squares pieces, Squares occupied, bint white) noexcept:
    cdef Squares attacked = 0, ray
    cdef int up, right
    if kind == PAWN:
        up = 1 if white else -1
        return _step(pieces, up, -1) | _step(pieces, up, 1)
    for up in range(-1, 2):
        for right in range(-1, 2):
            if not (up or right) or kind == (ROOK if up and right else BISHOP):
                continue
            ray = _step(pieces, up, right)
            if kind == KNIGHT:  # A diagonal step, then a straight one onwards.
                attacked |= _step(ray, up, 0) | _step(ray, 0, right) if up and right else 0
                continue
            while ray:
                attacked |= ray
                ray = 0 if kind == KING else _step(ray & ~occupied, up, right)
    return attacked


cdef inline Squares _step(Squares squares, int up, int right) noexcept:
    cdef Squares a_file = 0x0101010101010101ULL
    if right:
        squares = squares << 1 & ~a_file if right > 0 else (squares & ~a_file) >> 1
    return squares << 8 if up > 0 else squares >> 8 if up else squares
