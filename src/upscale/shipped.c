#include "upscale/shipped.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Restores the floats that were stored as their upper 16 bits. The lower 16 get the middle of their range,
 * which makes the error that of rounding. */
static cbl_status decode(cbl_model **model, const cbl_shipped_model *shipped, const char *name,
                         cbl_error *err)
{
    const size_t start = shipped->halved_from, size = 2 * shipped->size - start;
    if (!start) return cbl_model_decode(model, shipped->bytes, shipped->size, name, err);
    unsigned char *bytes = malloc(size);
    if (!bytes) return cbl_out_of_memory(err);
    memcpy(bytes, shipped->bytes, start);
    for (size_t from = start, to = start; to < size; from += 2, to += 4) {
        const unsigned char *upper = shipped->bytes + from;
        memcpy(bytes + to, (unsigned char[]){0, upper[0] || upper[1] ? 0x80 : 0, upper[0], upper[1]}, 4);
    }
    cbl_archive_seal(bytes, size);
    const cbl_status status = cbl_model_decode(model, bytes, size, name, err);
    free(bytes);
    return status;
}

cbl_status cbl_shipped_model_load(cbl_model **model, const char *method, int scale, bool or_smaller,
                                  cbl_error *err)
{
    char name[64], scales[256] = "";
    snprintf(name, sizeof name, "the shipped %s model", method);
    for (const cbl_shipped_model *shipped = cbl_shipped_models; shipped->method; shipped++) {
        if (strcmp(shipped->method, method) != 0) continue;
        bool is_largest = !shipped[1].method || strcmp(shipped[1].method, method) != 0;
        if (shipped->scale == scale || (or_smaller && is_largest && shipped->scale < scale)) {
            CBL_TRY(decode(model, shipped, name, err));
            (*model)->sorts_bands = true; /* they state no wavelengths, but were trained on rising ones */
            (*model)->has_first_rules = false;
            return CBL_OK;
        }
        size_t length = strlen(scales);
        snprintf(scales + length, sizeof scales - length, "%s%d", length ? ", " : "", shipped->scale);
    }
    if (!*scales)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "this build leaves out the weights of %s; pass them with --model, such as "
                        "models/%s-x%d.safetensors from the sources",
                        method, method, scale);
    return cbl_fail(
        err, CBL_ERR_USAGE,
        "%s has no shipped weights for scale %d (only %s); make some with `cubelens train upscaler` "
        "and pass --model, or use --method sct",
        method, scale, scales);
}
