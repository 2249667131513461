/* Steps up the gradient, and the merging of a thread's own copy of a row. */

INLINE void step_bias(const lbl_rule *rule, float *row_end, float gradient) {
    float rate = rule->bias_rate;
    if (rule->adagrad) rate /= __builtin_sqrtf(row_end[-LBL_BIAS_SUM] += gradient * gradient);
    else rate *= row_end[-LBL_PACE];
    row_end[-LBL_OFFSET] += rate * gradient;
}

/* AdaGrad keeps one sum for a vector, of the mean over its components of the squared gradient. */
KERNEL void update(lbl_layout *layout, const lbl_rule *rule, float *const *rows, float *gradients,
                   float *d_biases, int n) {
    BEGIN(layout);
    const float mean = 1.f / l.dim;
    for (int i = 0; i < n; i += 4) {
        vec squares[4] = {0}, added = {0};
        if (rule->adagrad) {
            for (int d = 0; d < l.width; d += LANES) {
                EACH(p, 4) {
                    vec g = AT(gradients + (i + p) * stride + d);
                    squares[p] += g * g;
                }
            }
            added = four_sums(squares) * mean;
        }
        for (int p = 0; p < 4 && i + p < n; p++) {
            float *row = rows[i + p], *g = gradients + (i + p) * stride, rate = rule->rate;
            const float total = row[stride - LBL_VECTOR_SUM] + added[p];
            if (rule->adagrad) rate /= __builtin_sqrtf(total);
            else rate *= row[stride - LBL_PACE];
            for (int d = 0; d < l.width; d += LANES) {
                AT(row + d) += rate * AT(g + d);
                AT(g + d) = splat(0);
            }
            if (rule->adagrad) row[stride - LBL_VECTOR_SUM] = total;
            if (rule->bias_rate) step_bias(rule, row + stride, d_biases[i + p]);
            if (d_biases) d_biases[i + p] = 0;
            PREFETCH(l);
        }
    }
    END(layout);
}

KERNEL void update_noise(lbl_layout *layout, const lbl_rule *rule, const float *factors,
                         const float *predictions, int n, int step, float *const *noise,
                         int n_noise, float *scratch) {
    for (int j = 0; j < n_noise; j += 4, factors += 4 * round_up_4(n)) {
        BEGIN(layout);
        const int real = n_noise - j < 4 ? n_noise - j : 4;
        float d_biases[4] = {0};
        if (rule->bias_rate) {
            for (int i = 0; i < n; i++) EACH(r, 4) d_biases[r] += factors[4 * i + r];
        }
        /* SGD adds straight to the rows. AdaGrad needs the gradient's length first. */
        combination c = {.factors = factors, .predictions = predictions, .pitch = step * stride,
                         .count = n};
        EACH(r, 4) {
            c.out[r] = rule->adagrad ? scratch + r * stride : noise[j + r];
            c.rates[r] = rule->adagrad ? 1 : rule->rate * noise[j + r][stride - LBL_PACE];
        }
        combine(&l, &c, 0);
        END(layout);
        if (rule->adagrad) {
            update(layout, rule, noise + j, scratch, d_biases, real);
        } else if (rule->bias_rate) {
            for (int r = 0; r < real; r++) step_bias(rule, noise[j + r] + stride, d_biases[r]);
        }
    }
}

KERNEL void update_weights(lbl_layout *layout, float *weights, float *gradients, const float *mask,
                           float rate, int n) {
    BEGIN(layout);
    for (int i = 0; i < n; i++, weights += stride, gradients += stride) {
        for (int d = 0; d < l.width; d += LANES) {
            AT(weights + d) += rate * AT(mask + d) * AT(gradients + d);
            AT(gradients + d) = splat(0);
        }
    }
}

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
    for (int i = 0; i < n; i++, shared += stride, local += stride, base += stride) {
        vec squares = splat(0), products = splat(0);
        for (int d = 0; d < l.width; d += LANES) {
            vec mine = (AT(local + d) - AT(base + d)) * AT(mask + d);
            squares += mine * mine;
            products += mine * (AT(shared + d) - AT(base + d));
        }
        const float share = unmade(sum(products), sum(squares));
        for (int d = 0; d < l.width; d += LANES) {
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
