# From a model's logits to a node's sorted edges. With thousands of actions this is most of the
# tree's work, so the passes over all of them are written for the compiler to vectorise.

from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, expf, isfinite
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from selection cimport Edge, Node


cdef enum:
    LANES = 16
    GROUPS = 128


cdef inline bint set_edges(
    Node* node, Edge* edges, int room, const float* logits, const float* noise, int actions
) noexcept nogil:
    """Gives the best `room` actions an edge, and says whether the logits were sound.

    There is `noise` only where there is room for all.
    """
    cdef int action, i, kept = 0, allowed = 0
    cdef float rank, top = -INFINITY, floor = _below_the_best(room, logits, actions)
    cdef bint sound = True
    for action in range(actions):
        allowed += logits[action] != -INFINITY
    for action in range(actions):
        if logits[action] <= floor:
            continue
        rank = logits[action] + noise[action] if noise else logits[action]
        top = max(top, logits[action])
        sound &= isfinite(rank) != 0
        kept = min(kept + 1, room)
        i = kept - 1
        while i and edges[i - 1].rank < rank:
            edges[i].rank, edges[i].action = edges[i - 1].rank, edges[i - 1].action
            i -= 1
        edges[i].rank, edges[i].action = rank, action
        if kept == room:
            floor = edges[kept - 1].rank

    cdef double total = 0
    if sound and kept < allowed:  # The mass of the actions that got no edge.
        total = _mass_up_to(floor, logits, actions, top)
        for i in range(kept):
            if edges[i].rank == floor:
                total = max(0, total - _term(floor, floor, top))
    for i in range(kept - 1, -1, -1):
        edges[i].prior_after = total
        edges[i].prior = expf(logits[edges[i].action] - top)
        total += edges[i].prior
    cdef float share = 1 / total
    for i in range(kept):
        edges[i].prior = max(edges[i].prior * share, FLT_MIN)
        edges[i].prior_after *= share
        edges[i].visits = edges[i].pending = edges[i].child = 0
    node.actions, node.edges = allowed, kept
    return sound


cdef inline float _below_the_best(int room, const float* logits, int count) noexcept nogil:
    """A bound that at least `room` logits exceed, or -inf. It spares most of the sorting."""
    if room >= GROUPS or count < 4 * GROUPS:
        return -INFINITY
    cdef float[GROUPS] tops
    cdef float logit, bound = -INFINITY
    cdef int block, group, other, above
    memcpy(tops, logits, sizeof(tops))
    for block in range(1, count // GROUPS):
        for group in range(GROUPS):
            logit = logits[block * GROUPS + group]
            tops[group] = logit if logit > tops[group] else tops[group]
    for group in range(GROUPS):
        if tops[group] > bound:
            above = 0
            for other in range(GROUPS):
                above += tops[other] > tops[group]
            if above >= room:
                bound = tops[group]
    return bound


cdef inline double _mass_up_to(
    float floor, const float* logits, int count, float top
) noexcept nogil:
    """The sum of exp(logit - top) over the logits of at most `floor`."""
    cdef float[LANES] sums
    cdef int block, lane, whole = count // LANES
    cdef double total = 0
    for lane in range(LANES):
        sums[lane] = 0
    for block in range(whole):
        for lane in range(LANES):
            sums[lane] += _term(logits[block * LANES + lane], floor, top)
    for lane in range(count % LANES):
        sums[lane] += _term(logits[whole * LANES + lane], floor, top)
    for lane in range(LANES):
        total += sums[lane]
    return total


cdef inline float _term(float logit, float floor, float top) noexcept nogil:
    # An integer mask: the compiler will not vectorise a choice between floats that may trap.
    cdef float term = _exp(logit - top)
    cdef uint32_t bits
    memcpy(&bits, &term, 4)
    bits &= -((logit <= floor) & (logit - top > <float>-60))
    memcpy(&term, &bits, 4)
    return term


cdef inline float _exp(float x) noexcept nogil:
    """For x from -60 to 0, good to 5 digits. Unlike `expf` it is no call, so it vectorises."""
    cdef float power = x * <float>1.44269504  # Of 2.
    cdef float shifted = power + <float>12582912  # 1.5 * 2**23: its low bits are now round(power).
    cdef float f = (power - (shifted - <float>12582912)) * <float>0.69314718
    cdef uint32_t bits
    memcpy(&bits, &shifted, 4)
    bits = (bits + 127) << 23
    memcpy(&shifted, &bits, 4)
    cdef float series = <float>(1 / 6.0) + f * (<float>(1 / 24.0) + f * <float>(1 / 120.0))
    return shifted * (<float>1 + f * (<float>1 + f * (<float>0.5 + f * series)))
