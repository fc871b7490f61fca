#include "classify/methods/networks/common/options.h"

const char *const cbl_preset_names[] = {"default", "article", NULL};
const char *const cbl_augmentation_names[] = {"none", "turns",   "transform", "mixture",
                                              "all",  "borders", NULL};
const char *const cbl_pretraining_names[] = {"none",    "autoencoder", "gan", "clusters",
                                             "k-means", "layers",      NULL};
const char *const cbl_head_names[] = {"softmax", "svm", "linear-svm", "elm", NULL};
const char *const cbl_transfer_names[] = {"fine-tune", "frozen", NULL};

cbl_status cbl_network_input(const void *options, cbl_method_input *wanted, cbl_error *err)
{
    const cbl_network_options *o = options;
    if (o->patch && o->patch % 2 == 0)
        return cbl_fail(err, CBL_ERR_USAGE, "patch must be odd, so that it has a centre; try %d",
                        o->patch + 1);
    *wanted = (cbl_method_input){.reduction = o->reduction,
                                 .margin = o->patch / 2,
                                 .is_network = true,
                                 .needs_unlabelled = o->pretrain != CBL_PRETRAIN_NONE};
    return CBL_OK;
}
