/* Raw labels are the labels of one file, as its reader gives them. Their classes have no final ids yet,
 * because those must agree with any other label files; see labels/numbering.h. */
#pragma once

#include "labels/labels.h"

/* One class of the file. */
typedef struct {
    int key;         /* stands in for the id in the raw items */
    cbl_class class; /* its id is 0 where the file gives none */
    bool has_colour; /* the file gives the colour */
    size_t features; /* that have this class */
} cbl_legend_entry;

/* What became of a feature, from worst to best. */
typedef enum {
    CBL_FEATURE_NO_CLASS,
    CBL_FEATURE_NO_COORDINATES, /* it has no coordinates */
    CBL_FEATURE_OUTSIDE,        /* it covers no pixel of the grid */
    CBL_FEATURE_CONFLICTING,    /* another class claims each of its pixels */
    CBL_FEATURE_USED,
} cbl_feature_outcome;

/* A polygon, line, point or ROI. */
typedef struct {
    int64_t number; /* what messages call it, such as its line in the file */
    cbl_feature_outcome outcome;
    bool is_point;
} cbl_vector_feature;

/* A zeroed one is empty. */
typedef struct cbl_raw_labels {
    cbl_labels labels; /* an item's feature counts from 1 in `features` */
    cbl_legend_entry *legend;
    int entries;
    bool ids_are_order; /* the ids only give the order of the names in the file */
    cbl_vector_feature *features;
    int feature_count;
    const char *numbered; /* what a feature's number counts, such as "line" */
    const char *cause;    /* the explanation to give if no pixel is labelled */
    cbl_pool pool;        /* holds the features */
} cbl_raw_labels;

/* Copies the entry's name. */
cbl_status cbl_raw_labels_add_class(cbl_raw_labels *raw, cbl_legend_entry entry, cbl_error *err);
/* Whether a cell is empty, as spreadsheets, R, pandas and databases write that. */
bool cbl_is_missing_value(const char *value);
/* The key for a value of a class field, which is an id or a name; 0 where it stands for no class. */
cbl_status cbl_raw_labels_key(int *key, cbl_raw_labels *raw, const char *value, cbl_error *err);
/* Adds a feature, which lies outside until it is given a pixel. The key comes from cbl_raw_labels_key. */
cbl_status cbl_raw_labels_add_feature(cbl_raw_labels *raw, const cbl_job *job, cbl_vector_feature feature,
                                      int key, cbl_error *err);
/* Removes duplicate pixels, and pixels that features of different classes claim, and records what became
 * of each feature. */
void cbl_raw_labels_resolve(cbl_raw_labels *raw, const cbl_job *job);
/* When several cubes share a label file, a feature is lost only if it is lost on all of them. This gives
 * each feature of `original` the better of its two outcomes, and frees the features of `repeat`. */
void cbl_raw_labels_merge_outcomes(cbl_raw_labels *original, cbl_raw_labels *repeat);
/* Tells the user of the features that gave no pixel, and counts them. */
void cbl_raw_labels_report_lost(cbl_raw_labels *raw, const cbl_job *job);
void cbl_raw_labels_free(cbl_raw_labels *raw);
