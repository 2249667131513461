/* SGD and AdaGrad. AdaGrad keeps one sum for a vector, of the mean over its components of the
 * squared gradient. */

INLINE float rate_of(const lbl_rule *rule, const float *row_end) {
    const float kept = row_end[-LBL_VECTOR_SUM];
    return rule->adagrad ? rule->rate / __builtin_sqrtf(kept) : rule->rate * kept;
}

/* Of four rows at once, which costs no more divisions than one. */
INLINE void rates_of(const lbl_rule *rule, float *const rows[4], ptrdiff_t stride, float *rates) {
    const quad kept = column(rows, stride - LBL_VECTOR_SUM);
    *(quad *)rates = rule->adagrad ? rule->rate / quad_sqrt(kept) : rule->rate * kept;
}

INLINE void bias_rates_of(const lbl_rule *rule, float *const rows[4], ptrdiff_t stride, float *rates) {
    const quad kept = column(rows, stride - (rule->adagrad ? LBL_BIAS_SUM : LBL_PACE));
    *(quad *)rates = rule->adagrad ? rule->bias_rate / quad_sqrt(kept) : rule->bias_rate * kept;
}

INLINE void add_squares(const lbl_layout *l, float *const rows[4], const vec squares[4], int n) {
    const vec means = four_sums(squares) * l->per_component;
    EACH(r, 4) if (r < n) rows[r][l->stride - LBL_VECTOR_SUM] += means[r];
}

INLINE void step_biases(const lbl_rule *rule, float *const rows[4], ptrdiff_t stride,
                        const float *rates, quad gradients) {
    const quad steps = *(const quad *)rates * gradients, squares = gradients * gradients;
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
