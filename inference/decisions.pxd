# What a searched node concludes: a proof, its best edge, and its policy.
#
# `nodes` are the whole tree's, and `edges` are `node`'s. A return of `win` cannot be bettered.

from libc.math cimport INFINITY

from selection cimport (
    Edge,
    Node,
    Sigma,
    boost,
    candidates,
    completed_q,
    puct_exploration,
    select_halving,
)


cdef inline bint is_proven(const Node* nodes, const Edge* edge) noexcept nogil:
    return edge.child and nodes[edge.child].plies >= 0


cdef inline bint loses(const Node* nodes, const Edge* edge, float win) noexcept nogil:
    return is_proven(nodes, edge) and edge.q <= -win


cdef inline void try_to_prove(
    const Node* nodes, Node* node, const Edge* edges, float win
) noexcept nogil:
    """A node is proven by one proven win, or when all its actions are proven."""
    cdef int i, plies, proven = 0, best = -1, best_plies = 0
    if node.plies >= 0:
        return
    for i in range(node.expanded):
        if not is_proven(nodes, &edges[i]):
            continue
        proven += 1
        plies = nodes[edges[i].child].plies + 1
        # Of equals, win soonest or lose latest.
        if best < 0 or edges[i].q > edges[best].q or (
            edges[i].q == edges[best].q and (plies < best_plies) == (edges[i].q > 0)
        ):
            best, best_plies = i, plies
    if proven == node.actions or (proven and edges[best].q >= win):
        node.model_value, node.favourite, node.plies = edges[best].q, best, best_plies


cdef inline int best_edge(
    const Node* nodes, const Node* node, const Edge* edges, const Sigma* sigma, float win
) noexcept nogil:
    """A proof's, halving's winner if there is a `sigma`, or the most visited that does not lose."""
    cdef int i, best = 0
    if node.plies >= 0:
        return node.favourite
    if sigma:
        best = select_halving(node, edges, sigma, sigma.most_visits)
        if not loses(nodes, &edges[best], win):
            return best
    for i in range(candidates(node)):
        if not loses(nodes, &edges[i], win) and (
            loses(nodes, &edges[best], win)
            or edges[i].visits > edges[best].visits
            or (0 < edges[i].visits == edges[best].visits and edges[i].q > edges[best].q)
        ):
            best = i
    return best


cdef inline float write_visit_shares(
    const Node* node, const Edge* edges, float* policy
) noexcept nogil:
    """PUCT's policy, by action. Returns its value."""
    cdef double total = 0
    cdef int i
    for i in range(node.expanded):
        total += edges[i].visits
    for i in range(node.expanded):
        policy[edges[i].action] = edges[i].visits / total
    return node.value_sum / node.visits


cdef inline void regularise(
    const Node* node, const Edge* edges, float low, float high, float* shares
) noexcept nogil:
    """By edge, the policy that PUCT's visits tend to: lambda * prior / (alpha - q).

    As in PUCT, q is scaled from `low` and `high` to [0, 1], and is 0 without a visit.
    """
    cdef int i, visits = node.visits - 1
    cdef double weight = puct_exploration(visits) / (node.actions + visits)  # Lambda.
    cdef double scale = 1 / <double>(high - low) if high > low else 0, best = 0, total, slope, part
    for i in range(node.edges):
        shares[i] = (edges[i].q - low) * scale if edges[i].visits else 0
        best = max(best, shares[i])
    # Alpha less the best q, which a tiny prior brings too near 0 to survive being added to it.
    cdef double margin = -INFINITY
    for i in range(node.edges):
        margin = max(margin, weight * edges[i].prior - (best - shares[i]))
    for _ in range(100):  # Newton's method on 1 / total, which is concave, never overshoots.
        total = slope = 0
        for i in range(node.edges):
            part = weight * edges[i].prior / (margin + (best - shares[i]))
            total += part
            slope += part / (margin + (best - shares[i]))
        if total < 1 + 1e-6:
            break
        margin += total * (total - 1) / slope
    for i in range(node.edges):
        shares[i] = weight * edges[i].prior / (margin + (best - shares[i])) / total


cdef inline float write_improved_policy(
    const Node* node, const Edge* edges, const Sigma* sigma, float* policy
) noexcept nogil:
    """Gumbel's policy, by action. Returns its value. With no visits, both are the model's own."""
    # Halving visits bad actions on purpose, so the mean return would understate the value.
    cdef double total = 0, value = 0
    cdef float q
    cdef int i
    for i in range(node.edges):
        q = completed_q(sigma, &edges[i])
        policy[edges[i].action] = edges[i].prior * boost(sigma, q)
        total += policy[edges[i].action]
        value += <double>policy[edges[i].action] * q
    for i in range(node.edges):
        policy[edges[i].action] /= total
    return value / total
