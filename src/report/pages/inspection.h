/* The page of `inspect`: a model's layers, kernels and settings, and what it makes of a scene. */
#pragma once

#include "classify/samples/typical_pixels.h"
#include "report/page.h"

typedef struct {
    const cbl_model *model;
    /* The scene to show a classifier on. All three are NULL if there is none. */
    cbl_source *cube;
    const cbl_labels *labels;
    const cbl_examples *examples;
} cbl_inspection;

/* Writes and finishes the page. */
cbl_status cbl_report_inspection(cbl_page *page, const cbl_inspection *inspection, cbl_error *err);
