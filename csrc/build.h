/* All kernels for one instruction set. The including file also defines NAME and TABLE. */
#include "vector.h"

#include "contexts.h"
#include "logistic.h"
#include "merge.h"
#include "rows.h"
#include "rule.h"

#include "nce.h"
#include "observe.h"
#include "predict.h"

const lbl_kernels TABLE = {
    .name = NAME,
    .lanes = LANES,
    .find_rows = find_rows,
    .send_for_rows = send_for_rows,
    .slide = slide,
    .multiply = multiply,
    .add_products = add_products,
    .add_rows = add_rows,
    .scale = scale,
    .step_group = step_group,
    .observe = observe,
    .step_rows = step_rows,
    .step_weights = step_weights,
    .merge = merge,
    .sum_bytes = sum_bytes,
    .add_window = add_window,
    .add_pair = add_pair,
};
