#include "upscale/blur/network.h"

#include <math.h>

#include "base/numbers.h"

static const float max_log_weight = 20;
/* The first output is linear in the optics' variance, in which blurs add up. */
static const double cautious_variance = 0.04, output_step = 0.1, max_optics = 0.7, max_sharpening = 0.25;

int cbl_blur_summary_node(const cbl_graph *graph)
{
    int node = graph->count - 1;
    while (graph->nodes[node].input_count > 0) node--;
    return node;
}

double cbl_blur_pixel_weight(const float *input, const float *output)
{
    return input[CBL_BLUR_PRESENT] *
           expf(cbl_limit(input[CBL_BLUR_LOG_CONTRAST] + output[CBL_BLUR_LOG_WEIGHT], max_log_weight));
}

void cbl_blur_sums_add(cbl_blur_sums *sums, const float *inputs, const float *outputs, size_t pixels,
                       double level)
{
    for (size_t p = 0; p < pixels; p++, inputs += CBL_BLUR_INPUTS, outputs += CBL_BLUR_PIXEL_OUTPUTS) {
        const double weight = level * cbl_blur_pixel_weight(inputs, outputs);
        for (int i = 0; i < CBL_BLUR_DESCRIPTION; i++) sums->weighted[i] += weight * outputs[i];
        sums->weight += weight;
        sums->pixels += inputs[CBL_BLUR_PRESENT];
    }
}

void cbl_blur_summarise(float *summary, const cbl_blur_sums *sums, int scale)
{
    for (int i = 0; i < CBL_BLUR_DESCRIPTION; i++) summary[i] = (float)(sums->weighted[i] / sums->weight);
    /* Both lie between about -1 and 1. */
    summary[CBL_BLUR_SCALE] = 6.0F / (float)CBL_MIN(scale, CBL_BLUR_MAX_SCALE) - 2;
    summary[CBL_BLUR_LOG_PIXELS] =
        1 + (float)log(fmin(1, sums->pixels / CBL_BLUR_MAX_SIDE / CBL_BLUR_MAX_SIDE));
}

static double within(double x, double max)
{
    return x > 0 ? fmin(x, max) : 0;
}

cbl_blur cbl_blur_of_outputs(const float *outputs)
{
    const double variance = cautious_variance + output_step * outputs[CBL_BLUR_OPTICS];
    return (cbl_blur){.kind = CBL_BLUR_SENSOR,
                      .optics = sqrt(within(variance, max_optics * max_optics)),
                      .sharpening = within(output_step * outputs[CBL_BLUR_SHARPENING], max_sharpening)};
}

void cbl_outputs_of_blur(float *outputs, cbl_blur sensor)
{
    outputs[CBL_BLUR_OPTICS] = (float)((sensor.optics * sensor.optics - cautious_variance) / output_step);
    outputs[CBL_BLUR_SHARPENING] = (float)(sensor.sharpening / output_step);
}
