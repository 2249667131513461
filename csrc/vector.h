/* The vector type of one build. The including file defines LANES, REGISTERS and TARGET. */
#include <stddef.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "kernels.h"

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

#define KERNEL static TARGET
#define INLINE static inline __attribute__((always_inline)) TARGET
#define AT(pointer) (*(vec *)(pointer))
/* A loop over a register tile, which must be unrolled for its arrays to live in registers. */
#if defined(__clang__)
/* Given a count, Clang unrolls by that before inlining has made n a constant. */
#define EACH(i, n) _Pragma("clang loop unroll(full)") for (int i = 0; i < (n); i++)
#define IN_PAIRS /* unrolling a loop of unknown length only slows Clang's code */
#else
#define IN_PAIRS _Pragma("GCC unroll 2")
#define EACH(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)
#endif

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

/* A quad is four neighbouring lanes. */
#define QUADS (LANES / 4)
#if LANES == 4
#define IN_QUADS(f, k) f(0, k)
#elif LANES == 8
#define IN_QUADS(f, k) f(0, k), f(4, k)
#else
#define IN_QUADS(f, k) f(0, k), f(4, k), f(8, k), f(12, k)
#endif
#define ALTERNATE(q, k) q + k, q + k + 2, LANES + q + k, LANES + q + k + 2
#define WHOLE_QUAD(q, k) 2 * q + k, 2 * q + k + 1, 2 * q + k + 2, 2 * q + k + 3
#define FIRST_QUAD(q, k) 0, 1, 2, 3

INLINE vec splat(float x) { return x - (vec){0}; }

INLINE quad quad_sqrt(quad x) {
#if defined(__x86_64__)
    return (quad)_mm_sqrt_ps((__m128)x);
#else
    EACH(i, 4) x[i] = __builtin_sqrtf(x[i]);
    return x;
#endif
}

INLINE quad column(float *const rows[4], ptrdiff_t at) {
    return (quad){rows[0][at], rows[1][at], rows[2][at], rows[3][at]};
}

INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

/* In each quad: a0 + a1, a2 + a3, b0 + b1, b2 + b3. */
INLINE vec add_lanes(vec a, vec b) {
    return SHUFFLE(a, b, IN_QUADS(ALTERNATE, 0)) + SHUFFLE(a, b, IN_QUADS(ALTERNATE, 1));
}

/* The sums of neighbouring quads of a, then those of b. */
INLINE vec add_quads(vec a, vec b) {
    return SHUFFLE(a, b, IN_QUADS(WHOLE_QUAD, 0)) + SHUFFLE(a, b, IN_QUADS(WHOLE_QUAD, 4));
}

/* In each quad: that quad's sum in v[0], v[1], v[2] and v[3]. */
INLINE vec quad_sums(const vec v[4]) {
    return add_lanes(add_lanes(v[0], v[1]), add_lanes(v[2], v[3]));
}

/* The first quad holds the sums of all lanes of v[0], v[1], v[2] and v[3]. */
INLINE vec four_sums(const vec v[4]) {
    vec sums = quad_sums(v);
    EACH(level, QUADS / 2) sums = add_quads(sums, sums);
    return sums;
}

INLINE float sum(vec v) {
    EACH(level, QUADS / 2) v = add_quads(v, v);
    v = add_lanes(v, v);
    return v[0] + v[1];
}

INLINE int round_up_4(int n) { return (n + 3) & ~3; }

/* Kernels copy the layout to the stack, where stores through `vec` cannot alias it. */
#define BEGIN(layout) lbl_layout l = *(layout); const ptrdiff_t stride = l.stride
#define END(layout) (layout)->prefetch = l.prefetch

enum { PIECE = 256 }; /* bytes that are prefetched at once */

#if defined(__x86_64__)
#define PREFETCH_TO_WRITE(line) __asm__("prefetchw %0" : : "m"(*(line)))
#else
#define PREFETCH_TO_WRITE(line) __builtin_prefetch(line, 1, 2)
#endif

INLINE void prefetch(lbl_layout *l) {
    if (l->prefetch == l->prefetch_end) return;
    const char *piece = *l->prefetch++;
    if (l->claims_rows) EACH(line, PIECE / 64) PREFETCH_TO_WRITE(piece + 64 * line);
    else EACH(line, PIECE / 64) __builtin_prefetch(piece + 64 * line, 0, 2);
}

/* Calls work(d, vectors, ...) for each tile of a row: that many registers from float d on. The count
 * is a constant in each call, so its loops unroll, and a row of up to 13 registers has no loop over
 * its components at all. Such loops spend more instructions on counting than on arithmetic. */
#define TILE_OF(vectors, work, ...) case vectors: work(d, vectors, __VA_ARGS__); break;
#define ACROSS_ROW(l, ...)                                                                         \
    for (ptrdiff_t d = 0; d < (l)->width; d += (l)->tile * LANES) {                                \
        const size_t left = (size_t)((l)->width - d) / LANES;                                      \
        switch (left < (size_t)(l)->tile ? left : (size_t)(l)->tile) {                             \
            TILE_OF(1, __VA_ARGS__) TILE_OF(2, __VA_ARGS__) TILE_OF(3, __VA_ARGS__)                \
            TILE_OF(4, __VA_ARGS__) TILE_OF(5, __VA_ARGS__) TILE_OF(6, __VA_ARGS__)                \
            TILE_OF(7, __VA_ARGS__) TILE_OF(8, __VA_ARGS__) TILE_OF(9, __VA_ARGS__)                \
            TILE_OF(10, __VA_ARGS__) TILE_OF(11, __VA_ARGS__) TILE_OF(12, __VA_ARGS__)             \
            TILE_OF(LBL_WIDEST_TILE, __VA_ARGS__)                                                  \
        default: __builtin_unreachable();                                                          \
        }                                                                                          \
    }

/* Hides where a pointer came from, so that it is used with constant offsets. Otherwise the compiler
 * keeps an index for each register of a tile, and runs out of room for them. */
INLINE float *from(const float *row, ptrdiff_t d) {
    row += d;
    __asm__("" : "+r"(row));
    return (float *)row;
}
