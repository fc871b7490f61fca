/* What the readers of label files share. */
#pragma once

#include "io/io.h"
#include "io/labels/options.h"
#include "labels/draft.h"

typedef struct {
    cbl_job *job;
    const char *path, *layer; /* FILE and LAYER of FILE:LAYER; the whole is draft->labels.name */
    const cbl_source *target; /* without it, features are only counted */
    const cbl_label_options *options;
    bool is_repeat;         /* the file was read for another cube, so the user has heard how */
    json_t *description;    /* where the file is only to be described, an object to add to; else NULL */
    cbl_label_draft *draft; /* comes with the labels' name, and the grid of `target` */
    cbl_pool pool;          /* lasts until the draft has its own copy of everything */
} cbl_label_reader;

/* Reads the file that the draft is named after, in the format that its extension implies. */
cbl_status cbl_read_label_format(cbl_label_reader *reader, cbl_error *err);

/* ---- formats/ ---- */

/* Any raster that cbl_open_map reads, and painted masks. Unlike the others, it names the file in messages. */
cbl_status cbl_read_raster_labels(cbl_label_reader *reader, cbl_error *err);
/* GeoPackage, Shapefile and GeoJSON. */
cbl_status cbl_read_vector_labels(cbl_label_reader *reader, cbl_error *err);
/* The name of GDAL's driver for such a file, which it registers, or NULL for another extension. */
const char *cbl_vector_driver(const char *path);
/* These take a file's text, from cbl_read_text. */
cbl_status cbl_parse_point_table(cbl_label_reader *reader, const char *text, cbl_error *err);
bool cbl_is_roi_text(const char *text);
cbl_status cbl_parse_roi_text(cbl_label_reader *reader, char *text, cbl_error *err);

/* ---- class_field.c ---- */

/* Whether these are the fields of a file from io/labels/suggestions.h. If so, drops the options that are
 * meant for other files. */
bool cbl_recognise_suggestions(cbl_label_reader *reader, const char *const *names, int count);

enum { CBL_NO_FIELD = -1 };

/* The position among `names` of the field that holds the classes: --field, or else the evident one. It is
 * CBL_NO_FIELD where classes do not matter, and where none is evident in a file that is only described. */
cbl_status cbl_choose_class_field(int *field, cbl_label_reader *reader, const char *const *names, int count,
                                  cbl_error *err);
