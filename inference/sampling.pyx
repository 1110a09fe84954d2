"""Draws a node's actions from a policy that is one categorical for each control.

A point has a number for each control, in units of its levels. A continuous control's is anywhere
within half a level of the one that was drawn.
"""

from libc.math cimport INFINITY, NAN, expf, logf
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcmp

from random_bits cimport below, uniform

import numpy as np


def draw(
    const float[:, ::1] logits,
    const int32_t[:] places,
    const uint64_t[::1] seeds,
    const int32_t[::1] levels,
    bint continuous,
    float sharpness,
    bint with_mode,
    float[:, :, ::1] points,
    float[:, ::1] priors,
):
    """For each of `places`, fills its `points`, and its row of `priors` with their logits.

    They are drawn from beta, the policy to the power `sharpness`, and the prior is corrected for
    that: draws * policy / beta. Repeats get -inf. `with_mode` makes the first the likeliest point.
    There is a seed for each tree, and a node's draws depend on nothing else in the batch.
    """
    cdef int samples = points.shape[1], controls = levels.shape[0], trees = seeds.shape[0]
    cdef int row, point, control, first, columns = 0
    cdef bint fits = trees and samples and controls and points.shape[2] == controls
    fits &= places.shape[0] <= min(logits.shape[0], priors.shape[0]) and priors.shape[1] == samples
    for control in range(controls):
        fits &= levels[control] > 0
        columns += levels[control]
    for row in range(places.shape[0]):
        fits &= 0 <= places[row] < points.shape[0]
    if not fits or columns != logits.shape[1]:
        raise ValueError("the arrays do not fit each other")

    cdef float[::1] shares = np.empty(columns, np.float32)
    cdef int32_t[::1] order = np.empty(samples, np.int32)
    cdef Draws draws = Draws(
        samples, controls, continuous, sharpness, with_mode, 0, &shares[0], &order[0], NULL
    )
    cdef float* drawn
    with nogil:
        for row in range(places.shape[0]):
            draws.state = seeds[places[row] % trees] + (<uint64_t>(places[row] // trees) << 32)
            draws.priors, drawn, first = &priors[row, 0], &points[places[row], 0, 0], 0
            for point in range(samples):
                draws.priors[point], order[point] = 0, point
            for control in range(controls):
                _draw_control(&draws, &logits[row, first], levels[control], drawn + control)
                first += levels[control]
            _merge_repeats(&draws, drawn)


cdef struct Draws:
    int samples
    int controls
    bint continuous
    float sharpness
    bint with_mode
    uint64_t state  # Of the random numbers.
    float* shares  # Scratch: beta, by level, before it is normalised.
    int32_t* order  # Which point takes each stratum.
    float* priors


cdef void _draw_control(Draws* draws, const float* logits, int levels, float* out) noexcept nogil:
    """One draw from each of `samples` strata of equal mass, so that no likely level is missed."""
    cdef int i, level, point, mode = 0, last = 0, samples = draws.samples
    cdef bint exact = draws.controls == 1 and not draws.continuous
    cdef double total = 0, passed = 0, target, offset = uniform(&draws.state)
    cdef float share, excess, within
    for level in range(levels):
        mode = level if logits[level] > logits[mode] else mode
    for level in range(levels):
        excess = logits[level] - logits[mode]
        draws.shares[level] = 0 if excess == -INFINITY else expf(draws.sharpness * excess)
        total += draws.shares[level]
        last = level if draws.shares[level] else last
    for i in range(samples - 1, 0, -1):
        point = below(&draws.state, i + 1)
        draws.order[i], draws.order[point] = draws.order[point], draws.order[i]

    level = 0
    for i in range(samples):
        point, target = draws.order[i], (i + offset) / samples * total
        while level < last and passed + draws.shares[level] <= target:
            passed += draws.shares[level]
            level += 1
        share = draws.shares[level]
        if draws.with_mode and not point and not exact:
            out[0] = mode
            continue
        within = (target - passed) / share - 0.5 if draws.continuous else 0
        out[point * draws.controls] = min(max(level + within, 0), levels - 1)
        excess = logits[level] - logits[mode]
        if exact:  # The chance that a level is among the draws is known, and stands in for them.
            draws.priors[point] = excess - logf(min(1, samples * share / total))
        else:
            draws.priors[point] += (1 - draws.sharpness) * excess
    if total != total:  # The tree raises at this.
        draws.priors[0] = NAN


cdef void _merge_repeats(Draws* draws, const float* points) noexcept nogil:
    cdef int point, first, size = draws.controls
    cdef float* priors = draws.priors
    for point in range(1, draws.samples):
        for first in range(point):
            if points[first * size] == points[point * size] and not memcmp(
                points + first * size, points + point * size, 4 * size
            ):
                if size > 1 or draws.continuous:
                    priors[first] += logf(1 + expf(priors[point] - priors[first]))
                priors[point] = -INFINITY
                break
