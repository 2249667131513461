/* Block arithmetic for log-bilinear models: the table of functions that Cython calls.
 *
 * A row is `stride` floats on a 64-byte boundary: the vector, zeros, and in its last three floats
 * the word's logit offset and AdaGrad sums, so that they cost no cache miss of their own.
 * Kernels work on the first `width` floats, a whole number of registers, which may cover those
 * three. They never leak into a result: every prediction and every gradient of a row is a product
 * with position weights, whose padding is zero.
 *
 * A kernel that steps rows reads all their rates first, and then adds each gradient to its row
 * straight from the registers. AdaGrad divides the rate by the root of the sum so far, or of this
 * step's own square if that is larger.
 */
#ifndef LBL_KERNELS_H
#define LBL_KERNELS_H

#include <stdint.h>

/* Places in a row, counted back from its end. SGD keeps no sums. In the vector's sum's place it has
 * the row's pace: the share of the rate that it gets, which is 1 for all but very frequent words. */
enum { LBL_OFFSET = 1, LBL_BIAS_SUM = 2, LBL_VECTOR_SUM = 3, LBL_PACE = LBL_VECTOR_SUM };

enum {
    /* Kernels round counts of rows up to register tiles. Each buffer of rows, and each list of row
     * pointers, must stay valid for this many entries past its end. */
    LBL_SLACK = 16,
    LBL_RUN = 8,        /* the most neighbouring predictions in one convolution */
    LBL_MOST_TAPS = 201 /* 100 words on each side */
};

typedef struct {
    int width, stride;
    float per_component; /* 1 / dim */
    /* Cache lines that will soon be needed. A core has only about ten misses in flight, so the
     * kernels ask for one line in each turn of their inner loops rather than for all at once. */
    const char **prefetch, **prefetch_end, **prefetch_limit;
} lbl_layout;

typedef struct {
    float rate;      /* for the vector */
    float bias_rate; /* for the offset; 0 leaves it alone */
    int adagrad;
} lbl_rule;

/* Predictions that are scored against the same target rows. Below, n4 is n rounded up to 4. */
typedef struct {
    int n, step; /* prediction i is at place i * step, in every array that has one for each */
    const float *predictions;
    float *d_predictions;
    int adds;             /* to d_predictions, rather than setting them */
    float *const *own;    /* each prediction's own observed word, which weighs 1; or NULL */
    float **shared;       /* padded to a multiple of 4 with a row that belongs to no word */
    int n_shared;
    /* If the shared words are noise, their weight for each prediction. If NULL, they are observed,
     * and the caller has put the weight of prediction i for word j in `weights`, at
     * (j / 4) * 4 * n4 + 4 * i + j % 4, with zeros for the padding. */
    const float *noise_weights;
    float *weights, *factors, *rates; /* scratch, each of n4 * (n_shared + 4) + 16 floats */
} lbl_group;

typedef struct {
    const char *name;
    int lanes; /* floats in a register */

    /* The words' rows: in `local` for the first n_local words, and in `shared` for the others. */
    void (*find_rows)(lbl_layout *, float **rows, const uint32_t *words, int n, float *shared,
                      float *local, uint32_t n_local);
    /* Queues the lines of those in `shared` for prefetching. It writes past the queue's limit by
     * fewer entries than a row has floats. */
    void (*send_for_rows)(lbl_layout *, const uint32_t *words, int n, const float *shared,
                          uint32_t n_local);

    /* out[i] = base + sum over t of weights[t] * rows[i + t]. `base` may be NULL. */
    void (*convolve)(lbl_layout *, float *out, float *const *rows, const float *weights, int taps,
                     int n, const float *base);
    /* Steps rows[start] to rows[stop - 1] along their gradients in `convolve`. */
    void (*convolve_back)(lbl_layout *, const lbl_rule *, const float *d_out, float *const *rows,
                          const float *weights, int taps, int n, int start, int stop);
    /* out[i] = weights[taps[i]] * row */
    void (*multiply)(lbl_layout *, float *out, const float *row, const float *weights,
                     const int *taps, int n);
    /* Steps the row along its gradient in `multiply`. */
    void (*multiply_back)(lbl_layout *, const lbl_rule *, const float *d_out, float *row,
                          const float *weights, const int *taps, int n);
    /* d_weights += sum over i of d_out[i] * rows[i]: one row of either product's other gradient. */
    void (*correlate)(lbl_layout *, float *d_weights, const float *d_out, float *const *rows,
                      int n);
    void (*scale)(lbl_layout *, float *row, float factor);

    /* Returns the group's NCE loss, and leaves the gradient factors in its scratch. */
    float (*score)(lbl_layout *, const lbl_group *);
    /* After `score`: the gradients of the predictions, rounded up to 4 of them. */
    void (*score_back)(lbl_layout *, const lbl_group *);
    /* After `score_back`: steps the shared rows, then the own ones. */
    void (*step_targets)(lbl_layout *, const lbl_rule *, const lbl_group *);

    /* weights += rate * gradients * mask, and zeroes the gradients. */
    void (*step_weights)(lbl_layout *, float *weights, float *gradients, const float *mask,
                         float rate, int n);
    /* Adds to `shared` what a thread changed in its copy of n rows since they equalled `base`. */
    void (*merge)(lbl_layout *, float *shared, const float *local, const float *base,
                  const float *mask, int n);
} lbl_kernels;

/* The i-th build that this CPU runs, best first, or NULL past the last, which is the baseline. */
const lbl_kernels *lbl_supported_kernels(int i);

#endif
