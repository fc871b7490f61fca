/* What the files of the method `cascade` share. The top of cascade.c describes the method. */
#pragma once

#include "classify/methods/cascade/ridge.h"
#include "classify/validate/confidence.h"
#include "imaging/bilateral.h"

enum {
    CBL_CASCADE_COMPONENTS = 24,
    CBL_CASCADE_STAGES = 5,  /* the components themselves, and what each pass leaves of them */
    CBL_CASCADE_MEMBERS = 3, /* ridges in a model, at most */
    CBL_CASCADE_SMOOTHINGS = 3,
    CBL_CASCADE_VIEWS = 6,
};

/* The filter's output: `stages` runs of the components, and then the spectrum if `bins` is not 0. */
typedef struct {
    int components, stages, bins;
} cbl_cascade_layout;

/* The layout with every feature that a fit may choose from. The spectrum has at most 256 bins, so in a
 * cube with more bands, neighbouring bands are averaged. */
cbl_cascade_layout cbl_cascade_full_layout(int components, int bands);
/* How many pixels away the filter looks, to compute this many stages. */
int cbl_cascade_reach(int stages);
cbl_status cbl_cascade_filter_new(const cbl_block_filter **filter, cbl_cascade_layout layout,
                                  const cbl_prediction *prediction, cbl_error *err);

/* The passes over the scores that a model may choose from. The first is none, and has step 0. */
extern const cbl_bilateral_pass cbl_cascade_smoothings[CBL_CASCADE_SMOOTHINGS];
cbl_status cbl_cascade_smooth_scores(cbl_tile *out, const cbl_tile *scores, const cbl_feature_block *features,
                                     int components, int smoothing, int threads, cbl_error *err);

/* A view is a choice of features for one ridge regression, with default settings that usually suit it. */
typedef struct {
    int stages; /* how many it uses; 0 if it uses the spectrum */
    float stage_weights[CBL_CASCADE_STAGES];
    double floor, power; /* see cbl_metric */
    double gamma, lambda;
    float balance; /* see cbl_ridge */
} cbl_cascade_view;
/* They run from the widest context to the pixel alone. */
extern const cbl_cascade_view cbl_cascade_views[CBL_CASCADE_VIEWS];
/* Calls cbl_ridge_init with the features and the metric of a view. */
cbl_status cbl_cascade_init_ridge(cbl_ridge *ridge, cbl_pool *pool, const cbl_job *job,
                                  const cbl_samples *samples, cbl_cascade_layout layout, int view,
                                  size_t max_centres, cbl_error *err);

/* One of the ridge regressions whose scores a model averages. */
typedef struct {
    int view;
    double gamma, lambda;
} cbl_cascade_member;

/* The result of tuning. */
typedef struct {
    int count, smoothing;
    cbl_cascade_member members[CBL_CASCADE_MEMBERS];
    bool is_calibrated;
    cbl_platt_curve calibration; /* on the labels that the search held out */
} cbl_cascade_choice;

/* The settings that the user has fixed. Those that are left to tuning are -1 or NaN. */
typedef struct {
    cbl_cascade_member member;
    int smoothing;
} cbl_cascade_fixed;

/* Chooses the model's views and settings by cross-validation. At the `deadline`, by cbl_now, it stops and
 * returns the best so far. */
cbl_status cbl_cascade_tune(cbl_cascade_choice *choice, const cbl_job *job, const cbl_samples *samples,
                            cbl_cascade_layout layout, cbl_cascade_fixed fixed, double deadline,
                            cbl_error *err);

/* Adds the chosen ridges to the model. */
cbl_status cbl_cascade_store(cbl_fit *fit, const cbl_ridge *ridges, const cbl_cascade_choice *choice,
                             int components, cbl_error *err);
cbl_status cbl_cascade_filter(const cbl_block_filter **filter, const cbl_prediction *prediction,
                              cbl_error *err);
cbl_status cbl_cascade_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
