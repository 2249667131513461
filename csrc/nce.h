/* The NCE step: scores, the gradients of the predictions, and the targets' steps.
 * A group is small enough to stay in the first-level cache through all three. */

INLINE void pair_logits(lbl_layout *l, float *logits, float *const *predictions,
                        float *const *targets, int n) {
    for (ptrdiff_t i = 0; i < n; i += 4) {
        float *h[4], *q[4];
        vec dots[4] = {0};
        EACH(r, 4) h[r] = predictions[i + r], q[r] = targets[i + r];
        for (ptrdiff_t d = 0; d < l->width; d += LANES) EACH(r, 4) dots[r] += AT(h[r] + d) * AT(q[r] + d);
        const vec sums = four_sums(dots);
        const quad offsets = column(q, l->stride - LBL_OFFSET);
        *(quad *)(logits + i) = (quad){sums[0], sums[1], sums[2], sums[3]} + offsets;
    }
}

/* A group's factors are a matrix with a row for each prediction and a column for each noise word,
 * both padded to a multiple of 4. Those of the own words follow. */
INLINE int own_place(const lbl_group *g) { return round_up_4(g->n) * round_up_4(g->n_noise); }

/* Predictions in a tile of scores, which is four noise words wide. */
#define SCORE_ROWS (REGISTERS / 8)

INLINE void noise_logits(lbl_layout *l, const lbl_group *g) {
    const ptrdiff_t columns = round_up_4(g->n_noise);
    for (ptrdiff_t j = 0; j < columns; j += 4) {
        float *q[4];
        EACH(c, 4) q[c] = g->noise[j + c];
        const quad offsets = column(q, l->stride - LBL_OFFSET);
        for (ptrdiff_t i = 0; i < g->n; i += SCORE_ROWS) {
            float *h[SCORE_ROWS];
            vec dots[SCORE_ROWS][4], sums[SCORE_ROWS];
            EACH(r, SCORE_ROWS) h[r] = g->predictions[i + r];
            EACH(r, SCORE_ROWS) EACH(c, 4) dots[r][c] = AT(h[r]) * AT(q[c]);
            IN_PAIRS for (ptrdiff_t d = LANES; d < l->width; d += LANES) {
                vec row[SCORE_ROWS];
                EACH(r, SCORE_ROWS) row[r] = AT(h[r] + d);
                EACH(c, 4) EACH(r, SCORE_ROWS) dots[r][c] += row[r] * AT(q[c] + d);
            }
            EACH(r, SCORE_ROWS) sums[r] = quad_sums(dots[r]);
            EACH(level, QUADS / 2) EACH(r, SCORE_ROWS >> (level + 1)) {
                sums[r] = add_quads(sums[2 * r], sums[2 * r + 1]);
            }
            EACH(r, SCORE_ROWS) {
                const vec all = sums[r / QUADS];
                const int at = 4 * (r % QUADS);
                const quad four = {all[at], all[at + 1], all[at + 2], all[at + 3]};
                *(quad *)(g->factors + (i + r) * columns + j) = four + offsets;
            }
        }
    }
}

/* Returns how many weights there are. A noise word's is below zero. */
INLINE int lay_out_weights(const lbl_group *g) {
    const ptrdiff_t columns = round_up_4(g->n_noise), n_own = g->own ? g->n : 0;
    float *weights = g->weights;
    for (ptrdiff_t i = 0; i < round_up_4(g->n); i++, weights += columns) {
        const vec weight = splat(i < g->n ? -g->noise_weights[i] : 0);
        for (ptrdiff_t j = 0; j < columns; j += LANES) AT(weights + j) = weight;
        for (ptrdiff_t j = g->n_noise; j < columns; j++) *from(weights, j) = 0;
    }
    for (ptrdiff_t i = 0; i < n_own; i += LANES) AT(weights + i) = splat(1);
    AT(weights + n_own) = splat(0);
    return own_place(g) + n_own;
}

/* Both gradients are sums of rows times factors. Two are made at once if the registers hold them. */
#define AT_ONCE(vectors) (2 * (vectors) + 3 <= REGISTERS ? 2 : 1)
typedef vec totals[2][LBL_WIDEST_TILE];

/* total[r] += sum over i of factors[r * apart + i * step] * rows[i] */
INLINE void accumulate(ptrdiff_t d, int vectors, int count, totals total, float *const *rows,
                       const float *factors, ptrdiff_t apart, ptrdiff_t step, ptrdiff_t n) {
    for (float *const *end = rows + n; rows < end; rows++, factors += step) {
        const float *row = from(*rows, d);
        EACH(v, vectors) EACH(r, count) total[r][v] += factors[r * apart] * AT(row + v * LANES);
    }
}

INLINE void start(int vectors, vec *total, const float *row, float factor) {
    EACH(v, vectors) total[v] = factor * AT(row + v * LANES);
}

INLINE void start_from(ptrdiff_t d, int vectors, vec *total, const float *base) {
    if (base) start(vectors, total, from(base, d), 1);
    else EACH(v, vectors) total[v] = splat(0);
}

INLINE void store(int vectors, float *row, const vec *total) {
    EACH(v, vectors) AT(row + v * LANES) = total[v];
}

INLINE void back_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_group *g) {
    const ptrdiff_t columns = round_up_4(g->n_noise), count = AT_ONCE(vectors), skip = !g->own;
    for (ptrdiff_t i = 0; i < g->n; i += count) {
        const float *factors = g->factors + i * columns, *own = g->factors + own_place(g) + i;
        totals total;
        EACH(r, count) {
            const float *first = from(skip ? g->noise[0] : g->own[i + r], d);
            start(vectors, total[r], first, skip ? factors[r * columns] : own[r]);
        }
        accumulate(d, vectors, count, total, g->noise + skip, factors + skip, columns, 1, g->n_noise - skip);
        EACH(r, count) if (!r || i + r < g->n) store(vectors, from(g->d_predictions[i + r], d), total[r]);
        prefetch(l);
    }
}

/* The gradients of so many noise words from the j-th on, into the spare rows. */
INLINE void noise_tile(ptrdiff_t d, int vectors, const lbl_group *g, ptrdiff_t j, int words) {
    const ptrdiff_t columns = round_up_4(g->n_noise), count = AT_ONCE(vectors);
    for (ptrdiff_t at = 0; at < words; at += count) {
        const float *factors = g->factors + j + at;
        totals total;
        EACH(c, count) start(vectors, total[c], from(g->predictions[0], d), factors[c]);
        accumulate(d, vectors, count, total, g->predictions + 1, factors + columns, 1, columns, g->n - 1);
        EACH(c, count) store(vectors, from(g->spare[at + c], d), total[c]);
    }
}

INLINE void step_noise(lbl_layout *l, const lbl_rule *rule, const lbl_group *g) {
    const ptrdiff_t columns = round_up_4(g->n_noise);
    for (int j = 0; j < g->n_noise; j += LBL_BATCH) {
        ACROSS_ROW(l, noise_tile, g, j, batch(g->n_noise - j));
        step_batch(l, rule, g->noise + j, g->spare, NULL, batch(g->n_noise - j));
    }
    for (ptrdiff_t j = 0; rule->bias_rate && j < columns; j += 4) {
        quad d_biases = {0};
        for (ptrdiff_t i = 0; i < g->n; i++) d_biases += *(const quad *)(g->factors + i * columns + j);
        step_biases(l->stride, rule, g->noise + j, (const float *)&d_biases, 4);
    }
}

KERNEL float step_group(lbl_layout *layout, const lbl_rule *given, const lbl_group *group) {
    BEGIN(layout);
    const lbl_group g = *group;
    const lbl_rule rule = *given;
    float *own_factors = g.factors + own_place(&g);
    if (g.own) pair_logits(&l, own_factors, g.predictions, g.own, g.n);
    noise_logits(&l, &g);
    const float loss = logistic(g.factors, g.weights, lay_out_weights(&g));
    ACROSS_ROW(&l, back_tile, &l, &g);
    END(layout);
    if (!rule.rate) return loss;
    step_noise(layout, &rule, &g);
    if (!g.own) return loss;
    for (int i = 0; i < g.n; i += LBL_BATCH) {
        step_batch(layout, &rule, g.own + i, g.predictions + i, own_factors + i, batch(g.n - i));
    }
    step_biases(stride, &rule, g.own, own_factors, g.n);
    return loss;
}

INLINE void rows_tile(ptrdiff_t d, int vectors, float *out, const float *base, float *const *rows,
                      const float *factors, int n) {
    totals total;
    start_from(d, vectors, total[0], base);
    accumulate(d, vectors, 1, total, rows, factors, 0, 1, n);
    store(vectors, from(out, d), total[0]);
}

KERNEL void add_rows(lbl_layout *layout, float *out, const float *base, float *const *rows,
                     const float *factors, int n) {
    ACROSS_ROW(layout, rows_tile, out, base, rows, factors, n);
}
