/* From words to their rows. Whether a word is private is a coin's toss, so nothing branches on it. */

KERNEL void find_rows(lbl_layout *layout, float **rows, const uint32_t *words, int n, float *shared,
                      float *local, uint32_t n_local) {
    const size_t bytes = layout->stride * sizeof(float), other = (size_t)local - (size_t)shared;
    for (ptrdiff_t i = 0; i < n; i++) {
        rows[i] = (float *)((size_t)shared + (other & -(size_t)(words[i] < n_local)) + words[i] * bytes);
    }
}

KERNEL void send_for_rows(lbl_layout *layout, const uint32_t *words, int n, const float *shared,
                          uint32_t n_local) {
    typedef size_t addresses __attribute__((vector_size(4 * LANES), aligned(8), may_alias));
    enum { AT_ONCE = sizeof(addresses) / sizeof(size_t) };
    const size_t lines = layout->stride / 16;
    const char **end = layout->prefetch_end, **limit = layout->prefetch_limit;
    addresses first = {0};
    EACH(line, AT_ONCE) first[line] = (size_t)shared + 64 * line;
    for (ptrdiff_t i = 0; i < n && end < limit; i++) {
        addresses next = first + words[i] * lines * 64;
        for (size_t line = 0; line < lines; line += AT_ONCE, next += 64 * AT_ONCE) {
            *(addresses *)(end + line) = next;
        }
        end += lines & -(size_t)(words[i] >= n_local);
    }
    layout->prefetch_end = end;
}
