/* Cross-validation of the cascade's views: their scores on held-out samples, and whether one set of scores
 * is clearly better than another. */
#pragma once

#include "classify/methods/cascade/cascade.h"
#include "classify/validate/tuning_folds.h"

/* The pixels that smoothing mixes into the held-out ones. Each has CBL_MAX_BILATERAL_TAPS entries. */
typedef struct {
    size_t count;
    cbl_patch *pixels; /* each once */
    int *entries;      /* indices into `pixels` */
    float *weights[CBL_CASCADE_SMOOTHINGS];
} cbl_neighbours;

typedef struct {
    const cbl_tuning_fold *split;
    cbl_neighbours neighbours;
    cbl_ridge ridges[CBL_CASCADE_VIEWS]; /* each is initialised when it is first tried */
    cbl_pool pool;
} cbl_heldout_fold;

/* Zeroed folds are empty. */
typedef struct {
    cbl_job job; /* of one fold */
    int threads, classes;
    cbl_cascade_layout layout;
    cbl_tuning_folds splits;
    cbl_heldout_fold folds[CBL_TUNING_FOLDS];
    double effective_groups; /* (sum of group sizes)^2 / sum of their squares */
    double groups_per_class; /* the mean number of groups in a tested class */

    int *clusters; /* for each tested sample, the first tested sample of its group */
    float *loss_scratch;
    double *cluster_sums;
    cbl_pool pool;
} cbl_heldout;

/* Takes as many of the samples as time and memory allow. Free the folds even after a failure. */
cbl_status cbl_heldout_init(cbl_heldout *folds, const cbl_job *job, const cbl_samples *samples,
                            cbl_cascade_layout layout, cbl_error *err);
void cbl_heldout_free(cbl_heldout *folds);
/* Fills `smoothings` x tested x classes held-out scores, for the first so many ways to smooth them. */
cbl_status cbl_heldout_score(float *scores, cbl_heldout *folds, cbl_cascade_member member, int smoothings,
                             cbl_error *err);

/* cbl_brier_loss of the tested samples. */
double cbl_heldout_loss(float *losses, const cbl_heldout *folds, const float *scores);
/* How much lower the sum of `losses` is than that of `rival`, minus `errors` standard errors. */
double cbl_heldout_gain(const cbl_heldout *folds, const float *losses, const float *rival, double errors);
