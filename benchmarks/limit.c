/* The two things that training cannot outrun: moving its rows, and multiplying. */
#include <stdint.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
typedef float vec __attribute__((vector_size(4 * LANES)));

enum { AHEAD = 16, CHAINS = 12 };

/* Reads and writes each row once. `nothing` is 0, which the compiler cannot know. */
void touch(vec *const *rows, int64_t n, int64_t stride, float nothing) {
    for (int64_t i = 0; i + AHEAD < n; i++) {
        for (int64_t d = 0; d < stride / LANES; d++) {
            if (d % (16 / LANES) == 0) __builtin_prefetch(rows[i + AHEAD] + d, 0, 2);
            rows[i][d] += nothing;
        }
    }
}

/* Does about so many multiply-adds of single floats, in independent chains of whole registers. */
float multiply(int64_t count, float factor) {
    vec sums[CHAINS], b = (vec){0} + factor;
    for (int i = 0; i < CHAINS; i++) sums[i] = b + (float)i;
    for (int64_t n = count / (CHAINS * LANES); n > 0; n--) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * b + b;
    }
    for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];
    return sums[0][0];
}
