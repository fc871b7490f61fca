/* Training by cross-entropy. */
#pragma once

#include "classify/methods/networks/common/network.h"

/* Trains `layers`, whose last node gives scores, on `batches`: as the final fit, or with `is_final` false as
 * the whole of pre-training. */
cbl_status cbl_train_on_classes(cbl_network *network, cbl_layers *layers, const cbl_batches *batches,
                                bool is_final, cbl_error *err);
