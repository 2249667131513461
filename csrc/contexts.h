/* Sums of rows of bytes, for the pass that adds up contexts. Widths are multiples of 16, which the
 * loops say, so that the compiler's vector code needs no remainder of single numbers. */

KERNEL void sum_bytes(int16_t *restrict total, const int8_t *const *rows, int n, size_t width) {
    for (size_t d = 0; d < (width & -16); d++) total[d] = 0;
    int i = 0;
    for (; i + 1 < n; i += 2) {
        const int8_t *restrict a = rows[i], *restrict b = rows[i + 1];
        for (size_t d = 0; d < (width & -16); d++) total[d] += a[d] + b[d];
    }
    if (i == n) return;
    const int8_t *restrict last = rows[i];
    for (size_t d = 0; d < (width & -16); d++) total[d] += last[d];
}

KERNEL void add_window(float *restrict to, const int16_t *a, const int16_t *b, const int16_t *c,
                       const int8_t *own, int16_t times, float weight, size_t width) {
    for (size_t d = 0; d < (width & -16); d++) to[d] += weight * (int16_t)(a[d] + b[d] + c[d] - times * own[d]);
}

KERNEL void add_pair(float *restrict to, const int8_t *a, const int8_t *b, float weight, size_t width) {
    for (size_t d = 0; d < (width & -16); d++) to[d] += weight * (int16_t)(a[d] + b[d]);
}
