/* The page of `inspect`. */
#pragma once

#include "classify/samples/typical_pixels.h"
#include "report/page.h"

typedef struct {
    const cbl_model *model;
    /* A classifier's scene. All three are NULL without one. */
    cbl_source *cube;
    const cbl_labels *labels;
    const cbl_examples *examples;
} cbl_inspection;

/* Finishes the page. */
cbl_status cbl_report_inspection(cbl_page *page, const cbl_inspection *inspection, cbl_error *err);
