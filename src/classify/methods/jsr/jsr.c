/* Joint sparse representation. The pixels of a patch are fitted together by a few training pixels, and the
 * class whose own share of those leaves the least residual wins. classify/methods/jsr/pursuit.h has the
 * maths. A pixel costs O(training pixels x patch x (features + patch x sparsity)). Source: Chen, Nasrabadi
 * and Tran, IEEE TGRS 49(10), 2011. Our choices: raw spectra are nearly parallel, so by default it works on
 * MNF components; reduce=none takes the spectra, as the article does. Cross-validation chooses the patch, the
 * sparsity and the norm that ranks atoms. Patches are mirrored at the border. */
#include "classify/methods/jsr/jsr.h"

#include <string.h>

#include "classify/methods/store_fit.h"

typedef struct {
    cbl_jsr_setting setting;
    int pixels;
    cbl_reduction reduction;
} jsr_options;

static const char *const norm_names[] = {"auto", "l2", "max", NULL};

static const cbl_option options[] = {
    {CBL_FLAG("patch", jsr_options, setting.side, INT), .min = 1, .max = 31,
     .help = "side of the square that is fitted together; odd; cross-validated unless given"},
    {CBL_FLAG("sparsity", jsr_options, setting.sparsity, INT), .min = 1, .max = CBL_JSR_MAX_SPARSITY,
     .help = "training pixels in a fit; cross-validated unless given"},
    {CBL_FLAG("norm", jsr_options, setting.norm, CHOICE), .initial = "auto", .choices = norm_names,
     .help = "ranks a training pixel by its correlations with the whole patch, or by the best of them"},
    {CBL_FIELD(jsr_options, pixels, INT), .initial = "2000", .min = 100, .max = 1e6,
     .help = "most labelled pixels in the dictionary; mapping time grows with it"},
    CBL_REDUCTION_OPTIONS(jsr_options, reduction, "mnf", "20"),
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const jsr_options *o = values;
    const int side = o->setting.side ? o->setting.side : CBL_JSR_MAX_TUNED_SIDE;
    if (side % 2 == 0)
        return cbl_fail(err, CBL_ERR_USAGE, "patch must be odd, so that it has a centre; try %d", side + 1);
    *wanted = (cbl_method_input){o->reduction, .margin = side / 2, .max_pixels = o->pixels};
    return CBL_OK;
}

static void copy_valid(cbl_tile *out, const cbl_tile *in)
{
    const cbl_window w = out->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (out->valid[cbl_tile_index(out, row, col)])
                memcpy(cbl_tile_pixel(out, row, col), cbl_tile_pixel(in, row, col),
                       out->bands * sizeof(float));
}

typedef struct {
    cbl_block_filter base;
    bool takes_spectra;
} jsr_filter;

static cbl_status apply(const cbl_block_filter *filter, const cbl_tile *spectra, const cbl_tile *features,
                        cbl_tile *out, cbl_error *err)
{
    (void)err;
    copy_valid(out, ((const jsr_filter *)filter)->takes_spectra ? spectra : features);
    return CBL_OK;
}

static cbl_status make_filter(const cbl_block_filter **filter, const cbl_prediction *prediction,
                              cbl_error *err)
{
    const bool is_reduced = ((const jsr_options *)prediction->options)->reduction.reduce != CBL_REDUCE_NONE;
    jsr_filter *self = CBL_NEW(prediction->pool, jsr_filter, 1);
    if (!self) return cbl_out_of_memory(err);
    *self = (jsr_filter){{.channels = is_reduced ? prediction->channels : prediction->bands, .apply = apply},
                         !is_reduced};
    *filter = &self->base;
    return CBL_OK;
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const jsr_options *o = run->options;
    cbl_jsr_setting s = o->setting;
    CBL_TRY(cbl_jsr_fit(run, &s, o->reduction.reduce != CBL_REDUCE_NONE, cbl_fit_deadline(run), err));
    return cbl_fit_record_options(
        run, json_pack("{si si ss}", "patch", s.side, "sparsity", s.sparsity, "norm", norm_names[s.norm]),
        err);
}

const cbl_classify_method cbl_method_jsr = {
    .name = "jsr",
    .summary = "joint sparse representation of a patch by the training pixels",
    .source = "Chen, Nasrabadi and Tran, IEEE TGRS 49(10), 2011",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(jsr_options),
    .input = input,
    .fit = fit,
    .filter = make_filter,
    .open = cbl_jsr_open,
};
