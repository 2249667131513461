/* A run of centres against the words around them, in the models that predict the context.
 * Scores, weights and factors have a row for each tap, and a column for each centre. */

INLINE void dots_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_band *b, ptrdiff_t first) {
    for (ptrdiff_t i = first; i < first + 4 && i < b->n; i++) {
        const float *h = b->predictions + i * b->n_predictions * l->stride;
        vec *dots = (vec *)b->dots + (i - first), row[LBL_WIDEST_TILE];
        for (const lbl_tap *tap = b->taps, *end = tap + b->n_taps; tap < end; h += l->stride) {
            start(vectors, row, from(h, d), 1);
            for (const int prediction = tap->prediction; tap < end && tap->prediction == prediction; tap++) {
                const float *q = from(b->targets[i + tap->offset], d);
                vec dot[3] = {d ? *dots : splat(0)}; /* several, so that none waits long for the last */
                EACH(v, vectors) dot[v % 3] += row[v] * AT(q + v * LANES);
                *dots = dot[0] + dot[1] + dot[2], dots += 4;
            }
        }
        prefetch(l);
    }
}

INLINE void band_logits(lbl_layout *l, const lbl_band *b) {
    typedef int32_t places __attribute__((vector_size(16)));
    const ptrdiff_t columns = round_up_4(b->n);
    for (int i = 0; i < b->n; i += 4) {
        ACROSS_ROW(l, dots_tile, l, b, i);
        const places centres = i + (places){0, 1, 2, 3};
        for (ptrdiff_t t = 0; t < b->n_taps; t++) {
            const lbl_tap tap = b->taps[t];
            const vec sums = four_sums((vec *)b->dots + 4 * t);
            const quad offsets = column(b->targets + i + tap.offset, l->stride - LBL_OFFSET);
            const places slots = centres + tap.offset;
            const places is_pair = (centres < b->n) & (slots >= b->start) & (slots < b->stop);
            *(quad *)(b->factors + t * columns + i) = (quad){sums[0], sums[1], sums[2], sums[3]} + offsets;
            *(quad *)(b->weights + t * columns + i) = (quad)(is_pair & (places)(tap.weight - (quad){0}));
        }
    }
    AT(b->weights + b->n_taps * columns) = splat(0);
}

INLINE void centres_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_band *b) {
    const ptrdiff_t columns = round_up_4(b->n);
    float *d_h = b->d_predictions;
    for (ptrdiff_t i = 0; i < b->n; i++) {
        const float *factor = b->factors + i;
        vec total[LBL_WIDEST_TILE], gradient[LBL_WIDEST_TILE];
        start_from(d, vectors, gradient, NULL);
        for (const lbl_tap *tap = b->taps, *end = tap + b->n_taps; tap < end; d_h += l->stride) {
            const int prediction = tap->prediction;
            start(vectors, total, from(d_h, d), 1);
            for (; tap < end && tap->prediction == prediction; tap++, factor += columns) {
                const float *q = from(b->targets[i + tap->offset], d);
                EACH(v, vectors) total[v] += *factor * AT(q + v * LANES);
            }
            if (b->keeps_d_predictions) store(vectors, from(d_h, d), total);
            const float *c = from(b->positions[prediction], d);
            EACH(v, vectors) gradient[v] += total[v] * AT(c + v * LANES);
        }
        store(vectors, from(b->d_centres[i], d), gradient);
        prefetch(l);
    }
}

INLINE void targets_tile(ptrdiff_t d, int vectors, lbl_layout *l, const lbl_band *b) {
    const ptrdiff_t columns = round_up_4(b->n);
    for (ptrdiff_t slot = b->start; slot < b->stop; slot++) {
        vec total[LBL_WIDEST_TILE];
        float d_bias = 0;
        start_from(d, vectors, total, NULL);
        for (ptrdiff_t t = 0; t < b->n_taps; t++) {
            const size_t i = slot - b->taps[t].offset;
            if (i >= (size_t)b->n) continue;
            const float *h = from(b->predictions + (i * b->n_predictions + b->taps[t].prediction) * l->stride, d);
            const float factor = b->factors[t * columns + i];
            EACH(v, vectors) total[v] += factor * AT(h + v * LANES);
            d_bias += factor;
        }
        store(vectors, from(b->d_targets[slot - b->start], d), total);
        b->d_biases[slot - b->start] = d_bias;
    }
}

KERNEL float observe(lbl_layout *layout, const lbl_band *band) {
    lbl_layout l = *layout;
    const lbl_band b = *band;
    band_logits(&l, &b);
    const float loss = logistic(b.factors, b.weights, b.n_taps * round_up_4(b.n));
    ACROSS_ROW(&l, centres_tile, &l, &b);
    ACROSS_ROW(&l, targets_tile, &l, &b);
    END(layout);
    return loss;
}
