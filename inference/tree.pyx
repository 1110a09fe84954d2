"""The search kernel: many trees in flat arrays, grown in step with one model call at a time."""

cimport cython
from libc.math cimport INFINITY, fabsf, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memmove

from decisions cimport (
    best_edge,
    is_proven,
    loses,
    regularise,
    try_to_prove,
    write_improved_policy,
    write_visit_shares,
)
from priors cimport set_edges
from selection cimport (
    Edge,
    Node,
    Sigma,
    halving_visits,
    puct_exploration,
    select_chance,
    select_halving,
    select_improved,
    select_puct,
    sigma_at,
)

from time import monotonic

import numpy as np

from ..envs.errors import MuZeroError

cdef enum:
    FEW_VISITS = 1024
    PATIENCE = 4  # Collisions for each leaf wanted, before a call goes out with fewer leaves.

cdef float[FEW_VISITS] EXPLORATION = [puct_exploration(visits) for visits in range(FEW_VISITS)]


cdef struct Tree:
    int32_t size  # Nodes in use.
    int32_t edges  # Edges in use. They lie in the order of their nodes.
    int32_t places  # Nodes that have had a place for a state since planting.
    float low  # The least and greatest q seen anywhere in the tree.
    float high


def bytes_per_node(state_size, edges):
    return sizeof(Node) + edges * sizeof(Edge) + 4 * state_size + 4  # The last 4 are for `keep`.


@cython.final
cdef class Forest:
    """`count` independent trees of up to `capacity` nodes each. Reusable: see `plant`.

    Below the root a node keeps its `width` best actions. There is room for `mean_width` a node.
    With `codes`, an action leads to a chance node, whose edges are numbered after the actions.
    """

    cdef readonly int count, actions, codes, state_size, capacity, width
    cdef Tree[::1] trees
    cdef Node[:, ::1] nodes  # [tree, node]. A child's id is above its parent's.
    cdef Edge[:, ::1] edges  # [tree, edge]
    cdef float[:, :, ::1] states  # [place, tree, state_size]: one step writes one block.
    cdef float[::1] weights  # Scratch, one per edge.
    cdef list storage
    cdef int considered, budget  # Gumbel's m and n, or 0 for PUCT.
    cdef float win
    cdef bint regularised, planted

    def __cinit__(
        self,
        int count,
        int actions,
        int state_size,
        int capacity,
        int width,
        int mean_width,
        int codes=0,
    ):
        cdef Py_ssize_t room = <Py_ssize_t>capacity * mean_width + actions + width
        if min(count, actions, state_size, capacity, width, mean_width, codes + 1) < 1 or room >= 2**31:
            raise ValueError("a forest's sizes must be positive, and its edges fewer than 2**31")
        self.count, self.actions, self.state_size = count, actions, state_size
        self.capacity, self.width, self.codes = capacity, width, codes
        self.storage = []
        self.trees = <Tree[:count]><Tree*>self._allocate(count, sizeof(Tree))
        self.nodes = <Node[:count, :capacity]><Node*>self._allocate(count, capacity * sizeof(Node))
        self.edges = <Edge[:count, :room]><Edge*>self._allocate(count, room * sizeof(Edge))
        self.states = np.empty((capacity, count, state_size), np.float32)
        self.weights = np.empty(max(width, actions), np.float32)

    cdef void* _allocate(self, records, record_size) except NULL:
        """Uninitialised memory, so that pages a search never reaches cost nothing."""
        cdef unsigned char[::1] block = np.empty(records * record_size, np.uint8)
        self.storage.append(block)
        return &block[0]

    def plant(
        self,
        const float[:, ::1] state,
        const float[:, ::1] logits,
        const float[::1] value,
        const float[:, ::1] gumbel=None,
        int considered=0,
        int budget=0,
        float win=INFINITY,
        bint regularised=False,
    ):
        """Starts every tree again from a root. A logit of -inf masks its action.

        With `considered` above 0 the search is Gumbel's, over `budget` simulations, with `gumbel`
        as its noise. If `win` is finite, the only reward is that, or minus that, at the end.
        `regularised` has PUCT conclude with Grill et al.'s policy in place of its visits.
        """
        _require(state.shape[0] == logits.shape[0] == value.shape[0] == self.count)
        _require(state.shape[1] == self.state_size and logits.shape[1] == self.actions)
        cdef bint noisy = gumbel is not None
        _require(not noisy or (gumbel.shape[0] == self.count and gumbel.shape[1] == self.actions))
        _require(considered >= 0 and budget >= 0)
        self.considered, self.budget, self.win = considered, budget, win
        self.regularised = regularised
        cdef int tree
        cdef bint sound = True
        cdef const float* noise
        with nogil:
            for tree in range(self.count):
                self.trees[tree] = Tree(1, 0, 1, INFINITY, -INFINITY)
                self.nodes[tree, 0].place = self.nodes[tree, 0].visits = 0
                self.nodes[tree, 0].value_sum = 0
                memcpy(&self.states[0, tree, 0], &state[tree, 0], 4 * self.state_size)
                noise = &gumbel[tree, 0] if noisy else NULL
                sound &= self._expand(tree, 0, &logits[tree, 0], noise, value[tree], False)
                sound &= self.nodes[tree, 0].edges > 0
        self._check(sound)

    def grow(self, transition, int simulations, double deadline=INFINITY):
        """Searches each tree until its root has had `simulations`, is proven, or it is full.

        Each call of the model takes up to `rows // count` leaves from each tree. The search also
        ends after the call in which `time.monotonic()` passes `deadline`.
        """
        cdef float[:, ::1] state = transition.state
        cdef int32_t[::1] action = transition.action
        cdef int32_t[:, ::1] places = transition.places
        cdef const float[:, ::1] next_state = transition.next_state
        cdef const float[::1] reward = transition.reward
        cdef const float[::1] discount = transition.discount
        cdef const float[:, ::1] logits = transition.logits
        cdef const float[::1] value = transition.value
        cdef int rows = state.shape[0]
        _require(self.planted and rows >= self.count and 0 <= simulations < 2**31 - 1)
        _require(rows == action.shape[0] == next_state.shape[0] == logits.shape[0])
        _require(rows == reward.shape[0] == discount.shape[0] == value.shape[0] == places.shape[0])
        _require(state.shape[1] == next_state.shape[1] == self.state_size)
        _require(logits.shape[1] == self.actions + self.codes and places.shape[1] == 2)

        cdef int leaves = rows // self.count
        cdef int32_t[:, ::1] found = np.empty((rows, 2), np.int32)  # Each row's tree and node.
        cdef int32_t[::1] collisions = np.empty(PATIENCE * leaves, np.int32)
        cdef int row, tree, node, wanted, gathered
        cdef Py_ssize_t length = 4 * self.state_size
        cdef bint sound = True, growing, chance
        cdef Node* leaf
        cdef Node* parent
        run = transition.run
        self.planted = False  # Until every leaf is backed up, in case the model raises.
        while True:
            with nogil:
                gathered, growing = 0, False
                for tree in range(self.count):
                    node = self.trees[tree].size
                    wanted = min(leaves, simulations + 1 - self.nodes[tree, 0].visits)
                    growing |= self._gather(tree, min(wanted, self._room(tree)), &collisions[0])
                    while node < self.trees[tree].size:
                        leaf = &self.nodes[tree, node]
                        parent = &self.nodes[tree, leaf.parent]
                        memcpy(&state[gathered, 0], &self.states[parent.place, tree, 0], length)
                        action[gathered] = self._edges(tree, leaf.parent)[leaf.slot].action
                        places[gathered, 0] = parent.place * self.count + tree
                        places[gathered, 1] = leaf.place * self.count + tree
                        found[gathered, 0], found[gathered, 1] = tree, node
                        gathered += 1
                        node += 1
            if gathered:
                run(gathered)
            with nogil:
                for row in range(gathered):
                    tree, node = found[row, 0], found[row, 1]
                    leaf = &self.nodes[tree, node]
                    memcpy(&self.states[leaf.place, tree, 0], &next_state[row, 0], length)
                    chance = self.codes and not self._is_chance(tree, leaf.parent)
                    leaf.reward = 0 if chance else reward[row]  # That comes with the outcome.
                    # A predicted share of a win is the chance that the game has ended. What a
                    # learned model imagines after that must not count, however deep it goes.
                    leaf.discount = 1 if chance else discount[row]
                    leaf.discount *= 1 - fabsf(leaf.reward) / self.win
                    sound &= isfinite(leaf.reward + leaf.discount) != 0
                    self._recall(tree, leaf)
                    sound &= self._expand(tree, node, &logits[row, 0], NULL, value[row], chance)
                    self._back_up(tree, node)
            if not (sound and growing) or (deadline < INFINITY and monotonic() >= deadline):
                break
        self._check(sound)

    def root(self, int tree):
        """Its simulations so far, whether it is proven, and whether the tree is full."""
        _require(self.planted and 0 <= tree < self.count)
        cdef Node* root = &self.nodes[tree, 0]
        return root.visits - 1, root.plies >= 0, self._room(tree) < 1

    def near_root(self, int tree, int depth):
        """The id and place of each node with edges, at most `depth` below the root."""
        _require(self.planted and 0 <= tree < self.count)
        cdef int node, i
        level, nodes = [0], [0]
        for _ in range(depth):
            level = [
                self._edges(tree, node)[i].child
                for node in level
                for i in range(self.nodes[tree, node].expanded)
                if self._edges(tree, node)[i].child
            ]
            nodes += level
        return [
            (node, self.nodes[tree, node].place * self.count + tree)
            for node in nodes
            if self.nodes[tree, node].edges
        ]

    def visits(self, int tree):
        """int32 [nodes]"""
        _require(self.planted and 0 <= tree < self.count)
        array = np.empty(self.trees[tree].size, np.int32)
        cdef int32_t[::1] out = array
        for node in range(out.shape[0]):
            out[node] = self.nodes[tree, node].visits
        return array

    def keep(self, int tree, int root, int least_visits=0):
        """Keeps only the subtree of `root`, less the nodes with fewer visits. Proofs stay whole.

        The edge to a pruned node keeps its visits and q, and gets a new node when it is next taken.
        """
        _require(self.planted and 0 <= tree < self.count and 0 <= root < self.trees[tree].size)
        _require(self.nodes[tree, root].edges > 0 and not self._is_chance(tree, root))
        cdef Tree* kept = &self.trees[tree]
        cdef int32_t[::1] new_ids = np.full(kept.size, -1, np.int32)
        cdef int old, i
        cdef Node node
        cdef Node* parent
        cdef Edge* edges
        with nogil:
            kept[0] = Tree(0, 0, kept.places, INFINITY, -INFINITY)
            for old in range(root, new_ids.shape[0]):
                node = self.nodes[tree, old]
                if old != root:
                    node.parent = new_ids[node.parent]
                    if node.parent < 0:
                        continue
                    parent = &self.nodes[tree, node.parent]
                    edges = self._edges(tree, node.parent)
                    edges[node.slot].child = 0
                    if node.visits < least_visits and not (
                        parent.plies >= 0 and parent.favourite == node.slot
                    ):
                        continue
                    edges[node.slot].child = kept.size
                edges = &self.edges[tree, kept.edges]
                memmove(edges, &self.edges[tree, node.first_edge], node.edges * sizeof(Edge))
                for i in range(node.expanded):
                    kept.low, kept.high = min(kept.low, edges[i].q), max(kept.high, edges[i].q)
                node.first_edge = kept.edges
                self.nodes[tree, old].place = self.nodes[tree, kept.size].place
                self.nodes[tree, kept.size] = node
                new_ids[old] = kept.size
                kept.size += 1
                kept.edges += node.edges

    def summarise(self):
        """Each root's chosen action, policy, value, and the visits and q of its actions."""
        _require(self.planted)
        shape = (self.count, self.actions)
        arrays = (
            np.empty(self.count, np.int64),
            np.zeros(shape, np.float32),
            np.empty(self.count, np.float32),
            np.zeros(shape, np.int32),
            np.full(shape, np.nan, np.float32),
        )
        cdef int64_t[::1] chosen = arrays[0]
        cdef float[:, ::1] policy = arrays[1]
        cdef float[::1] value = arrays[2]
        cdef int32_t[:, ::1] visits = arrays[3]
        cdef float[:, ::1] q = arrays[4]
        cdef int tree, i
        cdef Edge* edges
        with nogil:
            for tree in range(self.count):
                edges = self._edges(tree, 0)
                for i in range(self.nodes[tree, 0].expanded):
                    visits[tree, edges[i].action] = edges[i].visits
                    q[tree, edges[i].action] = edges[i].q
                chosen[tree] = edges[self._best(tree, 0)].action
                value[tree] = self._root_policy(tree, &policy[tree, 0])
        return arrays

    def lines(self, int tree, int count):
        """The best root edges, each as (steps, visits, q, prior, plies).

        The steps are each a place and an action. They follow the best edges as far as those were
        searched, up to any chance node. `plies` is their number if they prove q, and otherwise -1.
        An unvisited edge takes the root's own value as its q.
        """
        _require(self.planted and 0 <= tree < self.count)
        cdef Node* root = &self.nodes[tree, 0]
        cdef Edge* edges = self._edges(tree, 0)
        cdef Edge* edge
        cdef int slot, best = self._best(tree, 0)
        ranked = [
            (i != best, loses(root, &edges[i], self.win), -edges[i].visits, i)
            for i in range(root.edges)
        ]
        lines = []
        for _, _, _, slot in sorted(ranked)[:count]:
            edge = &edges[slot]
            steps = [(root.place * self.count + tree, edge.action)]
            while edge.child and self.nodes[tree, edge.child].expanded and not self.codes:
                place = self.nodes[tree, edge.child].place * self.count + tree
                edge = &self._edges(tree, edge.child)[self._best(tree, edge.child)]
                steps.append((place, edge.action))
            edge = &edges[slot]
            q = edge.q if edge.visits else root.model_value
            plies = len(steps) if is_proven(root, edge) else -1
            lines.append((steps, edge.visits, q, edge.prior, plies))
        return lines

    def structure(self, int tree):
        """(parent, action, visits, mean value) of each node below the root, oldest first."""
        _require(self.planted and 0 <= tree < self.count)
        cdef Node* node
        rows = []
        for i in range(1, self.trees[tree].size):
            node = &self.nodes[tree, i]
            action = self._edges(tree, node.parent)[node.slot].action
            rows.append((node.parent, action, node.visits, node.value_sum / node.visits))
        return rows

    cdef _check(self, bint sound):
        self.planted = sound
        if not sound:
            raise MuZeroError("the model gave NaN or infinite output, or allowed no action")

    cdef inline Edge* _edges(self, int tree, int node) noexcept nogil:
        return &self.edges[tree, self.nodes[tree, node].first_edge]

    cdef inline bint _is_chance(self, int tree, int node) noexcept nogil:
        """Of a node with edges."""
        return self.codes and self._edges(tree, node).action >= self.actions

    cdef inline int _room(self, int tree) noexcept nogil:
        """How many more nodes are sure to fit."""
        cdef int edges = self.edges.shape[1] - self.trees[tree].edges
        return min(self.capacity - self.trees[tree].size, edges // self.width)

    cdef inline Sigma _root_sigma(self, int tree) noexcept nogil:
        cdef Node* root = &self.nodes[tree, 0]
        return sigma_at(root, self._edges(tree, 0), root.actions < self.actions)

    cdef inline int _select(self, int tree, int node) noexcept nogil:
        cdef Node* here = &self.nodes[tree, node]
        cdef Edge* edges = self._edges(tree, node)
        cdef int visits = here.visits + here.pending
        if self._is_chance(tree, node):
            return select_chance(here, edges)
        if not self.considered:
            return select_puct(
                here,
                edges,
                EXPLORATION[visits] if visits < FEW_VISITS else puct_exploration(visits),
                self.trees[tree].low,
                self.trees[tree].high,
            )
        if node and not here.pending:
            return here.favourite
        if node:
            return select_improved(here, edges, &self.weights[0])
        cdef Sigma sigma = self._root_sigma(tree)
        cdef int due = halving_visits(visits - 1, self.budget, min(self.considered, here.edges))
        return select_halving(here, edges, &sigma, due)

    cdef bint _gather(self, int tree, int wanted, int32_t* collisions) noexcept nogil:
        """Starts up to `wanted` simulations, and says whether it started any.

        Pending visits steer each descent away from the others.
        """
        # Halving counts pending visits as real ones, so it cannot go on past a collision.
        cdef int patience = 1 if self.considered else PATIENCE * wanted
        cdef int started = 0, collided = 0, node, i
        cdef Node* reached
        while started < wanted and collided < patience and self.nodes[tree, 0].plies < 0:
            node = self._descend(tree)
            reached = &self.nodes[tree, node]
            if node and not reached.visits:
                collisions[collided] = node
                collided += 1
                continue
            started += 1
            if node:  # It is proven, so the model has nothing to add.
                reached.visits += 1
                reached.value_sum += reached.model_value
                self._back_up(tree, node)
        for i in range(collided):
            self._release(tree, collisions[i])
        return started > 0

    cdef inline int _descend(self, int tree) noexcept nogil:
        """Adds a leaf and returns 0, or returns the proven or unevaluated node that it ran into."""
        cdef int node = 0, slot
        cdef Node* here = &self.nodes[tree, 0]
        cdef Edge* edge
        while True:
            slot = self._select(tree, node)
            edge = &self.edges[tree, here.first_edge + slot]
            here.pending += 1
            edge.pending += 1
            if not edge.child:
                break
            node = edge.child
            here = &self.nodes[tree, node]
            if not here.visits or here.plies >= 0:
                return node
        cdef Tree* used = &self.trees[tree]
        cdef Node* leaf = &self.nodes[tree, used.size]
        here.expanded = max(here.expanded, slot + 1)
        leaf.parent, leaf.slot, leaf.visits, leaf.value_sum, leaf.plies = node, slot, 0, 0, -1
        if used.size == used.places:  # Otherwise it has the place of a node that was pruned.
            leaf.place = used.places
            used.places += 1
        edge.child = used.size
        used.size += 1
        return 0

    cdef inline void _recall(self, int tree, Node* leaf) noexcept nogil:
        """Gives a leaf that stands for a pruned node the returns that its edge remembers."""
        cdef Edge* edge = &self._edges(tree, leaf.parent)[leaf.slot]
        if edge.visits and leaf.discount:
            leaf.visits = edge.visits
            leaf.value_sum = <double>edge.visits * (edge.q - leaf.reward) / leaf.discount

    cdef void _release(self, int tree, int node) noexcept nogil:
        """Takes back the pending visits of a descent that collided at `node`."""
        cdef int slot
        while node:
            node, slot = self.nodes[tree, node].parent, self.nodes[tree, node].slot
            self.nodes[tree, node].pending -= 1
            self._edges(tree, node)[slot].pending -= 1

    cdef bint _expand(
        self, int tree, int node, const float* logits, const float* noise, float value, bint chance
    ) noexcept nogil:
        """Gives a node its value and sorted edges. Returns whether the model's output was sound."""
        cdef Node* here = &self.nodes[tree, node]
        here.first_edge = self.trees[tree].edges
        cdef Edge* edges = self._edges(tree, node)
        cdef int i, room = self.width if node else self.actions
        cdef bint sound
        if chance:
            sound = set_edges(here, edges, room, logits + self.actions, NULL, self.codes)
            for i in range(here.edges):
                edges[i].action += self.actions
        else:
            sound = set_edges(here, edges, room, logits, noise, self.actions)
        here.model_value = value
        here.value_sum += value
        here.visits += 1
        here.pending = here.expanded = here.favourite = 0
        here.plies = -1 if here.edges else 0
        self.trees[tree].edges += here.edges
        return sound and isfinite(value)

    cdef inline void _back_up(self, int tree, int node) noexcept nogil:
        cdef Tree* bounds = &self.trees[tree]
        cdef Node* child = &self.nodes[tree, node]
        cdef Node* parent
        cdef Edge* edge
        cdef double gain = child.model_value
        while node:
            node = child.parent
            parent = &self.nodes[tree, node]
            edge = &self._edges(tree, node)[child.slot]
            gain = child.reward + child.discount * gain
            if child.plies < 0:
                edge.q = child.reward + child.discount * (child.value_sum / child.visits)
            else:
                edge.q = child.reward + child.discount * child.model_value
                if not self._is_chance(tree, node):
                    try_to_prove(&self.nodes[tree, 0], parent, edge - child.slot, self.win)
            edge.visits += 1
            edge.pending -= 1
            parent.value_sum += gain
            parent.visits += 1
            parent.pending -= 1
            bounds.low, bounds.high = min(bounds.low, edge.q), max(bounds.high, edge.q)
            # Choosing now is faster than on the way down, where each choice waits for the last.
            if self.considered and node and not parent.pending and parent.plies < 0:
                if not self._is_chance(tree, node):
                    parent.favourite = select_improved(parent, edge - child.slot, &self.weights[0])
            child = parent

    cdef int _best(self, int tree, int node) noexcept nogil:
        cdef Sigma sigma = self._root_sigma(tree)
        cdef Sigma* halving = &sigma if self.considered and not node else NULL
        cdef Node* here = &self.nodes[tree, node]
        cdef Edge* edges = self._edges(tree, node)
        cdef int i, best = best_edge(&self.nodes[tree, 0], here, edges, halving, self.win)
        if not node and self._regularise(tree):
            for i in range(here.edges):
                if self.weights[i] > self.weights[best] and not loses(here, &edges[i], self.win):
                    best = i
        return best

    cdef bint _regularise(self, int tree) noexcept nogil:
        """Says whether the root concludes with that policy, and if so leaves it in `weights`."""
        cdef Node* root = &self.nodes[tree, 0]
        if not self.regularised or not root.expanded or root.plies >= 0:
            return False
        cdef Tree* bounds = &self.trees[tree]
        regularise(root, self._edges(tree, 0), bounds.low, bounds.high, &self.weights[0])
        return True

    cdef float _root_policy(self, int tree, float* policy) noexcept nogil:
        """Writes the search policy by action, and returns the search value."""
        cdef Node* root = &self.nodes[tree, 0]
        cdef Edge* edges = self._edges(tree, 0)
        cdef Sigma sigma = self._root_sigma(tree)
        if root.plies >= 0:
            policy[edges[root.favourite].action] = 1
            return root.model_value
        cdef int i
        if self._regularise(tree):
            for i in range(root.edges):
                policy[edges[i].action] = self.weights[i]
            return root.value_sum / root.visits
        if root.expanded and not self.considered:
            return write_visit_shares(root, edges, policy)
        return write_improved_policy(root, edges, &sigma, policy)


cdef inline _require(bint condition):
    if not condition:
        raise ValueError("the forest is not planted, or an argument does not fit its size")
