/* The logistic loss and its derivative. The polynomials are Chebyshev interpolants, within 4e-6
 * and 1e-5 of the true values' size. They are evaluated in pairs of terms, to shorten the wait. */

/* exp(-x) for x >= 0, as 2^k times 2^r with r within a half of 0. Past 20 it stays at exp(-20),
 * which keeps the squares of gradients clear of slow subnormal numbers. */
INLINE vec exp_minus(vec x) {
    const float round_to_integer = 0x1.8p23f, minus_log2_e = -1.44269504f;
    x = choose(x > 20, splat(20), x);
    const vec k = x * minus_log2_e + round_to_integer;
    const vec r = x * minus_log2_e + (round_to_integer - k), r2 = r * r;
    const vec high = 0.24022349f + 0.055921976f * r + 0.0096663685f * r2;
    return (1 + 0.69312105f * r + high * r2) * (vec)((((ivec)k + 127) & 255) << 23);
}

/* log(1 + x) for x from 0 to 1. */
INLINE vec log_one_plus(vec x) {
    const vec x2 = x * x, high = 0.10013973f - 0.023443656f * x;
    return x * (0.99999059f - 0.49931465f * x + (0.32484958f - 0.20907954f * x + high * x2) * x2);
}

/* Turns logits into gradient factors: w (1 - sigmoid) for an observed word, whose weight w is
 * positive, and w sigmoid for a noise word, whose weight is negative. Returns the loss. */
INLINE float logistic(float *logits, const float *weights, int n) {
    vec loss = splat(0);
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        const vec w = AT(weights + i);
        /* `error` is the logit, signed so that it is positive when the label would be missed. */
        const vec error = (vec)((ivec)AT(logits + i) ^ (~(ivec)w & INT32_MIN));
        const vec size = (vec)((ivec)error & INT32_MAX), e = exp_minus(size);
        const ivec missed = error > 0;
        AT(logits + i) = w * choose(missed, splat(1), e) / (1 + e);
        loss += (vec)((ivec)w & INT32_MAX) * (log_one_plus(e) + (vec)(missed & (ivec)size));
    }
    return sum(loss);
}
