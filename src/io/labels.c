#include "io/labels.h"

cbl_status cbl_read_labels(cbl_labels *labels, cbl_job *job, const char *path, cbl_error *err)
{
    cbl_source *map = NULL;
    cbl_classes known = {0};
    cbl_status status = cbl_open_map(&map, &known, job, path, err);
    if (!status) status = cbl_labels_of_map(labels, job, map, &known, err);
    cbl_source_free(map);
    if (!status && !labels->count)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has no labelled pixel: all are 0 or no-data, and class ids start at 1", path);
    return status;
}

cbl_status cbl_write_labels(cbl_sink **sink, cbl_job *job, const char *path, const cbl_labels *labels,
                            const cbl_write_options *options, cbl_error *err)
{
    CBL_TRY(cbl_create_map(sink, job, path, &labels->grid, &labels->classes, options, err));
    CBL_TRY(cbl_labels_paint(labels, job, *sink, err));
    return (*sink)->flush(*sink, err);
}
