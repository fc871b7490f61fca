#include "classify/methods/networks/common/runner.h"

#include <string.h>

#include "base/numbers.h"
#include "classify/methods/networks/common/network.h"

enum { PATCH_BATCH = 48, SPECTRUM_BATCH = 192 };

cbl_status cbl_runner_open(cbl_patch_runner *runner, const cbl_job *job, const cbl_graph *graph, int side,
                           int channels, cbl_error *err)
{
    *runner = (cbl_patch_runner){.output = graph->count - 1};
    if (graph->count < 2 ||
        !cbl_same_shape(cbl_graph_shape(graph, CBL_PATCH_NODE), (cbl_shape){1, 1, side, side, channels}))
        return cbl_fail(err, CBL_ERR_INPUT, "its network does not take %d x %d x %d patches", side, side,
                        channels);
    runner->width = cbl_elements(cbl_graph_shape(graph, runner->output));
    const cbl_net_config config = {.batch = side > 1 ? PATCH_BATCH : SPECTRUM_BATCH};
    return cbl_net_compile(&runner->net, job, graph, &config, err);
}

void cbl_runner_run(const cbl_patch_runner *runner, const cbl_patches *patches, float *values)
{
    const cbl_tensor input = cbl_net_value(runner->net, CBL_PATCH_NODE);
    const size_t batch = input.shape.n, size = cbl_elements(input.shape) / batch;
    for (size_t first = 0; first < patches->count; first += batch) {
        const size_t count = CBL_MIN(batch, patches->count - first);
        for (size_t slot = 0; slot < count; slot++)
            cbl_copy_patch(input.data + slot * size, patches, first + slot, 0);
        cbl_net_forward(runner->net);
        memcpy(values + first * runner->width, cbl_net_value(runner->net, runner->output).data,
               count * runner->width * sizeof *values);
    }
}
