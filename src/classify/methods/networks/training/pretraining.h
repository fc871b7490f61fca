/* Ways to start a network other than at random. */
#pragma once

#include "classify/methods/networks/common/network.h"

/* Copies the layers that the fit's source model shares with the network, apart from the scores. */
cbl_status cbl_network_transfer(cbl_network *network, cbl_error *err);

/* Each trains the layers up to the features on unlabelled patches. */
cbl_status cbl_pretrain_autoencoder(cbl_network *network, cbl_error *err);
cbl_status cbl_pretrain_clusters(cbl_network *network, cbl_error *err);
cbl_status cbl_pretrain_gan(cbl_network *network, cbl_error *err);
