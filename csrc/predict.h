/* Predictions from word vectors and position weights, and their gradients.
 *
 * In both convolutions the window slides through a ring of registers, so that each row is touched
 * once. The loop over taps is unrolled by the ring's length, which spares moving them. */

#define TILE (REGISTERS / 4) /* positions at once in the forward pass */

/* A whole run under the default window has loops of its own, unrolled in full. With 16 registers
 * the ring is short, and the general loops spend as much on their bookkeeping as on their sums. */
enum { USUAL_TAPS = 11, USUAL_ROWS = USUAL_TAPS + LBL_RUN - 1 };
#define IS_USUAL(taps, n) (LANES == 8 && (taps) == USUAL_TAPS && (n) == LBL_RUN)
#define EACH_ROW(j) _Pragma("GCC unroll 18") for (int j = 0; j < USUAL_ROWS; j++)

KERNEL void convolve_usual(lbl_layout *layout, float *out, float *const *rows, const float *weights,
                           const float *base) {
    BEGIN(layout);
    for (ptrdiff_t d = 0; d < l.width; d += LANES) {
        vec h[LBL_RUN], c[USUAL_TAPS];
        EACH(p, LBL_RUN) h[p] = base ? AT(base + d) : splat(0);
        EACH_ROW(j) {
            const vec r = AT(rows[j] + d);
            if (j < USUAL_TAPS) c[j] = AT(weights + j * stride + d);
            EACH(p, LBL_RUN) if (0 <= j - p && j - p < USUAL_TAPS) h[p] += c[j - p] * r;
            if (j >= USUAL_TAPS - 1) AT(out + (j - USUAL_TAPS + 1) * stride + d) = h[j - USUAL_TAPS + 1];
            if (j % 3 == 0) PREFETCH(l);
        }
    }
    END(layout);
}

KERNEL void spread_back_usual(lbl_layout *layout, const float *d_out, float *const *rows,
                              const float *weights, const float *rates, vec *squares) {
    BEGIN(layout);
    for (ptrdiff_t d = 0; d < l.width; d += LANES) {
        vec d_h[LBL_RUN], c[USUAL_TAPS];
        EACH_ROW(j) {
            vec d_r = splat(0);
            if (j < LBL_RUN) d_h[j] = AT(d_out + j * stride + d);
            if (j < USUAL_TAPS) c[j] = AT(weights + j * stride + d);
            EACH(t, USUAL_TAPS) if (0 <= j - t && j - t < LBL_RUN) d_r += c[t] * d_h[j - t];
            AT(rows[j] + d) += rates[j] * d_r;
            squares[j] += d_r * d_r;
            if (j % 4 == 0) PREFETCH(l);
        }
    }
    END(layout);
}

KERNEL void convolve(lbl_layout *layout, float *out, float *const *rows, const float *weights,
                     int taps, int n, const float *base) {
    if (IS_USUAL(taps, n)) {
        convolve_usual(layout, out, rows, weights, base);
        return;
    }
    BEGIN(layout);
    for (ptrdiff_t i = 0; i < n; i += TILE, rows += TILE) {
        for (ptrdiff_t d = 0; d < l.width; d += LANES) {
            vec h[TILE], r[TILE];
            EACH(p, TILE) h[p] = base ? AT(base + d) : splat(0);
            EACH(p, TILE - 1) r[p] = AT(rows[p] + d);
            const float *c = weights + d;
            for (ptrdiff_t t = 0;; t += TILE) EACH(u, TILE) {
                if (t + u == taps) goto store;
                r[(u + TILE - 1) % TILE] = AT(rows[t + u + TILE - 1] + d);
                EACH(p, TILE) h[p] += AT(c) * r[(u + p) % TILE];
                c += stride;
                if (u % 4 == 0) PREFETCH(l);
            }
        store:
            EACH(p, TILE) AT(out + (i + p) * stride + d) = h[p];
        }
    }
    END(layout);
}

/* rows[j] += rates[j] * its gradient, and squares[j] += the gradient squared. */
KERNEL void spread_back(lbl_layout *layout, const float *d_out, float *const *rows,
                        const float *weights, int taps, int n, int stop, const float *rates,
                        vec *squares) {
    if (IS_USUAL(taps, n) && stop == USUAL_ROWS) {
        spread_back_usual(layout, d_out, rows, weights, rates, squares);
        return;
    }
    BEGIN(layout);
    for (ptrdiff_t d = 0; d < l.width; d += LANES) {
        vec d_h[LBL_RUN], d_r[LBL_RUN];
        EACH(p, LBL_RUN) {
            d_h[p] = p < n ? AT(d_out + p * stride + d) : splat(0);
            d_r[p] = splat(0);
        }
        const float *c = weights + d;
        for (ptrdiff_t t = 0;; t += LBL_RUN) EACH(u, LBL_RUN) {
            if (t + u == stop) goto next;
            if (t + u < taps) {
                EACH(p, LBL_RUN) d_r[(u + p) % LBL_RUN] += AT(c) * d_h[p];
                c += stride;
            }
            AT(rows[t + u] + d) += rates[t + u] * d_r[u];
            squares[t + u] += d_r[u] * d_r[u];
            d_r[u] = splat(0);
            if (u % 4 == 0) PREFETCH(l);
        }
    next:;
    }
    END(layout);
}

KERNEL void convolve_back(lbl_layout *layout, const lbl_rule *rule, const float *d_out,
                          float *const *rows, const float *weights, int taps, int n, int start,
                          int stop) {
    enum { MOST = LBL_MOST_TAPS + LBL_RUN + 4 };
    float rates[MOST];
    quad means[MOST / 4];
    vec squares[MOST] __attribute__((aligned(64)));
    for (ptrdiff_t j = 0; j < stop; j += 4) {
        rates_of(rule, rows + j, layout->stride, rates + j);
        EACH(r, 4) squares[j + r] = splat(0);
    }
    for (ptrdiff_t j = 0; j < start; j++) rates[j] = 0;
    spread_back(layout, d_out, rows, weights, taps, n, stop, rates, squares);
    if (!rule->adagrad) return;
    int too_far = 0;
    for (ptrdiff_t j = 0; j < start; j++) squares[j] = splat(0);
    for (ptrdiff_t j = 0; j < stop; j += 4) {
        means[j / 4] = add_squares(layout, rows + j, squares + j, stop - j);
        too_far |= went_too_far(rule->rate, rates + j, means[j / 4]);
    }
    if (!too_far) return;
    for (ptrdiff_t j = 0; j < stop; j += 4) to_corrections(rule->rate, rates + j, means[j / 4]);
    spread_back(layout, d_out, rows, weights, taps, n, stop, rates, squares);
}

KERNEL void multiply(lbl_layout *layout, float *out, const float *row, const float *weights,
                     const int *taps, int n) {
    BEGIN(layout);
    for (ptrdiff_t d = 0; d < l.width; d += LANES) {
        const vec r = AT(row + d);
        for (ptrdiff_t i = 0; i < n; i++) AT(out + i * stride + d) = AT(weights + taps[i] * stride + d) * r;
        PREFETCH(l);
    }
    END(layout);
}

KERNEL void multiply_back(lbl_layout *layout, const lbl_rule *rule, const float *d_out, float *row,
                          const float *weights, const int *taps, int n) {
    BEGIN(layout);
    float rate = rate_of(rule, row + stride);
    for (int corrects = 0; rate; corrects = 1) {
        vec squares = splat(0);
        for (ptrdiff_t d = 0; d < l.width; d += LANES) {
            vec d_r = splat(0);
            for (ptrdiff_t i = 0; i < n; i++) {
                d_r += AT(weights + taps[i] * stride + d) * AT(d_out + i * stride + d);
            }
            AT(row + d) += rate * d_r;
            squares += d_r * d_r;
            PREFETCH(l);
        }
        if (corrects || !rule->adagrad) break;
        const float mean = sum(squares) * l.per_component;
        row[stride - LBL_VECTOR_SUM] += mean;
        rate = correction(rule->rate, rate, mean);
    }
    END(layout);
}

KERNEL void correlate(lbl_layout *layout, float *d_weights, const float *d_out, float *const *rows,
                      int n) {
    BEGIN(layout);
    for (ptrdiff_t d = 0; d < l.width; d += LANES) {
        vec total = AT(d_weights + d);
        for (ptrdiff_t i = 0; i < n; i++) total += AT(d_out + i * stride + d) * AT(rows[i] + d);
        AT(d_weights + d) = total;
    }
}

KERNEL void scale(lbl_layout *layout, float *row, float factor) {
    for (ptrdiff_t d = 0; d < layout->width; d += LANES) AT(row + d) *= factor;
}
