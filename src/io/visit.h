/* What only a look at the values can tell of a file. */
#pragma once

#include "io/format.h"

/* Gets the values of a piece, but not their validity. Returns false once it has seen enough. */
typedef bool cbl_visitor(void *context, const cbl_tile *tile);
cbl_status cbl_survey_values(cbl_source *source, const cbl_job *job, cbl_visitor *visit, void *context,
                             cbl_error *err);

/* Flags in `empty` the bands that hold no value at all, other than those already bad. Reads only until each
 * band has shown a value, which is normally in the first rows. */
cbl_status cbl_survey_empty_bands(bool *empty, cbl_source *source, const cbl_job *job, cbl_error *err);
/* If the file is a map, lists the classes that it names or holds; otherwise leaves `classes` alone. */
cbl_status cbl_survey_classes(cbl_classes *classes, cbl_reader *reader, const cbl_job *job, cbl_error *err);
