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

/* For both of these, `report` is NULL if the model was not validated, and `trained_elsewhere` means that
 * the page's map was not tested: its model came from a file, or learned from a library. */

/* Writes a section with the figures, the notes and the tables. */
void cbl_page_validation(cbl_page *page, const cbl_validation_report *report, bool trained_elsewhere);
/* The best estimate for the map of this run, or else that there is none. */
cbl_fact cbl_validation_headline(cbl_page *page, const cbl_validation_report *report, bool trained_elsewhere);
/* Shows the two figures that the estimate for the training cube's map is made of, if there are two. */
void cbl_page_map_estimate(cbl_page *page, const cbl_validation_report *report);
