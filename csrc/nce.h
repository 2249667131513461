/* The NCE step of one group: scores, the gradients of the predictions, and the targets' steps.
 * A group is small enough to stay in the first-level cache through all three. */

/* The factors of the own words follow those of the shared ones. */
INLINE int own_place(const lbl_group *g) { return round_up_4(g->n) * round_up_4(g->n_shared); }

/* The own words of predictions i to i + 3. The padding repeats the first. */
INLINE void own_rows(const lbl_group *g, int i, float *rows[4]) {
    EACH(r, 4) rows[r] = g->own[(i + r < g->n ? i + r : i) * g->step];
}

INLINE void score_own(lbl_layout *l, const lbl_group *g, float *logits) {
    const ptrdiff_t pitch = g->step * (ptrdiff_t)l->stride;
    for (ptrdiff_t i = 0; i < g->n; i += 4) {
        const float *h = g->predictions + i * pitch;
        float *q[4];
        vec dots[4] = {0};
        own_rows(g, i, q);
        for (ptrdiff_t d = 0; d < l->width; d += LANES) {
            EACH(r, 4) dots[r] += AT(h + r * pitch + d) * AT(q[r] + d);
        }
        const vec sums = four_sums(dots);
        const quad offsets = column(q, l->stride - LBL_OFFSET);
        *(quad *)(logits + i) = (quad){sums[0], sums[1], sums[2], sums[3]} + offsets;
    }
}

/* Predictions in a tile of scores, which is four shared words wide. */
#define SCORE_ROWS (REGISTERS / 8)

INLINE void score_shared(lbl_layout *l, const lbl_group *g, float *logits) {
    const ptrdiff_t pitch = g->step * (ptrdiff_t)l->stride;
    for (ptrdiff_t j = 0; j < g->n_shared; j += 4) {
        float *q[4];
        EACH(c, 4) q[c] = g->shared[j + c];
        const quad four = column(q, l->stride - LBL_OFFSET);
        vec offsets = {four[0], four[1], four[2], four[3]};
        offsets = SHUFFLE(offsets, offsets, IN_QUADS(FIRST_QUAD, 0));
        for (ptrdiff_t i = 0; i < round_up_4(g->n); i += SCORE_ROWS) {
            const float *h = g->predictions + i * pitch;
            vec dots[SCORE_ROWS][4], sums[SCORE_ROWS];
            EACH(r, SCORE_ROWS) EACH(c, 4) dots[r][c] = splat(0);
            for (ptrdiff_t d = 0; d < l->width; d += LANES) {
                vec target[4];
                EACH(c, 4) target[c] = AT(q[c] + d);
                EACH(r, SCORE_ROWS) {
                    vec row = AT(h + r * pitch + d);
                    EACH(c, 4) dots[r][c] += row * target[c];
                }
                PREFETCH(*l);
            }
            EACH(r, SCORE_ROWS) sums[r] = quad_sums(dots[r]);
            EACH(level, QUADS / 2) EACH(r, SCORE_ROWS >> (level + 1)) {
                sums[r] = add_quads(sums[2 * r], sums[2 * r + 1]);
            }
            EACH(r, SCORE_ROWS / QUADS) {
                AT(logits) = sums[r] + offsets;
                logits += LANES;
            }
        }
    }
}

/* Returns how many weights there are, padded to a multiple of 16. */
INLINE int lay_out_weights(const lbl_group *g) {
    const int block = 4 * round_up_4(g->n);
    float *weights = g->weights;
    int count = own_place(g);
    if (g->noise_weights) {
        for (ptrdiff_t i = 0; i < round_up_4(g->n); i++) {
            *(quad *)(weights + 4 * i) = (quad){0} - (i < g->n ? g->noise_weights[i * g->step] : 0);
        }
        for (ptrdiff_t at = block; at < count; at += LANES) AT(weights + at) = AT(weights + at - block);
        for (ptrdiff_t j = g->n_shared % 4; j % 4; j++) {
            for (ptrdiff_t at = count - block + j; at < count; at += 4) weights[at] = 0;
        }
    }
    for (ptrdiff_t i = 0; g->own && i < g->n; i += 16, count += 16) {
        EACH(r, 16) weights[count + r] = r < g->n - i;
    }
    return count;
}

KERNEL float score(lbl_layout *layout, const lbl_group *group) {
    lbl_layout l = *layout;
    const lbl_group g = *group;
    const int count = lay_out_weights(&g);
    if (g.own) score_own(&l, &g, g.factors + own_place(&g));
    score_shared(&l, &g, g.factors);
    END(layout);
    return logistic(g.factors, g.weights, count);
}

/* Both gradients are products of the factors with a list of rows. They are worked out in tiles of
 * four rows of the result by a few registers. */
#define TILE_WIDTH (REGISTERS / 8)
#define ACROSS_ROW(width, tile, ...)                                                               \
    do {                                                                                           \
        ptrdiff_t d = 0;                                                                           \
        for (; d + TILE_WIDTH * LANES <= (width); d += TILE_WIDTH * LANES) {                       \
            tile(d, TILE_WIDTH, __VA_ARGS__);                                                      \
        }                                                                                          \
        EACH(rest, TILE_WIDTH) if (rest && d + rest * LANES == (width)) tile(d, rest, __VA_ARGS__); \
    } while (0)

INLINE void back_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_group *g, int i,
                      float *const own[4]) {
    const ptrdiff_t pitch = g->step * (ptrdiff_t)l->stride;
    float *out = g->d_predictions + i * pitch + d;
    vec total[4][TILE_WIDTH];
    if (g->own) {
        const float *factors = g->factors + own_place(g) + i;
        EACH(r, 4) EACH(v, vectors) total[r][v] = factors[r] * AT(own[r] + d + v * LANES);
    } else {
        EACH(r, 4) EACH(v, vectors) total[r][v] = g->adds ? AT(out + r * pitch + v * LANES) : splat(0);
    }
    const float *factors = g->factors + 4 * i;
    for (ptrdiff_t j = 0; j < g->n_shared; j += 4, factors += 4 * round_up_4(g->n)) EACH(c, 4) {
        vec q[TILE_WIDTH];
        EACH(v, vectors) q[v] = AT(g->shared[j + c] + d + v * LANES);
        EACH(r, 4) EACH(v, vectors) total[r][v] += factors[4 * r + c] * q[v];
        if (c % 2) PREFETCH(*l);
    }
    EACH(r, 4) EACH(v, vectors) AT(out + r * pitch + v * LANES) = total[r][v];
}

KERNEL void score_back(lbl_layout *layout, const lbl_group *group) {
    lbl_layout l = *layout;
    const lbl_group g = *group;
    for (ptrdiff_t i = 0; i < g.n; i += 4) {
        float *own[4] = {0};
        if (g.own) own_rows(&g, i, own);
        ACROSS_ROW(l.width, back_tile, &l, &g, i, own);
    }
    END(layout);
}

/* The rates are those of the shared rows, of the own rows, and then of their biases likewise. */
INLINE int bias_place(const lbl_group *g) { return round_up_4(g->n_shared) + round_up_4(g->n); }

INLINE void step_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_group *g, int j, vec squares[4]) {
    const ptrdiff_t pitch = g->step * (ptrdiff_t)l->stride;
    const float *factors = g->factors + j * round_up_4(g->n), *row = g->predictions + d;
    vec total[4][TILE_WIDTH];
    EACH(c, 4) EACH(v, vectors) total[c][v] = splat(0);
    for (ptrdiff_t i = 0; i < g->n; i += 2) {
        EACH(r, 2) {
            vec h[TILE_WIDTH];
            EACH(v, vectors) h[v] = AT(row + v * LANES);
            EACH(c, 4) EACH(v, vectors) total[c][v] += factors[c] * h[v];
            row += pitch, factors += 4;
        }
        PREFETCH(*l);
    }
    EACH(c, 4) {
        float *q = g->shared[j + c] + d;
        const float rate = g->rates[j + c];
        EACH(v, vectors) {
            AT(q + v * LANES) += rate * total[c][v];
            squares[c] += total[c][v] * total[c][v];
        }
    }
}

INLINE void step_shared(lbl_layout *l, const lbl_rule *rule, const lbl_group *g) {
    for (ptrdiff_t j = 0; j < g->n_shared; j += 4) {
        for (int corrects = 0;; corrects = 1) {
            vec squares[4] = {0};
            ACROSS_ROW(l->width, step_tile, l, g, j, squares);
            if (corrects || !rule->adagrad) break;
            const quad means = add_squares(l, g->shared + j, squares, 4);
            if (!went_too_far(rule->rate, g->rates + j, means)) break;
            to_corrections(rule->rate, g->rates + j, means);
        }
        if (!rule->bias_rate) continue;
        const quad *factors = (const quad *)(g->factors + j * round_up_4(g->n));
        quad d_biases = {0};
        for (ptrdiff_t i = 0; i < g->n; i += 4) {
            d_biases += (factors[i] + factors[i + 1]) + (factors[i + 2] + factors[i + 3]);
        }
        step_biases(rule, g->shared + j, l->stride, g->rates + bias_place(g) + j, d_biases);
    }
}

INLINE void step_own(lbl_layout *l, const lbl_rule *rule, const lbl_group *g, float *rates) {
    const ptrdiff_t pitch = g->step * (ptrdiff_t)l->stride;
    for (ptrdiff_t i = 0; i < g->n; i += 4) {
        const float *h = g->predictions + i * pitch;
        const quad factors = *(const quad *)(g->factors + own_place(g) + i);
        float *q[4];
        own_rows(g, i, q);
        for (int corrects = 0;; corrects = 1) {
            const quad steps = factors * *(const quad *)(rates + i);
            vec squares[4] = {0};
            for (ptrdiff_t d = 0; d < l->width; d += LANES) {
                EACH(r, 4) {
                    const vec x = AT(h + r * pitch + d);
                    AT(q[r] + d) += steps[r] * x;
                    squares[r] += x * x;
                }
                PREFETCH(*l);
            }
            if (corrects || !rule->adagrad) break;
            EACH(r, 4) squares[r] *= factors[r] * factors[r];
            const quad means = add_squares(l, q, squares, 4);
            if (!went_too_far(rule->rate, rates + i, means)) break;
            to_corrections(rule->rate, rates + i, means);
        }
        if (rule->bias_rate) step_biases(rule, q, l->stride, rates + bias_place(g) + i, factors);
    }
}

KERNEL void step_targets(lbl_layout *layout, const lbl_rule *given, const lbl_group *group) {
    BEGIN(layout);
    const lbl_group g = *group;
    const lbl_rule rule = *given;
    float *own_rates = g.rates + round_up_4(g.n_shared);
    for (ptrdiff_t j = 0; j < g.n_shared; j += 4) {
        rates_of(&rule, g.shared + j, stride, g.rates + j);
        if (rule.bias_rate) bias_rates_of(&rule, g.shared + j, stride, g.rates + bias_place(&g) + j);
    }
    for (ptrdiff_t i = 0; g.own && i < g.n; i += 4) {
        float *own[4];
        own_rows(&g, i, own);
        rates_of(&rule, own, stride, own_rates + i);
        if (rule.bias_rate) bias_rates_of(&rule, own, stride, own_rates + bias_place(&g) + i);
    }
    step_shared(&l, &rule, &g);
    if (g.own) step_own(&l, &rule, &g, own_rates);
    END(layout);
}
