/* Every build of csrc/ that this CPU runs, against plain loops in double precision. It needs no
 * Python, so that it can be cross-compiled and run under an emulator. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { WORDS = 9, ROWS = 64, MOST = 320, SCRATCH = 2048 };
#define FOR(i, n) for (int i = 0; i < (n); i++)

static const lbl_kernels *kernels;
static lbl_layout layout;
static int dim, stride, checks, failures;
static const char *lines[4096];

/* The words, then a row that belongs to none; and what they should become. */
static float *words, *nobody, *weights, *mask, *h, *d_h;
static double expected[WORDS][MOST];

static float uniform(void) { return rand() / (float)RAND_MAX * 2 - 1; }

static float *matrix(int rows, int random_rows) {
    float *m = memset(aligned_alloc(64, rows * stride * 4), 0, rows * stride * 4);
    FOR(i, random_rows) FOR(d, dim) m[i * stride + d] = uniform() * 2 / sqrtf(sqrtf(dim));
    return m;
}

static void check(const char *what, double got, double wanted) {
    checks++;
    if (!(fabs(got - wanted) <= 1e-4 * (1 + fabs(wanted))) && failures++ < 10) {
        printf("%s, dim %d: %s is %g, not %g\n", kernels->name, dim, what, got, wanted);
    }
}

static void remember_words(void) { FOR(w, WORDS) FOR(d, stride) expected[w][d] = words[w * stride + d]; }

static void check_words(const char *what) {
    FOR(w, WORDS) FOR(d, stride) check(what, words[w * stride + d], expected[w][d]);
    FOR(d, dim) check("nobody's row", nobody[d], 0);
}

/* Called before the kernel, so that the rates are those from before the step. */
static void expect_step(const lbl_rule *rule, const float *row, const double *gradient, double d_bias) {
    double *to = expected[(row - words) / stride] + stride;
    const double sum = row[stride - LBL_VECTOR_SUM], bias_sum = row[stride - LBL_BIAS_SUM];
    double mean = 0;
    FOR(d, dim) mean += gradient[d] * gradient[d] / dim;
    FOR(d, dim) to[d - stride] += rule->rate * (rule->adagrad ? 1 / sqrt(fmax(sum, mean)) : sum) * gradient[d];
    to[-LBL_VECTOR_SUM] += rule->adagrad * mean;
    to[-LBL_OFFSET] += rule->bias_rate * (rule->adagrad ? 1 / sqrt(fmax(bias_sum, d_bias * d_bias)) : sum) * d_bias;
    to[-LBL_BIAS_SUM] += rule->adagrad * d_bias * d_bias;
}

static void pick_rows(float **rows, int start, int stop) {
    FOR(i, ROWS) rows[i] = start <= i && i < stop ? words + rand() % WORDS * stride : nobody;
}

static void test_convolutions(const lbl_rule *rule, int n, int taps) {
    float *rows[ROWS], *out = matrix(ROWS, 0);
    const int start = rand() % taps, stop = n + taps - 1 - rand() % 2 * (rand() % (taps - start));
    pick_rows(rows, start, stop);
    kernels->convolve(&layout, out, rows, weights, taps, n, h);
    FOR(i, n) FOR(d, stride) {
        double total = h[d];
        FOR(t, taps) total += weights[t * stride + d] * rows[i + t][d];
        check("convolve", out[i * stride + d], total);
    }
    memcpy(out, h, stride * 4);
    kernels->correlate(&layout, out, d_h, rows, n);
    FOR(d, dim) {
        double total = h[d];
        FOR(i, n) total += d_h[i * stride + d] * rows[i][d];
        check("correlate", out[d], total);
    }
    remember_words();
    for (int j = start; j < stop; j++) {
        double gradient[MOST] = {0};
        FOR(i, n) FOR(d, dim) {
            if (0 <= j - i && j - i < taps) gradient[d] += weights[(j - i) * stride + d] * d_h[i * stride + d];
        }
        expect_step(rule, rows[j], gradient, 0);
    }
    kernels->convolve_back(&layout, rule, d_h, rows, weights, taps, n, start, stop);
    check_words("convolve_back");
    free(out);
}

static void test_products(const lbl_rule *rule, int n) {
    float *out = matrix(ROWS, 0);
    int taps[ROWS];
    double gradient[MOST] = {0};
    FOR(i, n) taps[i] = rand() % ROWS;
    kernels->multiply(&layout, out, words, weights, taps, n);
    kernels->scale(&layout, out, 3);
    FOR(i, n) FOR(d, stride) {
        check("multiply", out[i * stride + d], (i ? 1 : 3) * weights[taps[i] * stride + d] * words[d]);
        gradient[d] += weights[taps[i] * stride + d] * d_h[i * stride + d];
    }
    remember_words();
    expect_step(rule, words, gradient, 0);
    kernels->multiply_back(&layout, rule, d_h, words, weights, taps, n);
    check_words("multiply_back");
    free(out);
}

enum kind { NOISE_AND_OWN, NOISE, OBSERVED };

static void test_group(const lbl_rule *rule, int n, int m, int step, enum kind kind) {
    static float scratch[3][SCRATCH];
    static double d_shared[ROWS][MOST], d_predictions[ROWS][MOST];
    float *shared[ROWS], *own[ROWS], noise_weights[ROWS], *out = matrix(ROWS, 0);
    double loss = 0, d_biases[ROWS] = {0};
    pick_rows(shared, 0, m);
    pick_rows(own, 0, ROWS);
    memcpy(out, d_h, ROWS * stride * 4);
    memset(scratch[0], 0, sizeof scratch[0]);
    memset(d_shared, 0, sizeof d_shared);
    remember_words();
    FOR(i, n) {
        const float *prediction = h + i * step * stride;
        noise_weights[i * step] = 1 + uniform();
        FOR(d, dim) d_predictions[i][d] = kind == OBSERVED ? out[i * step * stride + d] : 0;
        FOR(j, m + (kind == NOISE_AND_OWN)) {
            const float *q = j < m ? shared[j] : own[i * step];
            const int label = j == m || kind == OBSERVED;
            double weight = j < m ? noise_weights[i * step] : 1, gradient[MOST];
            if (kind == OBSERVED) weight = scratch[0][j / 4 * 4 * ((n + 3) & ~3) + 4 * i + j % 4] = rand() % 3;
            double logit = q[stride - LBL_OFFSET];
            FOR(d, dim) logit += prediction[d] * q[d];
            const double factor = weight * (label - 1 / (1 + exp(-logit)));
            loss += weight * log1p(exp(label ? -logit : logit));
            FOR(d, dim) {
                d_predictions[i][d] += factor * q[d];
                d_shared[j][d] += gradient[d] = factor * prediction[d];
            }
            d_biases[j] += factor;
            if (j == m) expect_step(rule, q, gradient, factor);
        }
    }
    FOR(j, m) expect_step(rule, shared[j], d_shared[j], d_biases[j]);
    const lbl_group group = {
        .n = n, .step = step, .predictions = h, .d_predictions = out, .adds = kind == OBSERVED,
        .own = kind == NOISE_AND_OWN ? own : NULL, .shared = shared, .n_shared = m,
        .noise_weights = kind == OBSERVED ? NULL : noise_weights,
        .weights = scratch[0], .factors = scratch[1], .rates = scratch[2]};
    check("the loss", kernels->score(&layout, &group), loss);
    kernels->score_back(&layout, &group);
    FOR(i, n) FOR(d, dim) check("score_back", out[i * step * stride + d], d_predictions[i][d]);
    kernels->step_targets(&layout, rule, &group);
    check_words("step_targets");
    free(out);
}

static void test_rows(void) {
    const uint32_t ids[] = {5, 0, 2, 8, 1};
    const char **end = lines;
    float *rows[5];
    layout.prefetch = layout.prefetch_end = lines;
    kernels->find_rows(&layout, rows, ids, 5, words, weights, 2);
    kernels->send_for_rows(&layout, ids, 5, words, 2);
    FOR(i, 5) {
        check("find_rows", rows[i] == (ids[i] < 2 ? weights : words) + ids[i] * stride, 1);
        FOR(line, ids[i] < 2 ? 0 : stride / 16) check("a line", *end++ == (char *)rows[i] + 64 * line, 1);
    }
    check("the queue's end", end == layout.prefetch_end, 1);
}

/* A change is added whole, unless others have made it: here not at all, by half, and twice over. */
static void test_merge_and_weights(void) {
    float *base = matrix(3, 3), *local = matrix(3, 0), *shared = matrix(3, 0);
    const float theirs[] = {0, 0.5, 2}, merged[] = {1, 1, 2};
    FOR(i, 3) FOR(d, dim) {
        local[i * stride + d] = base[i * stride + d] + h[d];
        shared[i * stride + d] = base[i * stride + d] + theirs[i] * h[d];
    }
    kernels->merge(&layout, shared, local, base, mask, 3);
    FOR(i, 3) FOR(d, stride) check("merge", shared[i * stride + d], base[i * stride + d] + merged[i] * h[d]);
    memcpy(shared, base, 3 * stride * 4);
    memcpy(local, words, 3 * stride * 4);
    kernels->step_weights(&layout, shared, local, mask, 0.5, 3);
    FOR(i, 3 * stride) check("step_weights", shared[i], base[i] + 0.5 * words[i] * mask[i % stride]);
    FOR(i, 3) FOR(d, dim) check("a spent gradient", local[i * stride + d], 0);
    free(base), free(local), free(shared);
}

static void test_dim(void) {
    stride = (dim + 3 + 15) / 16 * 16;
    layout = (lbl_layout){(dim + kernels->lanes - 1) / kernels->lanes * kernels->lanes, stride, 1.f / dim,
                          lines, lines, lines + 2048};
    FOR(round, 24) {
        words = matrix(WORDS + 1, WORDS), nobody = words + WORDS * stride, mask = matrix(1, 0);
        weights = matrix(ROWS, ROWS), h = matrix(ROWS, ROWS), d_h = matrix(ROWS, ROWS);
        FOR(d, dim) mask[d] = 1;
        FOR(w, WORDS + 1) FOR(back, 3) words[(w + 1) * stride - 1 - back] = !!back + uniform() / 2;
        const lbl_rule rule = {0.02, 0.03, round % 2};
        test_rows();
        test_convolutions(&rule, 1 + round % LBL_RUN, 1 + rand() % 20);
        test_convolutions(&rule, LBL_RUN, 11); /* which has loops of its own */
        test_products(&rule, 1 + rand() % 10);
        test_group(&rule, 1 + rand() % 18, 1 + rand() % 14, 1 + rand() % 3, round % 3);
        test_merge_and_weights();
        free(words), free(mask), free(weights), free(h), free(d_h);
    }
}

int main(void) {
    const int dims[] = {1, 7, 13, 16, 30, 47, 64, 100, 300};
    for (int i = 0; (kernels = lbl_supported_kernels(i)); i++) {
        checks = 0;
        FOR(n, (int)(sizeof dims / sizeof *dims)) dim = dims[n], test_dim();
        printf("%s: %d numbers checked\n", kernels->name, checks);
    }
    if (failures) printf("%d were wrong\n", failures);
    return failures != 0;
}
