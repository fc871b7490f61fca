/* Points for the user to label, as GeoPackage, Shapefile, GeoJSON or CSV. Each has the fields rank, row, col,
 * class, which is empty, and guess. A GIS shows them over the cube, and cbl_read_labels finds the same
 * pixels. */
#pragma once

#include "base/output.h"
#include "labels/labels.h"

enum { CBL_SHAPEFILE_PARTS = 5 };

/* A zeroed file is safe to close. */
typedef struct {
    cbl_job *job;
    int parts;
    cbl_output outputs[CBL_SHAPEFILE_PARTS]; /* the file, and a Shapefile's side files */
} cbl_suggestion_file;

/* Reserves the file, whose extension chooses its format. */
cbl_status cbl_suggestions_open(cbl_suggestion_file *file, cbl_job *job, const char *path, cbl_error *err);
/* Writes the centres of these pixels of the grid, and commits. The id of a point is its guess. */
cbl_status cbl_suggestions_write(cbl_suggestion_file *file, const cbl_cube_info *grid,
                                 const cbl_label *points, int count, const cbl_classes *classes,
                                 cbl_error *err);
void cbl_suggestions_close(cbl_suggestion_file *file);
