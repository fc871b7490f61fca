/* For a fully convolutional network: one whose layers turn a block with a margin into the block's scores. */
#pragma once

#include "classify/methods/networks/common/network.h"

/* A recipe's `train`. Each sample brings the square of side `area` around it, and the loss takes every sample
 * in that square, and no other label. An area above 1 is only flipped and turned. */
cbl_status cbl_train_on_areas(cbl_network *network, int area, cbl_error *err);
/* A method's `open`. */
cbl_status cbl_open_whole_blocks(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
