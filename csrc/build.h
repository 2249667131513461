/* All kernels for one instruction set. The including file also defines NAME and TABLE. */
#include "vector.h"

#include "predict.h"
#include "nce.h"
#include "update.h"

const lbl_kernels TABLE = {
    .name = NAME,
    .lanes = LANES,
    .convolve = convolve,
    .convolve_back = convolve_back,
    .multiply = multiply,
    .multiply_back = multiply_back,
    .scale = scale,
    .score_observed = score_observed,
    .score_noise = score_noise,
    .logistic = logistic,
    .noise_back = noise_back,
    .observed_back = observed_back,
    .update_noise = update_noise,
    .update = update,
    .update_weights = update_weights,
    .merge = merge,
};
