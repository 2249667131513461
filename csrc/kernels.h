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

#include <stdint.h>

/* Places in a row, counted back from its end. SGD keeps no sums. In the vector's sum's place it has
 * the row's pace: the share of the rate that it gets, which is 1 for all but very frequent words. */
enum { LBL_OFFSET = 1, LBL_BIAS_SUM = 2, LBL_VECTOR_SUM = 3, LBL_PACE = LBL_VECTOR_SUM };

/* Kernels round counts of rows up to register tiles. Each buffer of rows, and each list of row
 * pointers, must stay valid for this many entries past its end. */
enum { LBL_SLACK = 16 };

typedef struct {
    int dim, width, stride;
    /* Cache lines that the next block needs. A core has only about ten misses in flight, so the
     * kernels ask for one line in each turn of their inner loops rather than for all at once. */
    const char **prefetch, **prefetch_end;
} lbl_layout;

typedef struct {
    float rate;      /* for the vector */
    float bias_rate; /* for the offset; 0 leaves it alone */
    int adagrad;
} lbl_rule;

typedef struct {
    const char *name;
    int lanes; /* floats in a register */

    /* out[i] = base + sum over t of weights[t] * rows[i + t]. `base` may be NULL. */
    void (*convolve)(lbl_layout *, float *out, float *const *rows, const float *weights, int taps,
                     int n, const float *base);
    /* Adds the gradients of `convolve` to d_rows and, unless NULL, d_weights and d_base. */
    void (*convolve_back)(lbl_layout *, const float *d_out, float *const *rows,
                          const float *weights, int taps, int n, float *d_rows, float *d_weights,
                          float *d_base);
    /* out[i] = weights[taps[i]] * rows[slots[i]] */
    void (*multiply)(lbl_layout *, float *out, float *const *rows, const int *slots,
                     const float *weights, const int *taps, int n);
    /* Adds the gradients of `multiply` to d_rows and, unless NULL, d_weights. */
    void (*multiply_back)(lbl_layout *, const float *d_out, float *const *rows, const int *slots,
                          const float *weights, const int *taps, int n, float *d_rows,
                          float *d_weights);
    void (*scale)(lbl_layout *, float *row, float factor);

    /* logits[i] = predictions[which[i]] . targets[slots[i]] + its offset */
    void (*score_observed)(lbl_layout *, float *logits, const float *predictions, const int *which,
                           float *const *targets, const int *slots, int n);
    /* A group of n predictions, `step` rows apart, against each of its noise words. Entry (i, j)
     * of `logits` and `weights` is at (j / 4) * 4 * n4 + 4 * i + j % 4, where n4 is n rounded up
     * to 4; the padding weighs 0. */
    void (*score_noise)(lbl_layout *, float *logits, float *weights, const float *predictions,
                        const float *noise_weights, int n, int step, float *const *noise,
                        int n_noise);
    /* Turns logits into gradient factors: w (1 - sigmoid) for an observed word, whose weight w is
     * positive, and w sigmoid for a noise word, whose weight is negative. Returns the loss.
     * `n` is a multiple of 16. */
    float (*logistic)(float *logits, const float *weights, int n);
    /* Sets d_predictions, rounded up to 4 rows, to the noise words' share of the gradient. */
    void (*noise_back)(lbl_layout *, float *d_predictions, const float *factors, int n, int step,
                       float *const *noise, int n_noise);
    /* Adds the gradients of `score_observed`; d_targets and d_biases are indexed by slot. */
    void (*observed_back)(lbl_layout *, const float *factors, const float *predictions,
                          const int *which, float *const *targets, const int *slots, int n,
                          float *d_predictions, float *d_targets, float *d_biases);

    /* Steps the noise words' rows. `scratch` is 4 rows of zeros, and is left so. */
    void (*update_noise)(lbl_layout *, const lbl_rule *, const float *factors,
                         const float *predictions, int n, int step, float *const *noise,
                         int n_noise, float *scratch);
    /* Steps each row along its gradient, and zeroes the gradients. */
    void (*update)(lbl_layout *, const lbl_rule *, float *const *rows, float *gradients,
                   float *d_biases, int n);
    /* weights += rate * gradients * mask, and zeroes the gradients. */
    void (*update_weights)(lbl_layout *, float *weights, float *gradients, const float *mask,
                           float rate, int n);
    /* Adds to `shared` what a thread changed in its copy of n rows since they equalled `base`. */
    void (*merge)(lbl_layout *, float *shared, const float *local, const float *base,
                  const float *mask, int n);
} lbl_kernels;

/* The i-th build that this CPU runs, best first, or NULL past the last, which is the baseline. */
const lbl_kernels *lbl_supported_kernels(int i);

#endif
