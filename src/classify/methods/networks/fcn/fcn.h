/* Training and prediction for fcn. Its layers are all convolutions, so they turn a block with a margin
 * into the scores of the whole block. */
#pragma once

#include "classify/methods/networks/common/network.h"

/* Runs the final fit. Each sample brings the square of side `area` around it. The loss counts every
 * training sample in that square, and no other label. With an area above 1, the only augmentation is flips
 * and turns. */
cbl_status cbl_fcn_train(cbl_network *network, int area, cbl_error *err);
/* The method's `open`. */
cbl_status cbl_fcn_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
