/* Extended morphological profiles: an SVM on the first principal components, and on their openings and
 * closings by reconstruction with discs of radius 2, 4, 6 and 8. Those remove the bright and the dark things
 * that a disc does not fit in, and leave the outlines of the rest, so they tell the size of what a pixel
 * belongs to. Source: Benediktsson, Palmason and Sveinsson, IEEE TGRS 43(3), 2005, with the SVM of Li et al.
 * 2019. Our choices: reconstruction has no finite reach, so it stops after `geodesic` steps, and a map does
 * not depend on tiles. Li et al. take pcs=3. */
#include "classify/methods/svm/svm.h"
#include "imaging/morphology.h"

typedef struct {
    cbl_svm_options svm;
    cbl_reduction reduction;
    cbl_profile profile;
} emp_options;

static const cbl_option options[] = {
    CBL_REDUCTION_OPTIONS(emp_options, reduction, "pca", "3"),
    {CBL_FLAG("levels", emp_options, profile.levels, INT), .initial = "4", .min = 1, .max = 16,
     .help = "openings of each component, and as many closings"},
    {CBL_FLAG("step", emp_options, profile.step, INT), .initial = "2", .min = 1, .max = 16,
     .help = "radius of the first disc, and its growth"},
    {CBL_FLAG("geodesic", emp_options, profile.geodesic, INT), .initial = "16", .min = 0, .max = 256,
     .help = "most pixels that reconstruction spreads"},
    CBL_SVM_OPTIONS,
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const emp_options *o = values;
    (void)err;
    *wanted = (cbl_method_input){o->reduction, .filter_reach = cbl_profile_reach(o->profile),
                                 .max_pixels = o->svm.pixels};
    return CBL_OK;
}

typedef struct {
    cbl_block_filter base;
    cbl_profile profile;
    int threads;
} emp_filter;

static cbl_status apply(const cbl_block_filter *filter, const cbl_tile *spectra, const cbl_tile *features,
                        cbl_tile *out, cbl_error *err)
{
    (void)spectra;
    const emp_filter *self = (const emp_filter *)filter;
    return cbl_profile_apply(out, features, self->profile, self->threads, err);
}

static cbl_status make_filter(const cbl_block_filter **filter, const cbl_prediction *prediction,
                              cbl_error *err)
{
    const cbl_profile profile = ((const emp_options *)prediction->options)->profile;
    const int threads = prediction->job->threads;
    emp_filter *self = CBL_NEW(prediction->pool, emp_filter, 1);
    if (!self) return cbl_out_of_memory(err);
    *self = (emp_filter){.base = {.reach = cbl_profile_reach(profile),
                                  .channels = prediction->channels * cbl_profile_length(profile),
                                  .pixel_bytes = (size_t)threads * CBL_PROFILE_PIXEL_BYTES,
                                  .apply = apply},
                         .profile = profile,
                         .threads = threads};
    *filter = &self->base;
    return CBL_OK;
}

const cbl_classify_method cbl_method_emp = {
    .name = "emp",
    .summary = "support vector machine on extended morphological profiles",
    .source = "Benediktsson, Palmason and Sveinsson, IEEE TGRS 43(3), 2005",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(emp_options),
    .input = input,
    .fit = cbl_svm_method_fit,
    .filter = make_filter,
    .open = cbl_svm_open,
};
