/* What `classify --labels` and `train classifier` share: their options, their inputs and their result. */
#pragma once

#include "api/call.h"
#include "api/cube_list.h"
#include "classify/table/table.h"

typedef struct {
    const char *method, *source_path;
    cbl_texts label_files, settings;
    cbl_classifier_request request;
    cbl_label_options label;
    cbl_read_options read;

    cbl_training_set set; /* made of the one cube below, or of the list */
    cbl_source *cube;
    cbl_labels labels;
    cbl_placed_labels placed;
    cbl_cube_list list;
    cbl_source *library; /* `labels` are on this, if there is one */
    cbl_table table;     /* the first of the set, if that is made of tables */
    cbl_pool table_pool;
    cbl_model *source, *model;
    cbl_classifier_summary summary;
} cbl_fitting;

/* The options for the method, its settings, --from, the label files and the validation scheme. */
extern const cbl_option cbl_fitting_option_table[];

/* Starts the clock, chooses the method, and opens `path` with its labels. That is a cube; or without
 * --labels, a list of cubes. The labels of a cube may be a spectral library. */
cbl_status cbl_fitting_open(cbl_fitting *fitting, cbl_call *call, const char *path, cbl_error *err);
/* The same for a spectral library alone. */
cbl_status cbl_fitting_open_library(cbl_fitting *fitting, cbl_call *call, const char *path, cbl_error *err);
/* Trains the model, and adds the facts of the run to call->result. The request must name its checkpoint. */
cbl_status cbl_fitting_run(cbl_fitting *fitting, cbl_call *call, cbl_error *err);
/* Once the outputs are in place: removes what only an interrupted run would need. */
void cbl_fitting_finish(const cbl_fitting *fitting);
void cbl_fitting_release(cbl_fitting *fitting);
