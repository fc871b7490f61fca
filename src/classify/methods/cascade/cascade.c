/* Cascade: kernel ridge regression on a pixel and on ever wider means of the ground that resembles it.
 *  1. M is the first 24 MNF components, each weighted by how clean it is.
 *  2. Four bilateral passes in a row, whose edges all come from the first 8 components, smooth M over 2, 6,
 * 14 and 26 pixels. M and the four results are the stages.
 *  3. A view is a weighting of the stages, or the pixel's whole spectrum. Each has a Gaussian kernel, in a
 *     metric that shrinks what varies within classes, and is regressed to one-hot labels.
 *  4. The scores are the mean of two or three views, and one more bilateral pass may smooth them.
 * Cross-validation by groups chooses the views, each one's gamma and lambda, and the last pass. No feature
 * is a position. A pixel costs O(views x centres x (64 + classes)). */
#include "classify/methods/cascade/cascade.h"

#include <math.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "classify/features/features.h"
#include "classify/methods/store_fit.h"

/* The memory that the final fit takes for each pair of centres. */
enum { BYTES_PER_PAIR = 24 };
/* The share of the memory budget that the final fit may take. */
static const double RAM_SHARE = 0.4;

typedef struct {
    int features, smoothing;
    double gamma, lambda;
    int centres, pixels;
} cascade_options;

/* After "auto", these are in the order of cbl_cascade_views and of cbl_cascade_smoothings. */
static const char *const view_names[CBL_CASCADE_VIEWS + 2] = {"auto",  "wide",     "broad",   "near",
                                                              "local", "whitened", "spectrum"};
static const char *const smoothing_names[CBL_CASCADE_SMOOTHINGS + 2] = {"auto", "none", "near", "wide"};

static const cbl_option options[] = {
    {CBL_FIELD(cascade_options, features, CHOICE), .initial = "auto", .choices = view_names,
     .help = "what to classify, from the widest context to the pixel alone; auto averages the best"},
    {CBL_FIELD(cascade_options, smoothing, CHOICE), .initial = "auto", .choices = smoothing_names,
     .help = "of the class scores"},
    {CBL_FIELD(cascade_options, gamma, REAL), .min = 1e-3, .max = 1e3,
     .help = "sharpness of the kernel; cross-validated unless given"},
    {CBL_FIELD(cascade_options, lambda, REAL), .min = 1e-4, .max = 1e4,
     .help = "regularisation; cross-validated unless given"},
    {CBL_FIELD(cascade_options, centres, INT), .initial = "1200", .min = 10, .max = 20000,
     .help = "most labelled pixels that a kernel is centred on"},
    {CBL_FIELD(cascade_options, pixels, INT), .initial = "50000", .min = 100, .max = 1e8,
     .help = "most labelled pixels to train on"},
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const cascade_options *o = values;
    (void)err;
    *wanted = (cbl_method_input){
        .reduction = {CBL_REDUCE_MNF, CBL_CASCADE_COMPONENTS, 1},
        .filter_reach =
            cbl_cascade_reach(o->features ? cbl_cascade_views[o->features - 1].stages : CBL_CASCADE_STAGES),
        .score_reach = cbl_bilateral_reach(
            cbl_cascade_smoothings[(o->smoothing ? o->smoothing : CBL_CASCADE_SMOOTHINGS) - 1]),
        .max_pixels = o->pixels};
    return CBL_OK;
}

static cbl_status record_choice(const cbl_fit *run, const cbl_cascade_choice *choice, cbl_error *err)
{
    json_t *views = json_array();
    for (const cbl_cascade_member *m = choice->members; m < choice->members + choice->count; m++)
        views = cbl_json_append(views, json_pack("{ss sf sf}", "features", view_names[m->view + 1], "gamma",
                                                 m->gamma, "lambda", m->lambda));
    int failed = json_object_set_new(run->model->training, "views", views);
    failed |= json_object_set_new(run->model->options, "smoothing",
                                  json_string(smoothing_names[choice->smoothing + 1]));
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}

/* The views share the time that is left, and those that it does not reach are dropped. */
static cbl_status fit_views(cbl_ridge *ridges, cbl_fit *run, cbl_cascade_choice *choice,
                            cbl_cascade_layout layout, double deadline, cbl_error *err)
{
    const cascade_options *o = run->options;
    const size_t max_centres =
        (size_t)fmin(o->centres, sqrt(RAM_SHARE * (double)run->job->ram / BYTES_PER_PAIR));
    size_t min_used = run->pixels;
    for (int i = 0; i < choice->count; i++) {
        const cbl_cascade_member member = choice->members[i];
        const double now = cbl_now(), own_deadline = now + (deadline - now) / (choice->count - i);
        size_t used;
        CBL_TRY(cbl_cascade_init_ridge(&ridges[i], run->scratch, run->job, &run->samples, layout, member.view,
                                       max_centres, err));
        ridges[i].gamma = (float)member.gamma;
        CBL_TRY(cbl_ridge_solve(&ridges[i], run->scratch, run->job, &run->samples, member.lambda,
                                own_deadline, &used, err));
        min_used = CBL_MIN(min_used, used);
        if (cbl_now() > deadline) choice->count = i + 1;
    }
    cbl_fit_set_pixels(run, min_used);
    return CBL_OK;
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cascade_options *o = run->options;
    const double deadline = cbl_fit_deadline(run);
    cbl_cascade_layout layout = cbl_cascade_full_layout(0, cbl_model_good_bands(run->model));
    layout.components = (run->samples.patches.channels - layout.bins) / layout.stages;

    cbl_cascade_choice choice;
    const cbl_cascade_fixed fixed = {{o->features - 1, o->gamma, o->lambda}, o->smoothing - 1};
    CBL_TRY(
        cbl_cascade_tune(&choice, run->job, &run->samples, layout, fixed, (cbl_now() + deadline) / 2, err));
    cbl_ridge ridges[CBL_CASCADE_MEMBERS];
    CBL_TRY(fit_views(ridges, run, &choice, layout, deadline, err));

    CBL_TRY(cbl_cascade_store(run, ridges, &choice, layout.components, err));
    /* Validation replaces this with a calibration on other ground. */
    const cbl_confidence confidence = {.away = choice.calibration, .flatters = true};
    if (choice.is_calibrated) CBL_TRY(cbl_confidence_store(run->model, &confidence, err));
    return record_choice(run, &choice, err);
}

const cbl_classify_method cbl_method_cascade = {
    .name = "cascade",
    .summary = "self-tuning kernel ridge regression on the spectrum and on edge-preserving means around it",
    .source = "cubelens",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(cascade_options),
    .input = input,
    .fit = fit,
    .filter = cbl_cascade_filter,
    .open = cbl_cascade_open,
};
