/* The weights in models/, which the build compiles into the library. */
#pragma once

#include "model/model.h"

typedef struct {
    const char *method;
    int scale; /* 0 for the blur estimate's network, which serves every scale */
    const unsigned char *bytes;
    size_t size;
    size_t halved_from; /* from this byte on, only the upper half of each float is kept; 0 for nowhere */
} cbl_shipped_model;

/* Sorted by method and then by scale. It ends with {0}. */
extern const cbl_shipped_model cbl_shipped_models[];

/* Fails with CBL_ERR_USAGE if there are no weights for this scale. With `or_smaller`, a scale beyond the
 * largest gets the largest. */
cbl_status cbl_shipped_model_load(cbl_model **model, const char *method, int scale, bool or_smaller,
                                  cbl_error *err);
