/* SGD and AdaGrad. AdaGrad keeps one sum for a vector, of the mean over its components of the
 * squared gradient. It divides the rate by the root of the sum so far, or of this step's own square
 * if that is larger. The square is known only once the step is made, so in that rare case a second
 * pass takes the excess back. A row whose sum or pace is not above zero is held still.
 *
 * Rows are stepped in batches, with all rates read first, so that no step waits for a root. */

INLINE quad rates_of(const lbl_rule *rule, quad kept) {
    typedef int32_t flags __attribute__((vector_size(16)));
    return (quad)((flags)(rule->adagrad ? rule->rate / quad_sqrt(kept) : rule->rate * kept) & (kept > 0));
}

INLINE void step_tile(ptrdiff_t d, int vectors, lbl_layout *l, float *const *rows, float *const *along,
                      const float *steps, vec *squares, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) {
        float *row = from(rows[i], d), *direction = from(along[i], d);
        vec square[2] = {squares[i]};
        const float step = steps[i];
        EACH(v, vectors) {
            const vec x = AT(direction + v * LANES);
            square[v % 2] += x * x;
            AT(row + v * LANES) += step * x;
        }
        squares[i] = square[0] + square[1];
        prefetch(l);
    }
}

/* Row i's gradient is factors[i] times along[i]. `factors` may be NULL, for ones. */
KERNEL __attribute__((noinline)) void step_batch(lbl_layout *layout, const lbl_rule *given, float *const *rows,
                                                 float *const *along, const float *factors, int n) {
    BEGIN(layout);
    const lbl_rule rule = *given;
    quad kept[LBL_BATCH / 4], steps[LBL_BATCH / 4];
    vec squares[LBL_BATCH] __attribute__((aligned(64)));
    for (ptrdiff_t i = 0; i < n; i += 4) {
        kept[i / 4] = column(rows + i, stride - LBL_VECTOR_SUM);
        steps[i / 4] = rates_of(&rule, kept[i / 4]);
        if (factors) steps[i / 4] *= *(const quad *)(factors + i);
        EACH(r, 4) squares[i + r] = splat(0);
    }
    ACROSS_ROW(&l, step_tile, &l, rows, along, (float *)steps, squares, n);
    END(layout);
    for (ptrdiff_t i = 0; rule.adagrad && i < n; i += 4) {
        const vec sums = four_sums(squares + i);
        quad means = (quad){sums[0], sums[1], sums[2], sums[3]} * l.per_component;
        if (factors) means *= *(const quad *)(factors + i) * *(const quad *)(factors + i);
        EACH(r, 4) if (i + r < n) rows[i + r][stride - LBL_VECTOR_SUM] += means[r];
        typedef int64_t pairs __attribute__((vector_size(16)));
        const pairs over = (pairs)(means > kept[i / 4]);
        if (__builtin_expect(!(over[0] | over[1]), 1)) continue;
        for (ptrdiff_t r = 0; r < 4 && i + r < n; r++) {
            if (!(means[r] > kept[i / 4][r] && kept[i / 4][r] > 0)) continue;
            const float excess = steps[i / 4][r] * (1 - __builtin_sqrtf(kept[i / 4][r] / means[r]));
            for (ptrdiff_t d = 0; d < l.width; d += LANES) AT(rows[i + r] + d) -= excess * AT(along[i + r] + d);
        }
    }
}

INLINE void step_biases(ptrdiff_t stride, const lbl_rule *rule, float *const *rows,
                        const float *gradients, int n) {
    for (ptrdiff_t i = 0; rule->bias_rate && i < n; i++) {
        float *end = rows[i] + stride;
        const float kept = end[rule->adagrad ? -LBL_BIAS_SUM : -LBL_PACE];
        const float square = gradients[i] * gradients[i];
        if (kept <= 0) continue;
        const float share = rule->adagrad ? 1 / __builtin_sqrtf(kept > square ? kept : square) : kept;
        end[-LBL_OFFSET] += rule->bias_rate * share * gradients[i];
        if (rule->adagrad) end[-LBL_BIAS_SUM] = kept + square;
    }
}

INLINE int batch(int left) { return left < LBL_BATCH ? left : LBL_BATCH; }

KERNEL void step_rows(lbl_layout *l, const lbl_rule *rule, float *const *rows,
                      float *const *gradients, const float *d_biases, int n) {
    for (int i = 0; i < n; i += LBL_BATCH) step_batch(l, rule, rows + i, gradients + i, NULL, batch(n - i));
    if (d_biases) step_biases(l->stride, rule, rows, d_biases, n);
}

KERNEL void step_weights(lbl_layout *layout, float *weights, float *gradients, const float *mask,
                         float rate, float most) {
    for (ptrdiff_t d = 0; d < layout->width; d += LANES) {
        const vec step = rate * AT(mask + d) * AT(gradients + d);
        AT(weights + d) += choose(step > most, splat(most), choose(step < -most, splat(-most), step));
        AT(gradients + d) = splat(0);
    }
}
