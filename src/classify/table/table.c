#include "classify/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { ROWS_AT_ONCE = 256 };

bool cbl_is_table(const cbl_training_set *set)
{
    for (int c = 0; c < set->count; c++)
        if (set->cubes[c]->info.rows > 1 && set->cubes[c]->info.cols > 1) return false;
    return true;
}

cbl_status cbl_table_read(cbl_table *table, cbl_pool *pool, cbl_job *job, cbl_source *cube,
                          const cbl_labels *labels, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    const size_t bands = info->bands, size = bands * sizeof(float);
    CBL_TRY(cbl_labels_check_grid(labels, info, cube->name, err));
    CBL_TRY(cbl_hold_memory(job, pool, (double)((labels->count + ROWS_AT_ONCE) * size), "the spectra", err));
    float *values = CBL_NEW(pool, float, labels->count, bands);
    int32_t *ids = CBL_NEW(pool, int32_t, labels->count);
    *table =
        (cbl_table){.name = cube->name,
                    .info = {.rows = (int)labels->count,
                             .cols = 1,
                             .bands = info->bands,
                             .wavelengths = cbl_pool_copy(pool, info->wavelengths, bands, sizeof(double)),
                             .bad_bands = cbl_pool_copy(pool, info->bad_bands, bands, sizeof(bool))},
                    .values = values,
                    .ids = ids,
                    .classes = labels->classes};
    if (pool->failed) return cbl_out_of_memory(err);
    cbl_tile tile;
    CBL_TRY(cbl_tile_alloc(&tile, pool, (cbl_window){0, 0, ROWS_AT_ONCE, 1}, info->bands, err));
    tile.window = (cbl_window){0};
    while (cbl_window_next(&tile.window, cbl_whole_window(info), ROWS_AT_ONCE, ROWS_AT_ONCE)) {
        ptrdiff_t i = cbl_labels_next(labels, tile.window, -1);
        if (i >= 0) CBL_TRY(cbl_source_read(cube, &tile, err));
        for (; i >= 0; i = cbl_labels_next(labels, tile.window, i)) {
            memcpy(values + i * bands, cbl_tile_pixel(&tile, labels->items[i].row, labels->items[i].col),
                   size);
            ids[i] = labels->items[i].id;
        }
    }
    return CBL_OK;
}

typedef struct {
    const cbl_cube_info *info;
    const float *values;
    int id;
} row;

/* Missing values come last. */
static int compare_rows(const void *first, const void *second)
{
    const row *a = first, *b = second;
    if (a->id != b->id) return a->id - b->id;
    for (int band = 0; band < a->info->bands; band++) {
        const float x = fminf(a->values[band], INFINITY), y = fminf(b->values[band], INFINITY);
        if (x != y && !cbl_band_is_bad(a->info, band)) return x < y ? -1 : 1;
    }
    return 0;
}

static cbl_status sort_rows(cbl_table *table, cbl_pool *pool, cbl_job *job, cbl_error *err)
{
    const size_t count = table->info.rows, bands = table->info.bands;
    CBL_TRY(cbl_hold_memory(job, pool, (double)(count * (bands * sizeof(float) + sizeof(row))), "the spectra",
                            err));
    row *rows = CBL_NEW(pool, row, count);
    float *values = CBL_NEW(pool, float, count, bands);
    int32_t *ids = CBL_NEW(pool, int32_t, count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++)
        rows[i] = (row){&table->info, table->values + i * bands, table->ids[i]};
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < count; i++) {
        ids[i] = rows[i].id;
        for (size_t b = 0; b < bands; b++)
            values[i * bands + b] = cbl_band_is_bad(&table->info, (int)b) ? 0 : rows[i].values[b];
    }
    table->values = values;
    table->ids = ids;
    return CBL_OK;
}

typedef struct {
    cbl_source *cube;
    cbl_labels labels;
} scene;

static void free_scene(void *item)
{
    scene *s = item;
    cbl_source_free(s->cube);
    cbl_labels_free(&s->labels);
}

cbl_status cbl_table_to_scene(cbl_source **cube, cbl_placed_labels *labels, cbl_pool *pool, cbl_job *job,
                              cbl_table *table, cbl_error *err)
{
    CBL_TRY(sort_rows(table, pool, job, err));
    scene *s = cbl_pool_alloc_finalised(pool, sizeof *s, free_scene);
    if (!s) return cbl_out_of_memory(err);
    cbl_cube_info info = table->info;
    info.rows = CBL_MAX(1, info.rows); /* one cube of a list may have no labels, but each needs a pixel */
    const float *values = table->info.rows ? table->values : CBL_NEW(pool, float, info.bands);
    if (!values) return cbl_out_of_memory(err);
    CBL_TRY(cbl_source_of_array(&s->cube, &info, values, table->name, err));
    for (int i = 0; i < table->info.rows; i++)
        CBL_TRY(cbl_labels_append(&s->labels, job, (cbl_label){.row = i, .id = table->ids[i]}, err));
    *cube = s->cube;
    labels->labels = &s->labels;
    return cbl_labels_complete(&s->labels, table->name, &info, &table->classes, err);
}

cbl_status cbl_table_check_setup(cbl_classifier_setup *setup, const cbl_training_set *set, cbl_error *err)
{
    if (cbl_method_reach(&setup->input) > 0)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "with these options, %s looks at the pixels around each label, but the spectra in %s "
                        "have no neighbours; use cascade, svm, forest, lda, plsda, sam or cnn1d with their "
                        "defaults",
                        setup->method->name, set->cubes[0]->name);
    cbl_reduction *reduction = &setup->input.reduction;
    if (reduction->reduce != CBL_REDUCE_MNF) return CBL_OK;
    const cbl_cube_info *info = &set->cubes[0]->info;
    int good = 0;
    for (int b = 0; b < info->bands; b++) good += !cbl_band_is_bad(info, b);
    reduction->reduce = CBL_REDUCE_PCA;
    reduction->pcs = CBL_MIN(reduction->pcs, good);
    return CBL_OK;
}

void cbl_table_separate_rows(cbl_folds *plan, const cbl_ground_labels *ground)
{
    plan->are_rows = true;
    plan->units = ground->count;
    for (int i = 0; i < ground->count; i++) plan->assignments[i].blob = plan->assignments[i].unit = i;
    memcpy(plan->class_regions, ground->class_sizes, ground->class_count * sizeof *plan->class_regions);
}
