/* All kernels for one instruction set. The including file also defines NAME and TABLE. */
#include "vector.h"

#include "logistic.h"
#include "merge.h"
#include "rows.h"
#include "rule.h"

#include "nce.h"
#include "predict.h"

const lbl_kernels TABLE = {
    .name = NAME,
    .lanes = LANES,
    .find_rows = find_rows,
    .send_for_rows = send_for_rows,
    .convolve = convolve,
    .convolve_back = convolve_back,
    .multiply = multiply,
    .multiply_back = multiply_back,
    .correlate = correlate,
    .scale = scale,
    .score = score,
    .score_back = score_back,
    .step_targets = step_targets,
    .step_weights = step_weights,
    .merge = merge,
};
