#include "benchmark/tasks/classify/mosaic.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "benchmark/data_sets.h"
#include "benchmark/tasks/classify/labels.h"
#include "io/labels/labels.h"

enum { GAP_ROWS = 32 }; /* no method's default context crosses so many */

typedef struct {
    const cbl_bench_scene *scene;
    cbl_job job;
    cbl_cube_info grid;
    int tile_rows;
    cbl_source *cube; /* of the tile in hand */
    cbl_label_set tile_labels;
    cbl_labels labels;
    cbl_pool tile_pool;
} mosaic;

static cbl_status open_tile(mosaic *m, int index, cbl_error *err)
{
    cbl_source_free(m->cube);
    m->cube = NULL;
    return cbl_open_cube(&m->cube, &m->job, m->scene->tiles[index].cube, NULL, err);
}

/* Reads the labels, and finds a size that holds every tile. */
static cbl_status survey_tiles(mosaic *m, cbl_error *err)
{
    const cbl_bench_tile *tiles = m->scene->tiles;
    for (int i = 0; i < m->scene->tile_count; i++) {
        CBL_TRY(open_tile(m, i, err));
        const cbl_cube_info *info = &m->cube->info;
        if (i && info->bands != m->grid.bands)
            return cbl_fail(err, CBL_ERR_INPUT, "%s has %d bands, but %s has %d", tiles[i].cube, info->bands,
                            tiles->cube, m->grid.bands);
        if ((double)(info->rows + GAP_ROWS) * m->scene->tile_count > INT32_MAX)
            return cbl_fail(err, CBL_ERR_INPUT, "%s has too many rows for a tile", tiles[i].cube);
        m->grid.bands = info->bands;
        m->grid.cols = CBL_MAX(m->grid.cols, info->cols);
        m->tile_rows = CBL_MAX(m->tile_rows, info->rows + GAP_ROWS);
        CBL_TRY(cbl_label_set_add(&m->tile_labels, &m->job, tiles[i].labels, m->cube, NULL, err));
    }
    m->grid.rows = m->tile_rows * m->scene->tile_count;
    return cbl_label_set_finish(&m->tile_labels, &m->job, err);
}

/* A tile's bad bands are written as missing. */
static cbl_status write_tile(mosaic *m, cbl_sink *sink, int index, cbl_error *err)
{
    CBL_TRY(open_tile(m, index, err));
    const cbl_cube_info *info = &m->cube->info;
    const size_t width = (size_t)m->grid.cols * info->bands;
    cbl_tile line;
    CBL_TRY(cbl_tile_alloc(&line, &m->tile_pool, (cbl_window){0, 0, 1, m->grid.cols}, info->bands, err));
    for (int row = 0; row < m->tile_rows; row++) {
        line.window = (cbl_window){row, 0, 1, row < info->rows ? info->cols : 0};
        if (line.window.cols) CBL_TRY(cbl_source_read(m->cube, &line, err));
        for (size_t i = 0; i < width; i++)
            if (i >= (size_t)line.window.cols * info->bands || cbl_band_is_bad(info, (int)(i % info->bands)))
                line.values[i] = NAN;
        line.window = (cbl_window){index * m->tile_rows + row, 0, 1, m->grid.cols};
        CBL_TRY(sink->write(sink, &line, err));
    }
    cbl_pool_free(&m->tile_pool);
    const cbl_labels *labels = &m->tile_labels.items[index];
    for (size_t i = 0; i < labels->count; i++) {
        const cbl_label own = labels->items[i], moved = {own.row + index * m->tile_rows, own.col, own.id, 0};
        CBL_TRY(cbl_labels_append(&m->labels, &m->job, moved, err));
    }
    return CBL_OK;
}

static cbl_status write_mosaic(mosaic *m, const cbl_bench_step *step, cbl_error *err)
{
    CBL_TRY(survey_tiles(m, err));
    cbl_sink *sink = NULL;
    cbl_status status = cbl_create_cube(&sink, &m->job, step->outputs[0], &m->grid, NULL, err);
    for (int i = 0; !status && i < m->scene->tile_count; i++) status = write_tile(m, sink, i, err);
    if (!status) status = sink->commit(sink, err);
    cbl_sink_free(sink);
    CBL_TRY(status);
    CBL_TRY(cbl_labels_complete(&m->labels, m->scene->name, &m->grid, &m->tile_labels.classes, err));
    return cbl_bench_save_labels(&m->job, &m->labels, step->outputs[1], err);
}

static cbl_status make_mosaic(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    mosaic m = {.scene = step->context, .job = {.threads = 1, .ram = bench->job->ram, .overwrite = true}};
    const cbl_status status = write_mosaic(&m, step, err);
    step->result = cbl_bench_pack(bench, "{si}", "tile_rows", m.tile_rows);
    cbl_source_free(m.cube);
    cbl_labels_free(&m.labels);
    cbl_label_set_free(&m.tile_labels);
    cbl_pool_free(&m.tile_pool);
    cbl_job_free(&m.job);
    return status;
}

cbl_status cbl_bench_join_tiles(cbl_bench *bench, cbl_bench_scene *scene, cbl_error *err)
{
    if (scene->file) return CBL_OK;
    uint32_t checksum = 0;
    for (int i = 0; i < scene->tile_count; i++) {
        CBL_TRY(cbl_add_checksum(bench, scene->tiles[i].cube, &checksum, err));
        CBL_TRY(cbl_add_checksum(bench, scene->tiles[i].labels, &checksum, err));
    }
    const char *name = cbl_bench_text(bench, "mosaics/%s", scene->name);
    cbl_bench_step step = {
        .name = name,
        .settings = cbl_bench_pack(bench, "{ss sI}", "version", cbl_version(), "tiles", (json_int_t)checksum),
        .outputs = {cbl_bench_path(bench, "%s.npy", name), cbl_bench_path(bench, "%s-labels.npy", name)},
        .make = make_mosaic,
        .context = scene};
    CBL_TRY(cbl_bench_run_step(bench, &step, err));
    scene->tile_rows = (int)fmax(1, cbl_number_at(step.result, "tile_rows"));
    scene->file = scene->path = step.outputs[0];
    scene->labels = (cbl_bench_file){step.outputs[1], step.outputs[1]};
    return CBL_OK;
}
