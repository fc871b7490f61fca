#include "classify/methods/epf/guidance_image.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "classify/features/sample_pca.h"

static const char name[] = "guide";
/* A pixel far outside the range would cost a filter's variances their precision. */
static const float LIMIT = 4;

cbl_status cbl_guidance_fit(cbl_fit *fit, int channels, cbl_error *err)
{
    const cbl_patches *patches = &fit->samples.patches;
    const size_t inputs = patches->channels, used = CBL_MIN((size_t)channels, inputs);
    cbl_pca basis;
    cbl_affine layer;
    CBL_TRY(cbl_pca_of_patches(&basis, fit->scratch, fit->job, patches, err));
    CBL_TRY(cbl_affine_new(&layer, fit->scratch, patches->channels, channels, err));
    double lowest = 0, highest = 0;
    for (size_t i = 0; i < patches->count * used; i++) {
        double value = 0;
        for (size_t c = 0; c < inputs; c++)
            value += basis.axes[i % used * inputs + c] * (patches->items[i / used].corner[c] - basis.mean[c]);
        lowest = CBL_MIN(lowest, value);
        highest = CBL_MAX(highest, value);
    }
    const double scale = highest - lowest > FLT_MIN ? 1 / (highest - lowest) : 0;
    for (size_t k = 0; k < used; k++) {
        double centre = (lowest + highest) / 2;
        for (size_t c = 0; c < inputs; c++) {
            layer.weights[k * inputs + c] = (float)(scale * basis.axes[k * inputs + c]);
            centre += basis.axes[k * inputs + c] * basis.mean[c];
        }
        layer.bias[k] = (float)(-scale * centre);
    }
    return cbl_affine_store(fit, name, &layer, err);
}

cbl_status cbl_guidance_load(cbl_affine *layer, const cbl_prediction *prediction, int channels,
                             cbl_error *err)
{
    return cbl_affine_load(layer, prediction, name, prediction->channels, channels, err);
}

cbl_status cbl_guidance_compute(cbl_tile *guidance, cbl_pool *pool, const cbl_affine *layer,
                                const cbl_feature_block *features, const cbl_tile *like, int threads,
                                cbl_error *err)
{
    const cbl_window w = like->window;
    const size_t channels = layer->outputs;
    *guidance = (cbl_tile){.window = w,
                           .bands = layer->outputs,
                           .values = CBL_NEW(pool, float, cbl_window_pixels(w), channels),
                           .valid = like->valid};
    if (!guidance->values) return cbl_out_of_memory(err);
#pragma omp parallel for num_threads(threads)
    for (int row = w.row; row < w.row + w.rows; row++) {
        float *values = cbl_tile_pixel(guidance, row, w.col);
        const bool *valid = like->valid + cbl_tile_index(like, row, w.col);
        cbl_affine_multiply(values, layer, cbl_block_patch(features, row, w.col).corner, w.cols);
        for (size_t i = 0; i < w.cols * channels; i++)
            values[i] = valid[i / channels] ? cbl_limit(values[i], LIMIT) : 0;
    }
    return CBL_OK;
}
