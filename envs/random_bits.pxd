from libc.stdint cimport uint64_t


cdef inline uint64_t next_bits(uint64_t* state) noexcept nogil:
    """SplitMix64, whose streams are unrelated even from neighbouring seeds."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = (state[0] ^ state[0] >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return z ^ z >> 31


cdef inline int below(uint64_t* state, int bound) noexcept nogil:
    return ((next_bits(state) >> 32) * bound) >> 32


cdef inline double uniform(uint64_t* state) noexcept nogil:
    return (next_bits(state) >> 11) / 9007199254740992.0
