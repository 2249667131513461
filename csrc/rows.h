/* From words to their rows. Whether a word is private is a coin's toss, so nothing branches on it. */

INLINE char *row_of(uint32_t word, size_t bytes, const lbl_matrix *m) {
    const size_t other = (size_t)m->local - (size_t)m->shared;
    return (char *)((size_t)m->shared + (other & -(size_t)(word < m->n_local)) + word * bytes);
}

KERNEL void find_rows(lbl_layout *layout, const lbl_matrix *matrix, float **rows,
                      const uint32_t *words, int n) {
    const size_t bytes = layout->stride * sizeof(float);
    const lbl_matrix m = *matrix;
    for (ptrdiff_t i = 0; i < n; i++) rows[i] = (float *)row_of(words[i], bytes, &m);
}

KERNEL void send_for_rows(lbl_layout *layout, const lbl_matrix *matrix, const uint32_t *words, int n) {
    const size_t bytes = layout->stride * sizeof(float), pieces = (bytes + PIECE - 1) / PIECE;
    const size_t last = bytes > PIECE ? bytes - PIECE : 0; /* it overlaps the one before */
    const lbl_matrix m = *matrix;
    const char **end = layout->prefetch_end, **limit = layout->prefetch_limit;
    for (ptrdiff_t i = 0; i < n && end < limit; i++, end += pieces) {
        const char *row = end[0] = row_of(words[i], bytes, &m);
        for (size_t piece = 1; piece < pieces - 1; piece++) end[piece] = row + piece * PIECE;
        end[pieces - 1] = row + last;
    }
    layout->prefetch_end = end;
}
