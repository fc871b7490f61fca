/* The parts of pages that show accuracy: the whole page of `assess`, and the section on validation. */
#pragma once

#include "classify/validate/report.h"
#include "report/page.h"

/* A map compared with reference labels. */
typedef struct {
    const char *map_path, *labels_path;
    const cbl_accuracy *accuracy;
    size_t excluded; /* labelled pixels that --exclude left out */
} cbl_assessment;

/* Writes and finishes the page of `assess`. It does nothing if no page is wanted. */
cbl_status cbl_report_assessment(cbl_page *page, const cbl_assessment *assessment, cbl_error *err);

/* For both of these, `report` is NULL if the model was not validated, and `is_saved_model` means that the
 * page is about a later run than the one that trained it, perhaps on another scene. */

/* Writes a section with the figures, the notes and the tables. */
void cbl_page_validation(cbl_page *page, const cbl_validation_report *report, bool is_saved_model);
/* The best estimate for the map of this run, or else that there is none. */
cbl_fact cbl_validation_headline(cbl_page *page, const cbl_validation_report *report, bool is_saved_model);
/* Shows the two figures that the estimate for the training cube's map is made of, if there are two. */
void cbl_page_map_estimate(cbl_page *page, const cbl_validation_report *report);
