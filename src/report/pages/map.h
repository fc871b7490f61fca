/* The page of `classify`. It collects its pictures while the map is made, and is written at the end. */
#pragma once

#include "classify/class_totals.h"
#include "classify/validate/report.h"
#include "cube/source.h"
#include "model/model.h"
#include "nn/history.h"
#include "report/figure.h"

/* A class map and its legend, as every page shows them. In `map`, the id 0 stands for unknown pixels. */
cbl_figure cbl_map_figure(const cbl_overview *map, const cbl_classes *classes, bool has_unknown);
void cbl_page_map_legend(cbl_page *page, const cbl_classes *classes, bool has_unknown);

typedef struct cbl_map_report cbl_map_report;

/* The page must be open, and owns the report. `validation` is NULL if the model was not validated.
 * `confidence_flatters` if it was not calibrated on new ground. */
cbl_status cbl_map_report_start(cbl_map_report **report, cbl_page *page, const cbl_model *model,
                                const cbl_validation_report *validation, bool confidence_flatters,
                                const cbl_source *cube, cbl_error *err);
/* Takes a window as a cbl_map_observer does. `confidence` has each pixel's, or is NULL if there is none. */
void cbl_map_report_add(cbl_map_report *report, const cbl_tile *spectra, cbl_window window,
                        const int *classes, const float *confidence);

typedef struct {
    const cbl_class_totals *totals; /* with spectra */
    const char *map_path;
    const char *labels_path;         /* NULL when the model came from a file */
    bool labels_are_library;         /* and so do not lie on the image */
    const cbl_loss_history *history; /* empty unless a network was trained */
} cbl_map_summary;

/* Finishes the page. `report` may be NULL. */
cbl_status cbl_map_report_finish(const cbl_map_report *report, const cbl_map_summary *mapped, cbl_error *err);
