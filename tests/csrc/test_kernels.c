/* Every build of csrc/ that this CPU runs, against plain loops in double precision. It needs no
 * Python, so that it can be cross-compiled and run under an emulator. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { WORDS = 40, ROWS = 64, MOST = 320, SCRATCH = 2048 };
#define FOR(i, n) for (int i = 0; i < (n); i++)

static const lbl_kernels *kernels;
static lbl_layout layout;
static int dim, stride, checks, failures;
static const char *pieces[4096];

/* The words, then a row that belongs to none; and what they should become. */
static float *words, *nobody, *weights, *mask, *h;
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

/* Called before the kernel. The rows of one test are distinct, so their order does not matter. */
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

static void list_rows(float **rows, float *first, int n) { FOR(i, ROWS) rows[i] = i < n ? first + i * stride : nobody; }

static void test_slide(int n, int left, int right, int is_flat, const float *base) {
    float *rows[ROWS], *out = matrix(ROWS, 0), **centres = rows + 1 + left;
    const lbl_window window = {left, right, weights, weights + stride * !is_flat, weights + 2 * stride * !is_flat};
    pick_rows(rows, rand() % 3, ROWS);
    kernels->slide(&layout, &window, out, centres, n, base);
    FOR(i, n) FOR(d, stride) {
        double total = base ? base[d] : 0;
        for (int t = -left; t <= right; t++) {
            total += !!t * (t == -1 ? window.before : t == 1 ? window.after : window.far)[d] * centres[i + t][d];
        }
        check("slide", out[i * stride + d], total);
    }
    free(out);
}

static void test_sums(int n, const float *base) {
    float *out = matrix(ROWS, 0), *a[ROWS], *b[ROWS], factors[ROWS];
    list_rows(a, weights, n), pick_rows(b, 0, n);
    FOR(i, n) factors[i] = uniform();
    kernels->add_products(&layout, out, base, a, b, n);
    kernels->add_rows(&layout, out + stride, base, b, factors, n);
    kernels->multiply(&layout, out + 2 * stride, b, n > 1 ? 2 : 1, a, n);
    kernels->scale(&layout, out, 3);
    FOR(d, dim) {
        double products = base ? base[d] : 0, scaled = products;
        FOR(i, n) {
            products += a[i][d] * b[i][d], scaled += factors[i] * b[i][d];
            FOR(row, n > 1 ? 2 : 1) check("multiply", out[(2 + row * n + i) * stride + d], a[i][d] * b[row][d]);
        }
        check("add_products", out[d], 3 * products);
        check("add_rows", out[stride + d], scaled);
    }
    free(out);
}

static void test_steps(const lbl_rule *rule, int n) {
    float *rows[ROWS], *gradients[ROWS], d_biases[ROWS];
    list_rows(rows, words, n), list_rows(gradients, h, n);
    remember_words();
    FOR(i, n) {
        double gradient[MOST];
        FOR(d, dim) gradient[d] = gradients[i][d];
        expect_step(rule, rows[i], gradient, d_biases[i] = 2 * uniform());
    }
    kernels->step_rows(&layout, rule, rows, gradients, d_biases, n);
    check_words("step_rows");
}

/* Adds to the loss, and returns the gradient of the score. */
static double factor_of(const float *prediction, const float *q, int label, double weight, double *loss) {
    double logit = q[stride - LBL_OFFSET];
    FOR(d, dim) logit += prediction[d] * q[d];
    *loss += weight * log1p(exp(label ? -logit : logit));
    return weight * (label - 1 / (1 + exp(-logit)));
}

static void test_band(int n, int radius, int each, int keeps) {
    static float scratch[3][SCRATCH] __attribute__((aligned(64)));
    static double d_h[ROWS][MOST], d_targets[ROWS][MOST];
    float *rows[ROWS], *positions[ROWS], *out[ROWS], d_biases[ROWS], **targets = rows + radius;
    float *room = matrix(ROWS, 0), *d_predictions = matrix(ROWS, ROWS);
    const int start = -(rand() % (radius + 1)), stop = n + rand() % (radius + 1), n_taps = 2 * radius;
    const int predictions = each < n_taps ? each : n_taps;
    double loss = 0, biases[ROWS] = {0};
    lbl_tap taps[ROWS];
    FOR(t, n_taps) taps[t] = (lbl_tap){(t / 2 + 1) * (t % 2 ? 1 : -1), t < each ? t : each - 1, 1 + uniform() / 2};
    pick_rows(rows, radius + start, radius + stop), list_rows(positions, weights, each), list_rows(out, room, ROWS);
    FOR(i, ROWS) FOR(d, dim) d_h[i][d] = d_predictions[i * stride + d], d_targets[i][d] = 0;
    FOR(i, n) FOR(t, n_taps) {
        const int slot = i + taps[t].offset, at = i * predictions + taps[t].prediction;
        if (slot < start || slot >= stop) continue;
        const double factor = factor_of(h + at * stride, targets[slot], 1, taps[t].weight, &loss);
        FOR(d, dim) d_h[at][d] += factor * targets[slot][d], d_targets[slot - start][d] += factor * h[at * stride + d];
        biases[slot - start] += factor;
    }
    const lbl_band band = {
        .n = n, .n_taps = n_taps, .n_predictions = predictions, .start = start, .stop = stop, .taps = taps,
        .targets = targets, .positions = positions, .predictions = h, .d_predictions = d_predictions,
        .keeps_d_predictions = keeps, .d_centres = out, .d_targets = out + n, .d_biases = d_biases,
        .weights = scratch[0], .factors = scratch[1], .dots = scratch[2]};
    check("the observed words' loss", kernels->observe(&layout, &band), loss);
    FOR(i, n) FOR(d, dim) {
        double total = 0;
        FOR(p, predictions) {
            const int at = i * predictions + p;
            total += d_h[at][d] * positions[p][d];
            if (keeps) check("a prediction's whole gradient", d_predictions[at * stride + d], d_h[at][d]);
        }
        check("a centre's gradient", out[i][d], total);
    }
    FOR(slot, stop - start) {
        FOR(d, dim) check("a target's gradient", out[n + slot][d], d_targets[slot][d]);
        check("a target's bias", d_biases[slot], biases[slot]);
    }
    free(room), free(d_predictions);
}

static void test_group(const lbl_rule *rule, int n, int m, int has_own) {
    static float scratch[2][SCRATCH];
    static double d_noise[ROWS][MOST], d_predictions[ROWS][MOST];
    float *predictions[ROWS], *out[ROWS], *spare[ROWS], *noise[ROWS], *own[ROWS], noise_weights[ROWS];
    float *room = matrix(2 * ROWS, 0);
    double loss = 0, d_biases[ROWS] = {0};
    list_rows(predictions, h, ROWS), list_rows(out, room, n), list_rows(spare, room + ROWS * stride, ROWS);
    list_rows(noise, words, m), list_rows(own, words + m * stride, n);
    memset(d_noise, 0, sizeof d_noise), memset(d_predictions, 0, sizeof d_predictions);
    remember_words();
    FOR(i, n) {
        noise_weights[i] = 1 + uniform();
        FOR(j, m + has_own) {
            const float *q = j < m ? noise[j] : own[i];
            const double factor = factor_of(predictions[i], q, j == m, j < m ? noise_weights[i] : 1, &loss);
            double gradient[MOST];
            FOR(d, dim) {
                d_predictions[i][d] += factor * q[d];
                d_noise[j][d] += gradient[d] = factor * predictions[i][d];
            }
            d_biases[j] += factor;
            if (j == m) expect_step(rule, q, gradient, factor);
        }
    }
    FOR(j, m) expect_step(rule, noise[j], d_noise[j], d_biases[j]);
    const lbl_group group = {
        .n = n, .n_noise = m, .predictions = predictions, .d_predictions = out, .own = has_own ? own : NULL,
        .noise = noise, .noise_weights = noise_weights, .spare = spare, .weights = scratch[0], .factors = scratch[1]};
    check("the loss", kernels->step_group(&layout, rule, &group), loss);
    FOR(i, n) FOR(d, dim) check("a prediction's gradient", out[i][d], d_predictions[i][d]);
    check_words("step_group");
    free(room);
}

static void test_rows(void) {
    const uint32_t ids[] = {5, 0, 2, 8, 1};
    const lbl_matrix view = {words, weights, 2};
    float *rows[5];
    layout.prefetch = layout.prefetch_end = pieces;
    kernels->find_rows(&layout, &view, rows, ids, 5);
    kernels->send_for_rows(&layout, &view, ids, 5);
    FOR(i, 5) {
        check("find_rows", rows[i] == (ids[i] < 2 ? weights : words) + ids[i] * stride, 1);
        FOR(line, stride / 16) {
            const char *wanted = (char *)rows[i] + 64 * line;
            int is_queued = 0;
            FOR(p, layout.prefetch_end - pieces) is_queued |= pieces[p] <= wanted && wanted < pieces[p] + 256;
            check("a queued line", is_queued, 1);
        }
    }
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
    memcpy(shared, base, stride * 4);
    memcpy(local, words, stride * 4);
    kernels->step_weights(&layout, shared, local, mask, 0.5, 0.25);
    FOR(d, stride) check("step_weights", shared[d], base[d] + fmax(fmin(0.5 * words[d] * mask[d], 0.25), -0.25));
    FOR(d, dim) check("a spent gradient", local[d], 0);
    free(base), free(local), free(shared);
}

static void test_dim(void) {
    stride = (dim + 3 + 15) / 16 * 16;
    const int registers = (dim + kernels->lanes - 1) / kernels->lanes;
    FOR(round, 2 * LBL_WIDEST_TILE) {
        layout = (lbl_layout){
            .width = registers * kernels->lanes, .stride = stride, .tile = 1 + round / 2, .per_component = 1.f / dim,
            .prefetch_limit = pieces + 2048, .claims_rows = round % 3 == 0 && lbl_can_claim_rows()};
        words = matrix(WORDS + 1, WORDS), nobody = words + WORDS * stride, mask = matrix(1, 0);
        weights = matrix(ROWS, ROWS), h = matrix(ROWS, ROWS);
        FOR(d, dim) mask[d] = 1;
        FOR(w, WORDS) FOR(back, 3) words[(w + 1) * stride - 1 - back] = !!back + uniform() / 2;
        const lbl_rule rule = {0.02, 0.03, round % 2};
        test_rows();
        test_slide(1 + rand() % 30, rand() % 16, rand() % 16, round % 3 == 1, round % 4 ? NULL : h);
        test_sums(rand() % 10, round % 3 ? NULL : h);
        test_steps(&rule, 1 + rand() % WORDS);
        test_band(1 + rand() % 10, 1 + rand() % 5, 1 + round % 3, round % 4 != 0);
        test_group(&rule, 1 + rand() % 20, 1 + rand() % 20, round % 3 != 0);
        test_merge_and_weights();
        free(words), free(mask), free(weights), free(h);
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
