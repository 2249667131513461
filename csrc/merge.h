/* The merging of a thread's own copy of a row. */

/* The share of a change that is still news, given its product with what the other threads added
 * meanwhile. Changes in unrelated directions add up; one that the others have already made is not
 * made again, or many threads, each heading for the same optimum, would overshoot it together. */
INLINE float unmade(float mine_dot_theirs, float mine_squared) {
    if (mine_dot_theirs <= 0) return 1;
    return mine_dot_theirs < mine_squared ? 1 - mine_dot_theirs / mine_squared : 0;
}

KERNEL void merge(lbl_layout *layout, float *shared, const float *local, const float *base,
                  const float *mask, int n) {
    BEGIN(layout);
    for (ptrdiff_t i = 0; i < n; i++, shared += stride, local += stride, base += stride) {
        vec squares = splat(0), products = splat(0);
        for (ptrdiff_t d = 0; d < l.width; d += LANES) {
            vec mine = (AT(local + d) - AT(base + d)) * AT(mask + d);
            squares += mine * mine;
            products += mine * (AT(shared + d) - AT(base + d));
        }
        const float square = sum(squares);
        /* A write would take the row's cache lines from every other core, for nothing. */
        if (square == 0 && local[stride - LBL_OFFSET] == base[stride - LBL_OFFSET]) continue;
        const float share = unmade(sum(products), square);
        for (ptrdiff_t d = 0; d < l.width; d += LANES) {
            AT(shared + d) += share * (AT(local + d) - AT(base + d)) * AT(mask + d);
        }
        ptrdiff_t at = stride - LBL_OFFSET;
        const float mine = local[at] - base[at];
        shared[at] += mine * unmade(mine * (shared[at] - base[at]), mine * mine);
        for (at = stride - LBL_VECTOR_SUM; at <= stride - LBL_BIAS_SUM; at++) {
            shared[at] += local[at] - base[at];
        }
    }
}
