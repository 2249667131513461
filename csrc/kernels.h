/* Block arithmetic for log-bilinear models: the table of functions that Cython calls.
 *
 * A row is `stride` floats on a 64-byte boundary: the vector, zeros, and in its last three floats
 * the word's logit offset and AdaGrad sums, so that they cost no cache miss of their own.
 * Kernels work on the first `width` floats, a whole number of registers, which may cover those
 * three. They never leak into a result: every prediction and every gradient of a row is a product
 * with position weights, whose padding is zero.
 */
#ifndef LBL_KERNELS_H
#define LBL_KERNELS_H

#include <stddef.h>
#include <stdint.h>

/* Places in a row, counted back from its end. SGD keeps no sums. In the vector's sum's place it has
 * the row's pace: the share of the rate that it gets, which is 1 for all but very frequent words. */
enum { LBL_OFFSET = 1, LBL_BIAS_SUM = 2, LBL_VECTOR_SUM = 3, LBL_PACE = LBL_VECTOR_SUM };

enum {
    /* Kernels round counts of rows up to register tiles. Each buffer of rows, and each list of row
     * pointers, must stay valid for this many entries past its end. */
    LBL_SLACK = 16,
    LBL_BATCH = 16,      /* rows that are stepped at once */
    LBL_WIDEST_TILE = 13 /* registers */
};

typedef struct {
    int width, stride;
    int tile;            /* registers of a row that are worked on at once */
    float per_component; /* 1 / dim */
    /* Pieces of rows that will soon be needed. A core has few misses in flight, so the kernels ask
     * for one piece between two bits of work, rather than for all at once. */
    const char **prefetch, **prefetch_end, **prefetch_limit;
    /* Whether to ask for them as the only copy, which spares a second trip to the core that wrote
     * them last. */
    int claims_rows;
} lbl_layout;

typedef struct {
    float rate;      /* for the vector; 0 leaves the row alone */
    float bias_rate; /* for the offset; 0 leaves it alone */
    int adagrad;
} lbl_rule;

/* As one thread sees it: the first n_local rows are in its own copy. */
typedef struct {
    float *shared, *local;
    uint32_t n_local;
} lbl_matrix;

/* A window in which only the places beside the centre have weights of their own. */
typedef struct {
    int left, right;
    const float *far, *before, *after;
} lbl_window;

/* Predictions that share noise words. */
typedef struct {
    int n, n_noise;
    float **predictions, **d_predictions;
    float **own;   /* each prediction's observed word, which weighs 1; or NULL */
    float **noise; /* padded to a multiple of 4 with a row that belongs to no word */
    float *noise_weights;     /* what each noise word weighs, for each prediction */
    float **spare;            /* LBL_BATCH rows */
    float *weights, *factors; /* scratch, each of (n + 3) * (n_noise + 4) + LBL_SLACK floats */
} lbl_group;

/* A place beside the centre. Taps that share one of the centre's predictions follow each other. */
typedef struct {
    int offset, prediction;
    float weight;
} lbl_tap;

/* A run of centres that predict the words at their taps. Slots count from the first centre. */
typedef struct {
    int n, n_taps, n_predictions; /* the last two for each centre */
    int start, stop;              /* the slots that have a word */
    const lbl_tap *taps;
    float **targets;     /* by slot, to 3 past the last centre's taps. Those without a word must be finite */
    float **positions;   /* the weights that each prediction was made with */
    float *predictions;  /* rows, centre by centre */
    float *d_predictions;    /* what the noise words left; the observed words' part is added ... */
    int keeps_d_predictions; /* ... only if this is set */
    float **d_centres, **d_targets, *d_biases; /* the last two from `start` on */
    float *weights, *factors; /* scratch, each of n_taps * (n + 3) + LBL_SLACK floats */
    float *dots;              /* and of 4 * n_taps registers */
} lbl_band;

typedef struct {
    const char *name;
    int lanes; /* floats in a register */

    void (*find_rows)(lbl_layout *, const lbl_matrix *, float **rows, const uint32_t *words, int n);
    /* Queues the words' rows for prefetching. It writes past the queue's limit by fewer entries
     * than a row has floats. */
    void (*send_for_rows)(lbl_layout *, const lbl_matrix *, const uint32_t *words, int n);

    /* out[i] = base + the weighted sum of the window around rows[i]. `base` may be NULL. Even where
     * a side is empty, rows[-1] and rows[n] must be finite. */
    void (*slide)(lbl_layout *, const lbl_window *, float *out, float *const *rows, int n,
                  const float *base);
    /* Each row times each of the weights, row by row. */
    void (*multiply)(lbl_layout *, float *out, float *const *rows, int n, float *const *weights, int n_weights);
    /* out = base + sum over i of a[i] * b[i]. In both sums `base` may be NULL, or `out`. */
    void (*add_products)(lbl_layout *, float *out, const float *base, float *const *a,
                         float *const *b, int n);
    /* out = base + sum over i of factors[i] * rows[i] */
    void (*add_rows)(lbl_layout *, float *out, const float *base, float *const *rows,
                     const float *factors, int n);
    void (*scale)(lbl_layout *, float *row, float factor);

    /* Sets the gradients of the predictions, steps the target rows, and returns the NCE loss. */
    float (*step_group)(lbl_layout *, const lbl_rule *, const lbl_group *);
    /* Sets the gradients of the centres and the targets, and returns the loss of the observed words. */
    float (*observe)(lbl_layout *, const lbl_band *);
    /* Steps rows[i] along gradients[i], and unless `d_biases` is NULL its offset along d_biases[i]. */
    void (*step_rows)(lbl_layout *, const lbl_rule *, float *const *rows, float *const *gradients,
                      const float *d_biases, int n);

    /* weights += rate * gradients * mask, but by no more than `most` either way, and zeroes the gradients. */
    void (*step_weights)(lbl_layout *, float *weights, float *gradients, const float *mask,
                         float rate, float most);
    /* Adds to `shared` what a thread changed in its copy of n rows since they equalled `base`. */
    void (*merge)(lbl_layout *, float *shared, const float *local, const float *base,
                  const float *mask, int n);

    /* For mean contexts, on rows of `width` numbers, which is a multiple of 16. */
    void (*sum_bytes)(int16_t *total, const int8_t *const *rows, int n, size_t width);
    /* to += weight * (a + b + c - times * own) */
    void (*add_window)(float *to, const int16_t *a, const int16_t *b, const int16_t *c, const int8_t *own,
                       int16_t times, float weight, size_t width);
    void (*add_pair)(float *to, const int8_t *a, const int8_t *b, float weight, size_t width);
} lbl_kernels;

/* The i-th build that this CPU runs, best first, or NULL past the last, which is the baseline. */
const lbl_kernels *lbl_supported_kernels(int i);

/* Some CPUs pass over such a prefetch. */
int lbl_can_claim_rows(void);

#endif
