/* A random forest on each pixel's own spectrum. Each tree is grown whole from a bootstrap sample of the
 * labels, with splits chosen by Gini impurity among a few random features, and the most votes win. Source:
 * Breiman, Machine Learning 45(1), 2001. Our choice: a split tests one feature, and neighbouring bands are
 * nearly one, so by default the trees see MNF components. reduce=none gives the usual forest on bands. */
#include "classify/methods/forest/forest.h"

#include <math.h>

#include "base/numbers.h"
#include "classify/methods/store_fit.h"

typedef struct {
    int trees, tries, pixels;
    cbl_reduction reduction;
} forest_options;

static const cbl_option options[] = {
    {CBL_FIELD(forest_options, trees, INT), .initial = "200", .min = 1, .max = 10000,
     .help = "trees that vote"},
    {CBL_FIELD(forest_options, tries, INT), .min = 1, .max = 1e5,
     .help = "features that a split chooses from; unless given, the square root of their number"},
    {CBL_FIELD(forest_options, pixels, INT), .initial = "50000", .min = 100, .max = 1e8,
     .help = "most labelled pixels to train on"},
    CBL_REDUCTION_OPTIONS(forest_options, reduction, "mnf", "20"),
    CBL_WINDOW_OPTION(forest_options, reduction),
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const forest_options *o = values;
    (void)err;
    *wanted = (cbl_method_input){.reduction = o->reduction, .max_pixels = o->pixels};
    return CBL_OK;
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    forest_options o = *(const forest_options *)run->options;
    const int channels = run->samples.patches.channels;
    o.tries = o.tries ? CBL_MIN(o.tries, channels) : (int)sqrt(channels);
    CBL_TRY(cbl_forest_fit(run, &o.trees, o.tries, cbl_fit_deadline(run), err));
    return cbl_fit_record_options(run, json_pack("{si si}", "trees", o.trees, "tries", o.tries), err);
}

const cbl_classify_method cbl_method_forest = {
    .name = "forest",
    .summary = "random forest on MNF components of each pixel's spectrum, or on its bands",
    .source = "Breiman, Machine Learning 45(1), 2001",
    .options = options,
    .options_size = sizeof(forest_options),
    .table_settings = (const char *const[]){"reduce=none", NULL},
    .input = input,
    .fit = fit,
    .open = cbl_forest_open,
};
