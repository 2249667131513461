/* SGD and AdaGrad. AdaGrad keeps one sum for a vector, of the mean over its components of the
 * squared gradient. That mean is known only once the step is made. If it exceeds the whole sum so
 * far, which is rare, a second pass takes back as much as leaves the step at the rate itself. */

INLINE float rate_of(const lbl_rule *rule, const float *row_end) {
    const float kept = row_end[-LBL_VECTOR_SUM];
    if (kept <= 0) return 0;
    return rule->adagrad ? rule->rate / __builtin_sqrtf(kept) : rule->rate * kept;
}

/* A row whose sum or pace is not above zero is held still. */
INLINE quad scaled_rates(float rate, int adagrad, quad kept) {
    typedef int32_t flags __attribute__((vector_size(16)));
    return (quad)((flags)(adagrad ? rate / quad_sqrt(kept) : rate * kept) & (kept > 0));
}

/* Of four rows at once, which costs no more divisions than one. */
INLINE void rates_of(const lbl_rule *rule, float *const rows[4], ptrdiff_t stride, float *rates) {
    const quad kept = column(rows, stride - LBL_VECTOR_SUM);
    *(quad *)rates = scaled_rates(rule->rate, rule->adagrad, kept);
}

INLINE void bias_rates_of(const lbl_rule *rule, float *const rows[4], ptrdiff_t stride, float *rates) {
    const quad kept = column(rows, stride - (rule->adagrad ? LBL_BIAS_SUM : LBL_PACE));
    *(quad *)rates = scaled_rates(rule->bias_rate, rule->adagrad, kept);
}

/* Returns what it added. Rows past the first n must have squares of 0. */
INLINE quad add_squares(const lbl_layout *l, float *const rows[4], const vec squares[4], int n) {
    const vec sums = four_sums(squares);
    const quad means = (quad){sums[0], sums[1], sums[2], sums[3]} * l->per_component;
    EACH(r, 4) if (r < n) rows[r][l->stride - LBL_VECTOR_SUM] += means[r];
    return means;
}

INLINE int went_too_far(float rate, const float *rates, quad means) {
    typedef int64_t pairs __attribute__((vector_size(16)));
    const pairs over = (pairs)(*(const quad *)rates * *(const quad *)rates * means > rate * rate);
    return __builtin_expect((over[0] | over[1]) != 0, 0);
}

/* What must be added to the rate that was `used`. */
INLINE float correction(float rate, float used, float mean) {
    return used * used * mean > rate * rate ? rate / __builtin_sqrtf(mean) - used : 0;
}

INLINE void to_corrections(float rate, float *rates, quad means) {
    EACH(r, 4) rates[r] = correction(rate, rates[r], means[r]);
}

INLINE void step_biases(const lbl_rule *rule, float *const rows[4], ptrdiff_t stride,
                        const float *rates, quad gradients) {
    const quad squares = gradients * gradients;
    quad steps = *(const quad *)rates * gradients;
    if (rule->adagrad && went_too_far(rule->bias_rate, rates, squares)) {
        EACH(r, 4) steps[r] += correction(rule->bias_rate, rates[r], squares[r]) * gradients[r];
    }
    EACH(r, 4) rows[r][stride - LBL_OFFSET] += steps[r];
    EACH(r, 4) if (rule->adagrad) rows[r][stride - LBL_BIAS_SUM] += squares[r];
}

KERNEL void step_weights(lbl_layout *layout, float *weights, float *gradients, const float *mask,
                         float rate, int n) {
    BEGIN(layout);
    for (ptrdiff_t i = 0; i < n; i++, weights += stride, gradients += stride) {
        for (ptrdiff_t d = 0; d < l.width; d += LANES) {
            AT(weights + d) += rate * AT(mask + d) * AT(gradients + d);
            AT(gradients + d) = splat(0);
        }
    }
}
