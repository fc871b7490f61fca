/* Transfer learning (Li et al. 2019, section V-B). A layer is copied if its name and shape agree. The scores
 * start afresh, and batch norm finds its statistics again as training runs. */
#include "classify/methods/networks/training/pretraining.h"

#include <string.h>
#include <zlib.h>

static bool has_same_shapes(const cbl_node *node, const cbl_params *source)
{
    for (int i = 0; i < CBL_MAX_NODE_PARAMS && node->params[i]; i++) {
        const cbl_param *own = node->params[i], *other = cbl_params_find(source, own->name);
        if (!other || other->rank != own->rank ||
            memcmp(other->dims, own->dims, own->rank * sizeof(int)) != 0)
            return false;
    }
    return true;
}

cbl_status cbl_network_transfer(cbl_network *network, cbl_error *err)
{
    const cbl_model *source = network->fit->background.source;
    int layers = 0, copied = 0;
    for (int n = 0; n <= network->features; n++) {
        const cbl_node *node = &network->layers.graph.nodes[n];
        if (!node->params[0]) continue;
        layers++;
        if (!has_same_shapes(node, &source->params)) continue;
        copied++;
        for (int i = 0; i < CBL_MAX_NODE_PARAMS && node->params[i]; i++)
            if (!cbl_params_find(&network->transferred, node->params[i]->name) &&
                !cbl_params_add(&network->transferred, node->params[i]))
                return cbl_out_of_memory(err);
    }
    if (!copied)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "no layer of %s fits this network; keep its sizes, and where the cubes' bands differ, "
            "train both with the same --set reduce= and pcs=",
            source->name);
    cbl_params_copy_matching(&network->transferred, &source->params);
    cbl_params_copy_matching(&network->layers.params, &network->transferred);
    cbl_notice(network->job, "starting from %d of %d layers of %s", copied, layers, source->name);

    uLong checksum = 0;
    for (int i = 0; i < network->transferred.count; i++) {
        const cbl_param *param = network->transferred.items[i];
        checksum = crc32_z(checksum, (const Bytef *)param->value, param->count * sizeof(float));
    }
    json_t *record = json_pack("{si sI}", "layers", copied, "checksum", (json_int_t)checksum);
    return json_object_set_new(network->fit->model->training, "transfer", record) ? cbl_out_of_memory(err)
                                                                                  : CBL_OK;
}
