"""The search kernel: many trees in flat arrays, grown in step with one model call at a time."""

cimport cython
from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, expf, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from selection cimport (
    Edge,
    Node,
    Sigma,
    boost,
    completed_q,
    halving_visits,
    puct_exploration,
    select_halving,
    select_improved,
    select_puct,
    sigma_at,
)

from time import monotonic

import numpy as np

from ..envs.errors import MuZeroError

cdef enum:
    # A node gains at most one child per simulation, so keeping as many edges as there are
    # simulations is exact. Past this many, the rest could only be reached by a near-flat prior.
    MAX_EDGES = 256
    FEW_VISITS = 1024

cdef float[FEW_VISITS] EXPLORATION = [puct_exploration(visits) for visits in range(FEW_VISITS)]


cdef struct Tree:
    int32_t size  # Nodes in use.
    float low  # The least and greatest q seen anywhere in the tree.
    float high


def bytes_per_node(actions, state_size, simulations):
    return sizeof(Node) + min(actions, simulations, MAX_EDGES) * sizeof(Edge) + 4 * state_size


@cython.final
cdef class Forest:
    """`count` independent trees, each with room for `simulations`. Reusable: see `plant`."""

    cdef readonly int count, actions, state_size, simulations
    cdef Tree[::1] trees
    cdef Node[:, ::1] nodes  # [tree, node]
    cdef Edge[:, :, ::1] edges  # [tree, node, slot]. Unused for the root, which has every action:
    cdef Edge[:, ::1] root_edges  # [tree, slot]
    cdef float[:, :, ::1] states  # [node, tree, state_size]: one step writes one block.
    cdef float[::1] weights  # Scratch, one per edge.
    cdef list storage
    cdef int considered  # Gumbel's m, or 0 for PUCT.
    cdef bint planted

    def __cinit__(self, int count, int actions, int state_size, int simulations):
        if min(count, actions, state_size) < 1 or simulations < 0:
            raise ValueError("a forest needs at least one tree, action and state element")
        self.count, self.actions = count, actions
        self.state_size, self.simulations = state_size, simulations
        cdef Py_ssize_t size = <Py_ssize_t>simulations + 1
        cdef int width = max(1, min(actions, simulations, MAX_EDGES))
        self.storage = []
        self.trees = <Tree[:count]><Tree*>self._allocate(count, sizeof(Tree))
        self.nodes = <Node[:count, :size]><Node*>self._allocate(count * size, sizeof(Node))
        self.edges = <Edge[:count, :size, :width]><Edge*>self._allocate(
            count * size, width * sizeof(Edge)
        )
        self.root_edges = <Edge[:count, :actions]><Edge*>self._allocate(
            count, actions * sizeof(Edge)
        )
        self.states = np.empty((size, count, state_size), np.float32)
        self.weights = np.empty(width, np.float32)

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
    ):
        """Starts every tree again from a root. A logit of -inf masks its action.

        With `considered` above 0 the search is Gumbel's, with `gumbel` as its noise.
        """
        _require(state.shape[0] == logits.shape[0] == value.shape[0] == self.count)
        _require(state.shape[1] == self.state_size and logits.shape[1] == self.actions)
        cdef bint noisy = gumbel is not None
        _require(not noisy or (gumbel.shape[0] == self.count and gumbel.shape[1] == self.actions))
        _require(considered >= 0)
        self.considered = considered
        cdef int tree
        cdef bint sound = True
        with nogil:
            for tree in range(self.count):
                self.trees[tree] = Tree(1, INFINITY, -INFINITY)
                memcpy(&self.states[0, tree, 0], &state[tree, 0], 4 * self.state_size)
                sound &= self._expand(
                    tree, 0, &logits[tree, 0], &gumbel[tree, 0] if noisy else NULL, value[tree]
                )
        self._check(sound)

    def grow(self, transition, int simulations, double deadline=INFINITY):
        """Searches until each tree has had `simulations`, or `time.monotonic()` passes `deadline`.

        Each call of the model takes up to `rows // count` leaves from each tree.
        """
        cdef float[:, ::1] state = transition.state
        cdef int32_t[::1] action = transition.action
        cdef const float[:, ::1] next_state = transition.next_state
        cdef const float[::1] reward = transition.reward
        cdef const float[::1] discount = transition.discount
        cdef const float[:, ::1] logits = transition.logits
        cdef const float[::1] value = transition.value
        cdef int rows = state.shape[0]
        _require(self.planted and simulations <= self.simulations and rows >= self.count)
        _require(rows == action.shape[0] == next_state.shape[0] == logits.shape[0])
        _require(rows == reward.shape[0] == discount.shape[0] == value.shape[0])
        _require(state.shape[1] == next_state.shape[1] == self.state_size)
        _require(logits.shape[1] == self.actions)

        cdef int leaves = rows // self.count
        cdef int32_t[:, ::1] places = np.empty((rows, 2), np.int32)  # Each row's tree and node.
        cdef int32_t[::1] collisions = np.empty(leaves, np.int32)
        cdef int row, tree, node, gathered
        cdef bint sound = True
        cdef Node* leaf
        run = transition.run
        self.planted = False  # Until every leaf is backed up, in case the model raises.
        while True:
            with nogil:
                gathered = 0
                for tree in range(self.count):
                    node = self.trees[tree].size
                    self._gather(tree, min(leaves, simulations + 1 - node), &collisions[0])
                    while node < self.trees[tree].size:
                        leaf = &self.nodes[tree, node]
                        memcpy(
                            &state[gathered, 0],
                            &self.states[leaf.parent, tree, 0],
                            4 * self.state_size,
                        )
                        action[gathered] = self._edges(tree, leaf.parent)[leaf.slot].action
                        places[gathered, 0], places[gathered, 1] = tree, node
                        gathered += 1
                        node += 1
            if gathered == 0:
                break
            run()
            with nogil:
                for row in range(gathered):
                    tree, node = places[row, 0], places[row, 1]
                    memcpy(&self.states[node, tree, 0], &next_state[row, 0], 4 * self.state_size)
                    leaf = &self.nodes[tree, node]
                    leaf.reward, leaf.discount = reward[row], discount[row]
                    sound &= isfinite(leaf.reward + leaf.discount) != 0
                    sound &= self._expand(tree, node, &logits[row, 0], NULL, value[row])
                    self._back_up(tree, node)
            if not sound or (deadline < INFINITY and monotonic() >= deadline):
                break
        self._check(sound)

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

    def principal_variation(self, int tree):
        """The actions along the best edges, as far as they were searched."""
        _require(self.planted and 0 <= tree < self.count)
        cdef int node = 0
        cdef Edge* edge
        line = []
        while True:
            edge = &self._edges(tree, node)[self._best(tree, node)]
            line.append(edge.action)
            if not edge.visits or not self.nodes[tree, edge.child].expanded:
                return line
            node = edge.child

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
        return &self.edges[tree, node, 0] if node else &self.root_edges[tree, 0]

    cdef inline Sigma _root_sigma(self, int tree) noexcept nogil:
        cdef Node* root = &self.nodes[tree, 0]
        return sigma_at(root, self._edges(tree, 0), root.actions < self.actions)

    cdef inline int _select(self, int tree, int node) noexcept nogil:
        cdef Node* here = &self.nodes[tree, node]
        cdef Edge* edges = self._edges(tree, node)
        cdef int visits = here.visits + here.pending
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
        cdef int due = halving_visits(visits - 1, self.simulations, min(self.considered, here.edges))
        return select_halving(here, edges, &sigma, due)

    cdef void _gather(self, int tree, int wanted, int32_t* collisions) noexcept nogil:
        """Adds up to `wanted` leaves. Pending visits steer each descent away from the others."""
        # Halving counts pending visits as real ones, so it cannot go on past a collision.
        cdef int patience = 1 if self.considered else wanted
        cdef int collided = 0, node, i
        while wanted > 0 and collided < patience:
            node = self._descend(tree)
            if node:
                collisions[collided] = node
                collided += 1
            else:
                wanted -= 1
        for i in range(collided):
            self._release(tree, collisions[i])

    cdef inline int _descend(self, int tree) noexcept nogil:
        """Adds a leaf and returns 0, or returns the still unevaluated leaf that it ran into."""
        cdef int node = 0, slot
        cdef Node* here
        cdef Edge* edge
        while True:
            here = &self.nodes[tree, node]
            slot = self._select(tree, node)
            edge = &self._edges(tree, node)[slot]
            here.pending += 1
            edge.pending += 1
            if slot == here.expanded:
                break
            if not edge.visits:
                return edge.child
            node = edge.child
        here.expanded += 1
        edge.child = self.trees[tree].size
        self.trees[tree].size += 1
        self.nodes[tree, edge.child].parent = node
        self.nodes[tree, edge.child].slot = slot
        return 0

    cdef void _release(self, int tree, int node) noexcept nogil:
        """Takes back the pending visits of a descent that collided at `node`."""
        cdef int slot
        while node:
            node, slot = self.nodes[tree, node].parent, self.nodes[tree, node].slot
            self.nodes[tree, node].pending -= 1
            self._edges(tree, node)[slot].pending -= 1

    cdef bint _expand(
        self, int tree, int node, const float* logits, const float* noise, float value
    ) noexcept nogil:
        """Gives a node its value and sorted edges. Returns whether the model's output was sound."""
        cdef Node* here = &self.nodes[tree, node]
        cdef Edge* edges = self._edges(tree, node)
        cdef int room = self.edges.shape[2] if node else self.actions
        cdef int action, i, kept = 0, allowed = 0
        cdef float rank, top = -INFINITY
        cdef bint sound = isfinite(value) != 0
        for action in range(self.actions):
            if logits[action] == -INFINITY:
                continue
            allowed += 1
            top = max(top, logits[action])
            rank = logits[action] + noise[action] if noise else logits[action]
            sound &= isfinite(rank) != 0
            if kept == room and rank <= edges[kept - 1].rank:
                continue
            kept = min(kept + 1, room)
            i = kept - 1
            while i and edges[i - 1].rank < rank:
                edges[i].rank, edges[i].action = edges[i - 1].rank, edges[i - 1].action
                i -= 1
            edges[i].rank, edges[i].action = rank, action

        cdef double total = 0
        if kept < allowed:  # The mass of the actions that got no edge, ties with the last included.
            for action in range(self.actions):
                if logits[action] < edges[kept - 1].rank or (
                    logits[action] == edges[kept - 1].rank and action > edges[kept - 1].action
                ):
                    total += expf(logits[action] - top)
        for i in range(kept - 1, -1, -1):
            edges[i].prior_after = total
            edges[i].prior = expf(logits[edges[i].action] - top)
            total += edges[i].prior
        cdef float share = 1 / total
        for i in range(kept):
            edges[i].prior = max(edges[i].prior * share, FLT_MIN)
            edges[i].prior_after *= share
            edges[i].visits = edges[i].pending = 0

        here.value_sum = here.model_value = value
        here.visits, here.pending, here.expanded, here.favourite = 1, 0, 0, 0
        here.actions, here.edges = allowed, kept
        return sound and kept > 0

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
            edge.q = child.reward + child.discount * (child.value_sum / child.visits)
            edge.visits += 1
            edge.pending -= 1
            parent.value_sum += gain
            parent.visits += 1
            parent.pending -= 1
            bounds.low, bounds.high = min(bounds.low, edge.q), max(bounds.high, edge.q)
            # Choosing now is faster than on the way down, where each choice waits for the last.
            if self.considered and node and not parent.pending:
                parent.favourite = select_improved(parent, edge - child.slot, &self.weights[0])
            child = parent

    cdef int _best(self, int tree, int node) noexcept nogil:
        """The edge to play: halving's winner at a Gumbel root, otherwise the most visited."""
        cdef Node* here = &self.nodes[tree, node]
        cdef Edge* edges = self._edges(tree, node)
        cdef Sigma sigma
        if self.considered and not node:
            sigma = self._root_sigma(tree)
            return select_halving(here, edges, &sigma, sigma.most_visits)
        cdef int i, best = 0
        for i in range(1, here.expanded):
            if edges[i].visits > edges[best].visits or (
                edges[i].visits == edges[best].visits and edges[i].q > edges[best].q
            ):
                best = i
        return best

    cdef float _root_policy(self, int tree, float* policy) noexcept nogil:
        """Writes the search policy by action, and returns the search value."""
        cdef Node* root = &self.nodes[tree, 0]
        cdef Edge* edges = self._edges(tree, 0)
        cdef int i
        if root.visits > 1 and not self.considered:
            for i in range(root.expanded):
                policy[edges[i].action] = edges[i].visits / <float>(root.visits - 1)
            return root.value_sum / root.visits
        # Halving visits bad actions on purpose, so the mean return would understate the value.
        # With no simulations this gives the model's own policy and value.
        cdef Sigma sigma = self._root_sigma(tree)
        cdef double total = 0, value = 0
        cdef float q
        for i in range(root.edges):
            q = completed_q(&sigma, &edges[i])
            policy[edges[i].action] = edges[i].prior * boost(&sigma, q)
            total += policy[edges[i].action]
            value += <double>policy[edges[i].action] * q
        for i in range(root.edges):
            policy[edges[i].action] /= total
        return value / total


cdef inline _require(bint condition):
    if not condition:
        raise ValueError("the forest is not planted, or an argument does not fit its size")
