/* Training on classes by cross-entropy. */
#pragma once

#include "classify/methods/networks/common/network.h"

/* Returns the cross-entropy of the scores at `node` against `targets`, and sets their gradient. A share
 * `smoothing` of each target is spread over all classes (Szegedy et al., CVPR 2016). A target of -1 is
 * ignored. */
double cbl_smoothed_loss(cbl_net *net, int node, const int *targets, float smoothing);

/* The usual final fit: on the network's own layers and batches. */
cbl_status cbl_train_on_classes(cbl_network *network, cbl_error *err);
/* Pre-trains `layers`, whose last node scores the classes of `batches`; see cbl_objective_pretrain. */
cbl_status cbl_pretrain_on_classes(cbl_network *network, cbl_layers *layers, const cbl_batches *batches,
                                   cbl_error *err);
