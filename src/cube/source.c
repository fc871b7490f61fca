#include "cube/source.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void *cbl_source_new(size_t size, const char *name)
{
    cbl_source *source = calloc(1, size);
    if (!source) return NULL;
    source->name = cbl_pool_printf(&source->pool, "%s", name);
    if (source->name) return source;
    free(source);
    return NULL;
}

int cbl_count_missing(const float *spectrum, const cbl_cube_info *info)
{
    int missing = 0; /* counted without an early exit, so that the loops vectorise */
    if (info->bad_bands) {
        const unsigned char *bad = (const unsigned char *)info->bad_bands;
        for (int b = 0; b < info->bands; b++) missing += (isnan(spectrum[b]) != 0) & (bad[b] == 0);
    } else {
        for (int b = 0; b < info->bands; b++) missing += isnan(spectrum[b]) != 0;
    }
    return missing;
}

/* One comparison tests two values, and four quarters side by side keep the processor from waiting. */
bool cbl_any_missing(const float *x, size_t count)
{
    const size_t quarter = count / 4;
    int found = 0;
    for (size_t i = 0; i < quarter; i++)
        found |= isunordered(x[i], x[i + quarter]) | isunordered(x[i + 2 * quarter], x[i + 3 * quarter]);
    for (size_t i = 4 * quarter; i < count; i++) found |= isnan(x[i]);
    return found;
}

static void mark_valid(bool *restrict valid, const float *restrict x, size_t pixels,
                       const cbl_cube_info *info)
{
    if (info->bands == 1 && !info->bad_bands)
        for (size_t p = 0; p < pixels; p++) valid[p] = !isnan(x[p]);
    else if (!cbl_any_missing(x, info->bands) &&
             !cbl_any_missing(x, pixels * info->bands)) /* gaps often start a row */
        memset(valid, true, pixels);
    else
        for (size_t p = 0; p < pixels; p++) valid[p] = !cbl_count_missing(x + p * info->bands, info);
}

cbl_status cbl_source_read(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    cbl_window window = tile->window;
    assert(tile->bands == info->bands && window.row >= 0 && window.col >= 0);
    assert(window.row + window.rows <= info->rows && window.col + window.cols <= info->cols);
    CBL_TRY(source->read(source, tile, err));
    for (size_t row = 0; row < (size_t)window.rows; row++)
        mark_valid(tile->valid + row * window.cols, tile->values + row * window.cols * info->bands,
                   window.cols, info);
    return CBL_OK;
}

void cbl_source_free(cbl_source *source)
{
    if (!source) return;
    if (source->close) source->close(source);
    cbl_pool_free(&source->pool);
    free(source);
}

typedef struct {
    cbl_source base;
    const float *values;
} array_source;

static cbl_status read_array(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    (void)err;
    const float *values = ((array_source *)source)->values;
    cbl_window window = tile->window;
    size_t count = (size_t)window.cols * tile->bands;
    for (int row = window.row; row < window.row + window.rows; row++) {
        const float *from = values + ((size_t)row * source->info.cols + window.col) * tile->bands;
        float *to = cbl_tile_pixel(tile, row, window.col);
        for (size_t i = 0; i < count; i++) to[i] = isinf(from[i]) ? NAN : from[i];
    }
    return CBL_OK;
}

cbl_status cbl_source_of_array(cbl_source **source, const cbl_cube_info *info, const float *values,
                               const char *name, cbl_error *err)
{
    array_source *array = cbl_source_new(sizeof *array, name);
    if (!array) return cbl_out_of_memory(err);
    array->base.info = *info;
    array->base.read = read_array;
    array->values = values;
    *source = &array->base;
    return CBL_OK;
}
