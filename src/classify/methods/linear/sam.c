/* Spectral angle mapper. With u = x / |x| for a spectrum x, and m_c the mean u of class c,
 *     score_c = <u, m_c> / |m_c|,
 * the cosine of their angle, so brightness has no effect. A pixel costs O(bands x classes).
 * Source: Yuhas, Goetz and Boardman, JPL Airborne Geoscience Workshop, 1992.
 * Our choices: the mean is of unit spectra, so that bright labels weigh no more than dark ones. There is no
 * largest angle. A spectrum of zeros has no angle, and scores 0 for every class. */
#include <math.h>

#include "classify/methods/linear/affine.h"

typedef struct {
    int pixels;
} sam_options;

static const cbl_option options[] = {
    {CBL_FIELD(sam_options, pixels, INT), .initial = "100000", .min = 100, .max = 1e8,
     .help = "most labelled pixels to train on"},
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    (void)err;
    *wanted = (cbl_method_input){.max_pixels = ((const sam_options *)values)->pixels};
    return CBL_OK;
}

static void normalise(float *to, const float *x, int count)
{
    double square = 0;
    for (int b = 0; b < count; b++) square += (double)x[b] * x[b];
    const double scale = square > 0 ? 1 / sqrt(square) : 0;
    for (int b = 0; b < count; b++) to[b] = (float)(x[b] * scale);
}

/* The features are shifted and scaled band by band, which changes angles, so this reads the spectra. */
static cbl_status apply(const cbl_block_filter *filter, const cbl_tile *spectra, const cbl_tile *features,
                        cbl_tile *out, cbl_error *err)
{
    (void)features, (void)err;
    const cbl_window w = out->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (out->valid[cbl_tile_index(out, row, col)])
                normalise(cbl_tile_pixel(out, row, col), cbl_tile_pixel(spectra, row, col), filter->channels);
    return CBL_OK;
}

static cbl_status make_filter(const cbl_block_filter **filter, const cbl_prediction *prediction,
                              cbl_error *err)
{
    const cbl_block_filter unit = {.channels = prediction->bands, .apply = apply};
    *filter = cbl_pool_copy(prediction->pool, &unit, 1, sizeof unit);
    return *filter ? CBL_OK : cbl_out_of_memory(err);
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_samples *samples = &run->samples;
    const int bands = samples->patches.channels;
    cbl_fit_deadline(run); /* The fit is too quick to need one, but the user hears of unused limits. */
    cbl_affine layer;
    CBL_TRY(cbl_affine_new(&layer, run->scratch, bands, samples->class_count, err));
    for (size_t i = 0; i < samples->patches.count; i++) {
        float *sum = layer.weights + (size_t)samples->classes[i] * bands;
        for (int b = 0; b < bands; b++) sum[b] += samples->patches.items[i].corner[b];
    }
    for (size_t c = 0; c < (size_t)samples->class_count; c++)
        normalise(layer.weights + c * bands, layer.weights + c * bands, bands);
    return cbl_affine_store(run, "sam", &layer, err);
}

static cbl_status open_model(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err)
{
    return cbl_affine_open(predictor, prediction, NULL, "sam", err);
}

const cbl_classify_method cbl_method_sam = {
    .name = "sam",
    .summary = "nearest class mean by spectral angle",
    .source = "Yuhas, Goetz and Boardman, JPL Airborne Geoscience Workshop, 1992",
    .options = options,
    .options_size = sizeof(sam_options),
    .input = input,
    .fit = fit,
    .filter = make_filter,
    .open = open_model,
};
