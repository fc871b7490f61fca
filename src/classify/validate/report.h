/* The validation report: what holding out labels showed about a classifier's accuracy. docs/validation.md
 * explains its figures to users.
 *
 * A new figure needs a field here, its calculation in report.c, and its key in both directions in
 * report_json.c. Older models lack it, so the pages must allow for NaN or zero. */
#pragma once

#include "labels/accuracy.h"
#include "labels/folds.h"

/* What validation adds to the accuracy of one class. */
typedef struct {
    int regions;      /* the independent regions, or cubes, that its labels lie in */
    bool is_reliable; /* it was tested, and has enough regions for its figures to mean something */
} cbl_class_validation;

/* The accuracy on the rest of the fields that have labels. */
typedef struct {
    double oa;      /* NaN if it was not measured */
    int64_t pixels; /* that were tested */
    double share;   /* of the training cube's pixels with data that lie there; may be NaN */
} cbl_near_labels;

typedef struct {
    cbl_holdout_kind held_out;
    bool are_spectra; /* the held-out pixels were the rows of a table */
    int folds;        /* that were run */
    int buffer;       /* labels within this many pixels of a held-out one were not trained on */
    int regions;      /* the independent units that were tested */

    /* Over the held-out pixels, for every class of the model. Its `oa` is NaN if nothing was tested. */
    cbl_accuracy accuracy;
    double interval[2];             /* the 95% interval of the overall accuracy, or NaN */
    cbl_class_validation *of_class; /* in the order of accuracy.classes */

    cbl_near_labels near;
    /* The estimate for a map of the training cube: near.oa for near.share of it, and accuracy.oa for the
     * rest. It is NaN unless there was one such cube, and new ground was tested. */
    double map_oa;

    const char **notes; /* sentences that warn the user of what the figures leave out or overstate */
    int note_count;
} cbl_validation_report;

/* The outcome for one held-out pixel. */
typedef struct {
    int truth, predicted; /* indices into the model's classes; `predicted` is negative for unknown */
    int unit;             /* of the plan */
} cbl_holdout_prediction;

/* What the folds produced, from which the report is calculated. */
typedef struct {
    const cbl_folds *plan;
    const cbl_classes *classes;
    const cbl_holdout_prediction *predictions;
    size_t count;
    int folds;        /* that were run */
    bool out_of_time; /* so that other folds were skipped */
    int seed;
    /* NULL unless the labels lie in one cube. With too few probes, its `oa` is NaN and its `share` 0. */
    const cbl_near_labels *near;
} cbl_holdout_results;

/* The report belongs to `pool`, and borrows the classes. */
cbl_status cbl_validation_report_new(cbl_validation_report **report, cbl_pool *pool,
                                     const cbl_holdout_results *results, cbl_error *err);
