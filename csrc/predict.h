/* Predictions from word vectors and position weights. Their gradients take the same kernels.
 *
 * Where a window's far places share the weights c, and S_p is its sum with the centre,
 *
 *     h_p = c * (S_p - r_p) + (c_before - c) * r_{p-1} + (c_after - c) * r_{p+1}
 *
 * S_p is one addition and one subtraction away from S_{p-1}, however wide the window is. */

/* Each register of a row takes six here, so a run is gone through a few registers at a time. */
#define SLIDE_WIDTH (REGISTERS / 8)

INLINE void slide_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_window *w, float *out,
                       float *const *rows, int n, const float *base, int is_flat) {
    vec far[SLIDE_WIDTH], before[SLIDE_WIDTH], after[SLIDE_WIDTH];
    vec sum[SLIDE_WIDTH], near[3][SLIDE_WIDTH];
    const ptrdiff_t next_tile = d + vectors * LANES;
    EACH(v, vectors) {
        const ptrdiff_t at = d + v * LANES;
        far[v] = AT(w->far + at);
        before[v] = (AT(w->before + at) - far[v]) * (float)(w->left > 0);
        after[v] = (AT(w->after + at) - far[v]) * (float)(w->right > 0);
        near[0][v] = AT(rows[-1] + at), near[1][v] = AT(rows[0] + at), sum[v] = splat(0);
    }
    for (ptrdiff_t j = -w->left; j < w->right; j++) {
        EACH(v, vectors) sum[v] += AT(rows[j] + d + v * LANES);
        __builtin_prefetch(rows[j] + next_tile);
    }
    float *const *ahead = rows + w->right, *const *behind = rows - w->left;
    out = from(out, d);
    /* Three centres in a turn, so that the near rows change roles and not registers. */
    for (ptrdiff_t p = 0;; p += 3) EACH(u, 3) {
        if (p + u == n) return;
        const float *entering = ahead[p + u], *next = rows[p + u + 1], *leaving = behind[p + u];
        __builtin_prefetch(entering + next_tile);
        EACH(v, vectors) {
            const ptrdiff_t at = d + v * LANES;
            sum[v] += AT(entering + at);
            vec h = (sum[v] - near[(u + 1) % 3][v]) * far[v];
            if (base) h += AT(base + at);
            sum[v] -= AT(leaving + at);
            if (!is_flat) h += before[v] * near[u][v];
            near[(u + 2) % 3][v] = AT(next + at);
            if (!is_flat) h += after[v] * near[(u + 2) % 3][v];
            AT(out + v * LANES) = h;
        }
        out += l->stride;
    }
}

INLINE void slide_across(lbl_layout *l, const lbl_window *w, float *out, float *const *rows, int n,
                         const float *base, int is_flat) {
    ptrdiff_t d = 0;
    for (; d + SLIDE_WIDTH * LANES <= l->width; d += SLIDE_WIDTH * LANES) {
        slide_tile(d, SLIDE_WIDTH, l, w, out, rows, n, base, is_flat);
    }
    EACH(rest, SLIDE_WIDTH) {
        if (rest && d + rest * LANES == l->width) slide_tile(d, rest, l, w, out, rows, n, base, is_flat);
    }
}

KERNEL void slide(lbl_layout *layout, const lbl_window *window, float *out, float *const *rows, int n,
                  const float *base) {
    lbl_layout l = *layout;
    const lbl_window w = *window;
    if (base) slide_across(&l, &w, out, rows, n, base, 0);
    else if (w.before == w.far && w.after == w.far) slide_across(&l, &w, out, rows, n, NULL, 1);
    else slide_across(&l, &w, out, rows, n, NULL, 0);
    END(layout);
}

INLINE void multiply_tile(ptrdiff_t d, int vectors, lbl_layout *l, float *out, float *const *rows, int n,
                          float *const *weights, int n_weights) {
    for (ptrdiff_t i = 0; i < n; i++) {
        vec r[LBL_WIDEST_TILE];
        start(vectors, r, from(rows[i], d), 1);
        for (ptrdiff_t j = 0; j < n_weights; j++, out += l->stride) {
            float *c = from(weights[j], d), *h = from(out, d);
            EACH(v, vectors) AT(h + v * LANES) = r[v] * AT(c + v * LANES);
        }
    }
}

KERNEL void multiply(lbl_layout *layout, float *out, float *const *rows, int n, float *const *weights,
                     int n_weights) {
    lbl_layout l = *layout;
    ACROSS_ROW(&l, multiply_tile, &l, out, rows, n, weights, n_weights);
}

INLINE void products_tile(ptrdiff_t d, int vectors, lbl_layout *l, float *out, const float *base,
                          float *const *a, float *const *b, int n) {
    vec total[LBL_WIDEST_TILE];
    start_from(d, vectors, total, base);
    for (ptrdiff_t i = 0; i < n; i++) {
        const float *x = from(a[i], d), *y = from(b[i], d);
        EACH(v, vectors) total[v] += AT(x + v * LANES) * AT(y + v * LANES);
    }
    store(vectors, from(out, d), total);
    prefetch(l);
}

KERNEL void add_products(lbl_layout *layout, float *out, const float *base, float *const *a,
                         float *const *b, int n) {
    ACROSS_ROW(layout, products_tile, layout, out, base, a, b, n);
}

KERNEL void scale(lbl_layout *layout, float *row, float factor) {
    for (ptrdiff_t d = 0; d < layout->width; d += LANES) AT(row + d) *= factor;
}
