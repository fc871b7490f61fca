#include "classify/gather.h"

#include <math.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/progress.h"

/* The cube is read in cells of at most this side, each cut down to the labels in it. */
enum { CELL_SIDE = 64 };

typedef struct {
    const cbl_job *job;
    cbl_source *cube;
    const cbl_labels *labels;
    int margin;
    /* `tile` is `box` with the margin, cut to the cube, and `box` holds `count` labels. */
    cbl_status (*visit)(void *context, const cbl_tile *tile, cbl_window box, size_t count, cbl_error *err);
    void *context;
} walk;

/* Counts the labels in a cell, and finds the smallest window that holds them. */
static size_t bound_labels(const cbl_labels *labels, cbl_window cell, cbl_window *box)
{
    int top = 0, bottom = 0, left = CBL_MAX_SIDE, right = 0;
    size_t count = 0;
    for (ptrdiff_t i = -1; (i = cbl_labels_next(labels, cell, i)) >= 0; count++) {
        bottom = labels->items[i].row;
        if (!count) top = bottom;
        left = CBL_MIN(left, labels->items[i].col);
        right = CBL_MAX(right, labels->items[i].col);
    }
    *box = (cbl_window){top, left, bottom - top + 1, right - left + 1};
    return count;
}

static cbl_status visit_cells(const walk *w, cbl_tile *tile, int side, cbl_error *err)
{
    const cbl_window whole = cbl_whole_window(&w->cube->info);
    cbl_task task = cbl_task_start(w->job, "reading labelled pixels", 0);
    CBL_TRY(cbl_task_report(&task, 0, "", err));
    size_t done = 0;
    for (cbl_window cell = {0}, box; cbl_window_next(&cell, whole, side, side);) {
        size_t count = bound_labels(w->labels, cell, &box);
        if (!count) continue;
        tile->window = cbl_window_grow(box, w->margin, whole);
        CBL_TRY(cbl_source_read(w->cube, tile, err));
        CBL_TRY(w->visit(w->context, tile, box, count, err));
        done += count;
        CBL_TRY(cbl_task_report(&task, (double)done / (double)w->labels->count, "", err));
    }
    return CBL_OK;
}

static cbl_status walk_labels(const walk *w, cbl_error *err)
{
    const int bands = w->cube->info.bands;
    int side = 2 * CELL_SIDE;
    size_t bytes;
    do {
        side /= 2;
        bytes = cbl_block_size((cbl_window){0, 0, side, side}, w->margin, bands) * sizeof(float);
    } while (side > 1 && bytes > w->job->ram / 4);
    CBL_TRY(cbl_require_memory(w->job, (double)bytes, "reading one patch", err));

    cbl_pool pool = {0};
    cbl_tile tile;
    cbl_window largest = {0, 0, side + 2 * w->margin, side + 2 * w->margin};
    cbl_status status = cbl_tile_alloc(&tile, &pool, largest, bands, err);
    if (!status) status = visit_cells(w, &tile, side, err);
    cbl_pool_free(&pool);
    return status;
}

typedef struct {
    const cbl_labels *labels;
    cbl_survey *survey;
} surveyor;

static cbl_status survey_box(void *context, const cbl_tile *tile, cbl_window box, size_t count,
                             cbl_error *err)
{
    (void)count, (void)err;
    const surveyor *s = context;
    cbl_survey *survey = s->survey;
    for (ptrdiff_t i = -1; (i = cbl_labels_next(s->labels, box, i)) >= 0;) {
        const cbl_label *label = &s->labels->items[i];
        survey->valid[i] = tile->valid[cbl_tile_index(tile, label->row, label->col)];
        if (!survey->valid[i]) continue;
        const float *spectrum = cbl_tile_pixel(tile, label->row, label->col);
        for (int b = 0; b < tile->bands; b++) {
            survey->lowest[b] = CBL_MIN(survey->lowest[b], spectrum[b]);
            survey->highest[b] = CBL_MAX(survey->highest[b], spectrum[b]);
        }
        cbl_levels_include(&survey->levels, spectrum, tile->bands);
        uLong checksum = crc32(0, (const Bytef *)label, sizeof *label);
        survey->checksum += crc32(checksum, (const Bytef *)spectrum, tile->bands * sizeof *spectrum);
    }
    return CBL_OK;
}

cbl_status cbl_survey_labels(cbl_survey *survey, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                             const cbl_labels *labels, cbl_error *err)
{
    const int bands = cube->info.bands;
    *survey = (cbl_survey){.valid = CBL_NEW(pool, bool, labels->count),
                           .lowest = CBL_NEW(pool, float, bands),
                           .highest = CBL_NEW(pool, float, bands)};
    if (pool->failed) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) {
        survey->lowest[b] = INFINITY;
        survey->highest[b] = -INFINITY;
    }
    return walk_labels(&(walk){job, cube, labels, 0, survey_box, &(surveyor){labels, survey}}, err);
}

typedef struct {
    const cbl_job *job;
    const cbl_labels *labels;
    const cbl_features *features;
    int margin;
    cbl_patch *patches;
    cbl_pool *pool;
} gatherer;

/* Close labels share one block of features. Scattered ones take less room with a block each. */
static cbl_status gather_box(void *context, const cbl_tile *tile, cbl_window box, size_t count,
                             cbl_error *err)
{
    const gatherer *g = context;
    cbl_feature_block block = {box, g->margin, g->features->channels, NULL};
    const size_t together = cbl_block_size(box, block.margin, block.channels);
    const size_t each = cbl_block_size((cbl_window){0, 0, 1, 1}, block.margin, block.channels);
    const size_t size = CBL_MIN(together, count * each);
    CBL_TRY(
        cbl_require_memory(g->job, (double)(g->pool->bytes + size * sizeof(float)), "the training set", err));
    block.values = CBL_NEW(g->pool, float, size);
    if (!block.values) return cbl_out_of_memory(err);

    if (size == together) cbl_features_compute(g->features, tile, &block, g->job->threads);
    for (ptrdiff_t i = -1; (i = cbl_labels_next(g->labels, box, i)) >= 0;) {
        const cbl_label *label = &g->labels->items[i];
        if (size < together) {
            block.core = (cbl_window){label->row, label->col, 1, 1};
            cbl_features_compute(g->features, tile, &block, 1);
        }
        g->patches[i] = cbl_block_patch(&block, label->row, label->col);
        if (size < together) block.values += each;
    }
    return CBL_OK;
}

cbl_status cbl_gather_samples(cbl_samples *samples, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                              const cbl_labels *labels, const cbl_features *features, int margin,
                              cbl_error *err)
{
    double least = (double)labels->count * (double)(features->channels * sizeof(float) + sizeof(cbl_patch));
    CBL_TRY(cbl_require_memory(job, least, "the training set", err));
    cbl_patch *patches = CBL_NEW(pool, cbl_patch, labels->count);
    const int *classes = cbl_labels_class_indices(labels, pool);
    if (pool->failed) return cbl_out_of_memory(err);
    *samples = (cbl_samples){
        {labels->count, 2 * margin + 1, features->channels, patches}, labels->classes.count, classes};
    gatherer g = {job, labels, features, margin, patches, pool};
    return walk_labels(&(walk){job, cube, labels, margin, gather_box, &g}, err);
}
