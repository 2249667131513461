/* Predictions from word vectors and position weights, and their gradients. */

/* Positions in a tile. The backward pass keeps three registers for each. */
#define TILE (REGISTERS / 4)

/* The window slides through registers, so each row is loaded once for a tile. */
KERNEL void convolve(lbl_layout *layout, float *out, float *const *rows, const float *weights,
                     int taps, int n, const float *base) {
    BEGIN(layout);
    for (int i = 0; i < n; i += TILE) {
        for (int d = 0; d < l.width; d += LANES) {
            vec h[TILE], r[TILE];
            EACH(p, TILE) h[p] = base ? AT(base + d) : splat(0);
            EACH(p, TILE - 1) r[p + 1] = AT(rows[i + p] + d);
            for (int t = 0; t < taps; t++) {
                vec c = AT(weights + t * stride + d);
                EACH(p, TILE - 1) r[p] = r[p + 1];
                r[TILE - 1] = AT(rows[i + t + TILE - 1] + d);
                EACH(p, TILE) h[p] += c * r[p];
            }
            PREFETCH(l);
            EACH(p, TILE) AT(out + (i + p) * stride + d) = h[p];
        }
    }
    END(layout);
}

INLINE void convolve_back_tile(lbl_layout *l, const vec d_h[TILE], int d, float *const *rows,
                               const float *weights, int taps, float *d_rows, float *d_weights) {
    const ptrdiff_t stride = l->stride;
    vec d_r[TILE], r[TILE];
    EACH(p, TILE) d_r[p] = splat(0);
    EACH(p, TILE - 1) r[p + 1] = AT(rows[p] + d);
    for (int t = 0; t < taps; t++) {
        vec c = AT(weights + t * stride + d);
        AT(d_rows + t * stride + d) += d_r[0] + c * d_h[0];
        EACH(p, TILE - 1) d_r[p] = d_r[p + 1] + c * d_h[p + 1];
        if (d_weights) {
            EACH(p, TILE - 1) r[p] = r[p + 1];
            r[TILE - 1] = AT(rows[t + TILE - 1] + d);
            vec d_c[2] = {AT(d_weights + t * stride + d), splat(0)};
            EACH(p, TILE) d_c[p % 2] += d_h[p] * r[p];
            AT(d_weights + t * stride + d) = d_c[0] + d_c[1];
        }
        if (t % 2) PREFETCH(*l);
    }
    EACH(p, TILE - 1) AT(d_rows + (taps + p) * stride + d) += d_r[p];
}

KERNEL void convolve_back(lbl_layout *layout, const float *d_out, float *const *rows,
                          const float *weights, int taps, int n, float *d_rows, float *d_weights,
                          float *d_base) {
    BEGIN(layout);
    for (int i = 0; i < n; i += TILE) {
        for (int d = 0; d < l.width; d += LANES) {
            vec d_h[TILE];
            EACH(p, TILE) d_h[p] = i + p < n ? AT(d_out + (i + p) * stride + d) : splat(0);
            if (d_base) {
                vec total = AT(d_base + d);
                EACH(p, TILE) total += d_h[p];
                AT(d_base + d) = total;
            }
            float *d_tile = d_rows + i * stride;
            if (d_weights) convolve_back_tile(&l, d_h, d, rows + i, weights, taps, d_tile, d_weights);
            else convolve_back_tile(&l, d_h, d, rows + i, weights, taps, d_tile, NULL);
        }
    }
    END(layout);
}

KERNEL void multiply(lbl_layout *layout, float *out, float *const *rows, const int *slots,
                     const float *weights, const int *taps, int n) {
    BEGIN(layout);
    for (int i = 0; i < n; i++, out += stride) {
        const float *r = rows[slots[i]], *c = weights + taps[i] * stride;
        for (int d = 0; d < l.width; d += LANES) AT(out + d) = AT(c + d) * AT(r + d);
        PREFETCH(l);
    }
    END(layout);
}

KERNEL void multiply_back(lbl_layout *layout, const float *d_out, float *const *rows,
                          const int *slots, const float *weights, const int *taps, int n,
                          float *d_rows, float *d_weights) {
    BEGIN(layout);
    for (int i = 0; i < n; i++, d_out += stride) {
        const float *r = rows[slots[i]], *c = weights + taps[i] * stride;
        float *d_r = d_rows + slots[i] * stride;
        float *d_c = d_weights ? d_weights + taps[i] * stride : NULL;
        for (int d = 0; d < l.width; d += LANES) {
            vec d_h = AT(d_out + d);
            AT(d_r + d) += AT(c + d) * d_h;
            if (d_c) AT(d_c + d) += AT(r + d) * d_h;
        }
        PREFETCH(l);
    }
    END(layout);
}

KERNEL void scale(lbl_layout *layout, float *row, float factor) {
    for (int d = 0; d < layout->width; d += LANES) AT(row + d) *= factor;
}
