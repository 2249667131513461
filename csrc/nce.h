/* Scores, the logistic loss, and their gradients. */

KERNEL void score_observed(lbl_layout *layout, float *logits, const float *predictions,
                           const int *which, float *const *targets, const int *slots, int n) {
    BEGIN(layout);
    for (int i = 0; i < n; i += 4) {
        const float *h[4], *q[4];
        vec dots[4];
        EACH(p, 4) {
            int pair = i + p < n ? i + p : i;
            h[p] = predictions + which[pair] * stride;
            q[p] = targets[slots[pair]];
            dots[p] = splat(0);
        }
        for (int d = 0; d < l.width; d += LANES) {
            EACH(p, 4) dots[p] += AT(h[p] + d) * AT(q[p] + d);
        }
        PREFETCH(l);
        vec scores = four_sums(dots);
        EACH(p, 4) logits[i + p] = scores[p] + q[p][stride - LBL_OFFSET];
    }
    END(layout);
}

KERNEL void observed_back(lbl_layout *layout, const float *factors, const float *predictions,
                          const int *which, float *const *targets, const int *slots, int n,
                          float *d_predictions, float *d_targets, float *d_biases) {
    BEGIN(layout);
    for (int i = 0; i < n; i++) {
        const float g = factors[i], *h = predictions + which[i] * stride, *q = targets[slots[i]];
        float *d_h = d_predictions + which[i] * stride, *d_q = d_targets + slots[i] * stride;
        for (int d = 0; d < l.width; d += LANES) {
            AT(d_h + d) += g * AT(q + d);
            AT(d_q + d) += g * AT(h + d);
        }
        d_biases[slots[i]] += g;
        PREFETCH(l);
    }
    END(layout);
}

/* Predictions in a tile of scores, which is four noise words wide. */
#define SCORE_ROWS (REGISTERS / 8)

KERNEL void score_noise(lbl_layout *layout, float *logits, float *weights,
                        const float *predictions, const float *noise_weights, int n, int step,
                        float *const *noise, int n_noise) {
    BEGIN(layout);
    const ptrdiff_t pitch = step * stride;
    const ivec column_of_lane = {IN_QUADS(FIRST_QUAD, 0)};
    const float *row_weights = weights; /* those of the first four noise words serve for all */
    for (int i = 0; i < round_up_4(n); i++) {
        const float weight = i < n ? -noise_weights[i * step] : 0;
        EACH(c, 4) weights[4 * i + c] = weight;
    }
    for (int j = 0; j < n_noise; j += 4) {
        const float *q[4];
        EACH(c, 4) q[c] = noise[j + c];
        vec offsets = {q[0][stride - LBL_OFFSET], q[1][stride - LBL_OFFSET],
                       q[2][stride - LBL_OFFSET], q[3][stride - LBL_OFFSET]};
        offsets = SHUFFLE(offsets, offsets, IN_QUADS(FIRST_QUAD, 0));
        for (int i = 0; i < round_up_4(n); i += SCORE_ROWS) {
            const float *h = predictions + i * pitch;
            vec dots[SCORE_ROWS][4], sums[SCORE_ROWS];
            EACH(r, SCORE_ROWS) EACH(c, 4) dots[r][c] = splat(0);
            for (int d = 0; d < l.width; d += LANES) {
                vec column[4];
                EACH(c, 4) column[c] = AT(q[c] + d);
                EACH(r, SCORE_ROWS) {
                    vec row = AT(h + r * pitch + d);
                    EACH(c, 4) dots[r][c] += row * column[c];
                }
                PREFETCH(l);
            }
            EACH(r, SCORE_ROWS) sums[r] = quad_sums(dots[r]);
            EACH(level, QUADS / 2) EACH(r, SCORE_ROWS >> (level + 1)) {
                sums[r] = add_quads(sums[2 * r], sums[2 * r + 1]);
            }
            EACH(r, SCORE_ROWS / QUADS) {
                ivec real = column_of_lane < n_noise - j;
                AT(logits) = sums[r] + offsets;
                AT(weights) = (vec)(real & (ivec)AT(row_weights + 4 * (i + r * QUADS)));
                logits += LANES;
                weights += LANES;
            }
        }
    }
    END(layout);
}

/* exp(-x) for x >= 0, as 2^k times a Taylor polynomial. Past 20 it stays at exp(-20), which keeps
 * the squares of gradients clear of slow subnormal numbers. */
INLINE vec exp_minus(vec x) {
    const float round_to_integer = 0x1.8p23f, ln2 = 0.69314718f;
    x = choose(x > 20, splat(20), x);
    vec k = x * (-1 / ln2) + round_to_integer;
    vec r = (round_to_integer - k) * ln2 - x;
    vec p = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    return p * (vec)((((ivec)k + 127) & 255) << 23);
}

KERNEL float logistic(float *logits, const float *weights, int n) {
    vec loss = splat(0);
    for (int i = 0; i < n; i += LANES) {
        vec w = AT(weights + i);
        /* `error` is the logit, signed so that it is positive when the label would be missed. */
        vec error = (vec)((ivec)AT(logits + i) ^ (~(ivec)w & INT32_MIN));
        vec size = (vec)((ivec)error & INT32_MAX), e = exp_minus(size);
        /* One division gives both 1 / (1 + e) and z, where log(1 + e) = 2 atanh z. */
        vec both = 1 / ((1 + e) * (2 + e)), z = e * (1 + e) * both, z2 = z * z;
        vec log1p = z * (2 + z2 * (2.f / 3 + z2 * (2.f / 5 + z2 * (2.f / 7 + z2 * (2.f / 9)))));
        ivec missed = error > 0;
        AT(logits + i) = w * choose(missed, splat(1), e) * (2 + e) * both;
        loss += (vec)((ivec)w & INT32_MAX) * (log1p + (vec)(missed & (ivec)size));
    }
    return sum(loss);
}

/* Both gradients of the noise scores are products of the factors with a list of rows, four rows of
 * the result at a time: over the noise words for d_predictions, over the predictions for d_noise. */
typedef struct {
    float *out[4];
    const float *factors;
    float *const *noise;      /* the rows to combine are these ... */
    const float *predictions; /* ... or these */
    ptrdiff_t pitch;
    int count, column_block;
    float rates[4];
} combination;

INLINE void combine_tile(lbl_layout *l, const combination *c, int over_noise, int d, int vectors) {
    vec total[4][4];
    EACH(r, 4) EACH(v, vectors) total[r][v] = splat(0);
    for (int k = 0; k < c->count; k++) {
        const float *row = over_noise ? c->noise[k] : c->predictions + k * c->pitch;
        const float *g = c->factors + (over_noise ? (k >> 2) * c->column_block + (k & 3) : 4 * k);
        vec x[4];
        EACH(v, vectors) x[v] = AT(row + d + v * LANES);
        EACH(r, 4) EACH(v, vectors) total[r][v] += g[over_noise ? 4 * r : r] * x[v];
        if (k % 2) PREFETCH(*l);
    }
    EACH(r, 4) EACH(v, vectors) {
        if (over_noise) AT(c->out[r] + d + v * LANES) = total[r][v];
        else AT(c->out[r] + d + v * LANES) += c->rates[r] * total[r][v];
    }
}

INLINE void combine(lbl_layout *l, const combination *c, int over_noise) {
    const int most = REGISTERS == 32 ? 4 : 2;
    int d = 0;
    for (; d + most * LANES <= l->width; d += most * LANES) combine_tile(l, c, over_noise, d, most);
    EACH(rest, most) {
        if (rest && d + rest * LANES == l->width) combine_tile(l, c, over_noise, d, rest);
    }
}

KERNEL void noise_back(lbl_layout *layout, float *d_predictions, const float *factors, int n,
                       int step, float *const *noise, int n_noise) {
    BEGIN(layout);
    for (int i = 0; i < n; i += 4) {
        combination c = {.factors = factors + 4 * i, .noise = noise, .count = n_noise,
                         .column_block = 4 * round_up_4(n)};
        EACH(r, 4) c.out[r] = d_predictions + (i + r) * step * stride;
        combine(&l, &c, 1);
    }
    END(layout);
}
