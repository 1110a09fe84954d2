# The tree's records, and the rules that pick an edge: PUCT, Gumbel, and chance.
#
# A node's edges are sorted, best prior first. Unvisited edges differ by prior alone, so the
# expanded ones are a prefix and every rule reads that prefix and one edge more.

from libc.math cimport INFINITY, expf, logf, sqrtf
from libc.stdint cimport int32_t


cdef struct Edge:
    int32_t action
    int32_t child  # Node id. 0 if it has none yet, or has lost it to pruning.
    int32_t visits  # Simulations backed up through this edge.
    int32_t pending  # Simulations on this edge that still wait for the model.
    float prior
    float prior_after  # The prior of all later actions, those without an edge included.
    float q  # reward + discount * the child's mean value, for the player to move. Needs a visit.
    float rank  # The sort key: the logit, plus Gumbel noise at a Gumbel root.


cdef struct Node:
    double value_sum  # Of the model's value and every return backed up, for the player to move.
    int32_t visits  # The count of terms in value_sum.
    int32_t pending  # The sum over its edges.
    int32_t parent  # Node id. The root is node 0.
    int32_t slot  # Index of the edge in the parent that leads here.
    int32_t place  # Where its state is kept. States stay put when nodes are renumbered.
    int32_t actions  # Actions that the model allows here. None means that the game is over.
    int32_t first_edge
    int32_t edges  # The best of the actions, which have an Edge.
    int32_t expanded  # The first edges, which have been taken.
    int32_t favourite  # A proven node's best edge. Else Gumbel's next, while none is pending.
    int32_t plies  # To the end of the game along the favourites if it is proven, otherwise -1.
    float reward  # On the way here, for the parent's player.
    float discount  # On the way here: negative if the player changed.
    float model_value  # Once proven, the exact value.


cdef struct Sigma:
    # Gumbel MuZero's transform at one node: sigma(q) = scale * (q - high), at most 0.
    float mixed  # The q of unvisited actions.
    float high
    float scale
    int32_t most_visits


cdef inline int candidates(const Node* node) noexcept nogil:
    return min(node.expanded + 1, node.edges)


cdef inline float puct_exploration(float visits) noexcept nogil:
    """The weight of the prior at a node with these visits."""
    return sqrtf(visits) * (<float>1.25 + logf((visits + 19653) / 19652))


cdef inline int select_puct(
    const Node* node, const Edge* edges, float exploration, float low, float high
) noexcept nogil:
    """`low` and `high` bound every q seen in the tree. An unvisited edge counts as `low`."""
    cdef float scale = 1 / (high - low) if high > low else 0
    cdef float score, best_score = -INFINITY
    cdef int i, best = 0
    for i in range(candidates(node)):
        score = exploration * edges[i].prior / (1 + edges[i].visits + edges[i].pending)
        if edges[i].visits:
            score += (edges[i].q - low) * scale
        if score > best_score:
            best, best_score = i, score
    return best


cdef inline int select_chance(const Node* node, const Edge* edges) noexcept nogil:
    """Keeps each outcome's visits in proportion to its probability."""
    cdef float score, best_score = -INFINITY
    cdef int i, best = 0
    for i in range(candidates(node)):
        score = edges[i].prior / (1 + edges[i].visits + edges[i].pending)
        if score > best_score:
            best, best_score = i, score
    return best


cdef inline Sigma sigma_at(const Node* node, const Edge* edges, bint root_masked) noexcept nogil:
    cdef Sigma sigma
    cdef float low = INFINITY, high = -INFINITY
    cdef double prior_sum = 0, weighted_q = 0
    cdef int i, visited = 0
    sigma.most_visits = 0
    for i in range(node.expanded):
        if edges[i].visits:
            visited += 1
            prior_sum += edges[i].prior
            weighted_q += <double>edges[i].prior * edges[i].q
            low, high = min(low, edges[i].q), max(high, edges[i].q)
            sigma.most_visits = max(sigma.most_visits, edges[i].visits)
    sigma.mixed = node.model_value
    if visited < node.actions or root_masked:  # As in mctx, masked actions count as unvisited.
        if visited:
            sigma.mixed = (sigma.mixed + (node.visits - 1) * weighted_q / prior_sum) / node.visits
        low, high = min(low, sigma.mixed), max(high, sigma.mixed)
    sigma.high = high
    sigma.scale = (50 + sigma.most_visits) * <float>0.1 / max(high - low, <float>1e-8)
    return sigma


cdef inline float completed_q(const Sigma* sigma, const Edge* edge) noexcept nogil:
    return edge.q if edge.visits else sigma.mixed


cdef inline float boost(const Sigma* sigma, float q) noexcept nogil:
    """exp(sigma(q)): the improved policy is proportional to this times the prior."""
    return expf(sigma.scale * (q - sigma.high)) if q < sigma.high else 1


cdef inline int select_improved(const Node* node, const Edge* edges, float* weights) noexcept nogil:
    """Gumbel below the root: the edge whose visits lag most behind the improved policy."""
    if node.expanded == 0:
        return 0
    cdef Sigma sigma = sigma_at(node, edges, False)
    cdef int i, best = 0, count = candidates(node)
    cdef float total = 0, score, best_score = -INFINITY
    for i in range(count):
        weights[i] = edges[i].prior * boost(&sigma, completed_q(&sigma, &edges[i]))
        total += weights[i]
    if count < node.actions:
        total += edges[count - 1].prior_after * boost(&sigma, sigma.mixed)
    cdef float per_visit = total / (node.visits + node.pending)
    for i in range(count):
        score = weights[i] - per_visit * (edges[i].visits + edges[i].pending)
        if score > best_score:
            best, best_score = i, score
    return best


cdef inline int halving_visits(int simulation, int budget, int considered) noexcept nogil:
    """How many visits an action must have to be due at this simulation of sequential halving."""
    if considered == 1:
        return simulation
    cdef int phases = 1, visits = 0, rounds
    while (1 << phases) < considered:
        phases += 1
    while True:
        rounds = max(1, budget // (phases * considered))
        if simulation < rounds * considered:
            return visits + simulation // considered
        simulation -= rounds * considered
        visits += rounds
        considered = max(2, considered // 2)


cdef inline int select_halving(
    const Node* root, const Edge* edges, const Sigma* sigma, int visits
) noexcept nogil:
    """Gumbel at the root: the best by noise + logit + sigma(q) of the edges with these visits."""
    cdef float score, best_score = -INFINITY
    cdef int i, best = 0
    for i in range(candidates(root)):
        if edges[i].visits + edges[i].pending == visits:
            score = edges[i].rank + sigma.scale * (completed_q(sigma, &edges[i]) - sigma.high)
            if score > best_score:
                best, best_score = i, score
    return best
