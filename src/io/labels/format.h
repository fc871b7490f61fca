/* The interface of a label format. A format fills raw labels from its file, and registry.c lists the formats.
 */
#pragma once

#include "io/io.h"
#include "io/labels/options.h"
#include "labels/raw_labels.h"

typedef struct {
    cbl_job *job;
    const char *path, *layer; /* FILE and LAYER of FILE:LAYER; the whole is raw->labels.name */
    const cbl_source *target; /* has the grid for the labels; if NULL, features are only counted */
    const cbl_label_options *options;
    bool is_repeat;      /* the file was already read for another cube, so notices are not repeated */
    json_t *description; /* if the file is only being described, the object to add to; else NULL */
    cbl_raw_labels *raw; /* comes with the labels' name, and the grid of `target` */
    cbl_pool pool;       /* lasts until the raw has its own copy of everything */
} cbl_label_reader;

/* Reads the file that the raw is named after, in the format that its extension implies. */
cbl_status cbl_read_label_format(cbl_label_reader *reader, cbl_error *err);

/* ---- formats/ ---- */

/* Reads any raster that cbl_open_map reads, and painted masks. Unlike the others, it names the file in its
 * messages. */
cbl_status cbl_read_raster_labels(cbl_label_reader *reader, cbl_error *err);
/* GeoPackage, Shapefile and GeoJSON. */
cbl_status cbl_read_vector_labels(cbl_label_reader *reader, cbl_error *err);
/* Registers GDAL's vector drivers, and returns the name of the one for this extension, or NULL. */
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

/* Finds the field that holds the classes: the one that --field names, or else the one whose name suggests it.
 * It gives CBL_NO_FIELD if classes do not matter, or if a file that is only being described has no such
 * field. */
cbl_status cbl_choose_class_field(int *field, cbl_label_reader *reader, const char *const *names, int count,
                                  cbl_error *err);
