/* Prediction: tiles become features, features scores, and the highest score a class. A tile is worked
 * on in pieces, whose features stay in the cache. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/mapper.h"
#include "classify/prepared.h"

enum { LARGEST_PIECE = 160, SMALLEST_PIECE = 10 };

typedef struct cbl_mapper {
    const cbl_job *job;
    const cbl_model *model;
    cbl_source *cube; /* the model's bands */
    const cbl_map_observer *observer;
    int64_t *counts; /* may be NULL */
    cbl_prepared_classifier *classifier;
    cbl_scorer scorer;    /* a copy of the classifier's, with the progress of this map */
    bool gets_components; /* its tiles hold components, so it reads any spectra that it needs for itself */
    int piece_side;
    cbl_pool tile_pool, piece_pool;
} mapper;

static cbl_status read_spectra(mapper *m, cbl_tile *spectra, cbl_window window, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(spectra, &m->piece_pool, window, m->cube->info.bands, err));
    return cbl_source_read(m->cube, spectra, err);
}

static cbl_status score_piece(mapper *m, const cbl_tile *in, cbl_window piece, const cbl_tile *scores,
                              cbl_error *err)
{
    const cbl_window around = cbl_window_grow(piece, m->scorer.predictor->reach, in->window);
    cbl_feature_block block;
    cbl_tile own, spectra;
    cbl_features features = m->classifier->features;
    if (m->gets_components) features.spectra = &spectra;
    if (m->gets_components && features.filter)
        CBL_TRY(read_spectra(m, &spectra, cbl_window_grow(around, m->classifier->margin, in->window), err));
    CBL_TRY(cbl_features_compute(&block, &m->piece_pool, &features, in, around, m->classifier->margin,
                                 m->job->threads, err));
    CBL_TRY(cbl_tile_alloc(&own, &m->piece_pool, piece, scores->bands, err));
    const cbl_tile data = {.window = block.core};
    for (int row = piece.row; row < piece.row + piece.rows; row++)
        memcpy(own.valid + cbl_tile_index(&own, row, piece.col),
               block.valid + cbl_tile_index(&data, row, piece.col), piece.cols * sizeof(bool));

    m->scorer.start += m->scorer.share;
    m->scorer.share =
        (double)cbl_window_pixels(piece) / (double)cbl_window_pixels(cbl_whole_window(&m->cube->info));
    CBL_TRY(cbl_score_block(&m->scorer, &block, &own, err));
    for (int row = piece.row; row < piece.row + piece.rows; row++) {
        memcpy(scores->valid + cbl_tile_index(scores, row, piece.col),
               own.valid + cbl_tile_index(&own, row, piece.col), piece.cols * sizeof(bool));
        memcpy(cbl_tile_pixel(scores, row, piece.col), cbl_tile_pixel(&own, row, piece.col),
               sizeof(float) * piece.cols * own.bands);
    }
    cbl_pool_free(&m->piece_pool);
    return CBL_OK;
}

/* The length of equal pieces, of at most `max`, that cover `length`. */
static int even_piece(int length, int max)
{
    return (int)cbl_divide_up(length, cbl_divide_up(length, max));
}

static cbl_status classify_tile(mapper *m, const cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(core);
    cbl_tile scores;
    CBL_TRY(cbl_tile_alloc(&scores, &m->tile_pool, core, m->scorer.classes, err));
    int *classes = CBL_NEW(&m->tile_pool, int, pixels);
    if (!classes) return cbl_out_of_memory(err);
    const int rows = even_piece(core.rows, m->piece_side), padded = m->piece_side + 2 * m->classifier->reach;
    const int cols =
        even_piece(core.cols, padded * padded / (rows + 2 * m->classifier->reach) - 2 * m->classifier->reach);
    for (cbl_window piece = {0}; cbl_window_next(&piece, core, rows, cols);)
        CBL_TRY(score_piece(m, in, piece, &scores, err));

    for (size_t i = 0; i < pixels; i++) {
        classes[i] = scores.valid[i] ? cbl_best_class(scores.values + i * scores.bands, scores.bands) : -1;
        out->values[i] = classes[i] < 0 ? 0 : (float)m->model->classes.items[classes[i]].id;
        if (classes[i] >= 0 && m->counts) m->counts[classes[i]]++;
    }
    return m->observer ? m->observer->observe(m->observer->context, in, &scores, classes, err) : CBL_OK;
}

static cbl_status map_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    mapper *m = context;
    cbl_status status = classify_tile(m, in, core, out, err);
    cbl_pool_free(&m->piece_pool);
    cbl_pool_free(&m->tile_pool);
    return status;
}

/* For each pixel. Refining also holds the raw scores, and planar copies of both and of a guidance image. */
static size_t score_bytes(const mapper *m)
{
    return (m->scorer.predictor->refine ? 4 : 1) * (m->scorer.classes + 3) * sizeof(float);
}

static size_t piece_bytes(const mapper *m)
{
    const cbl_window piece = {0, 0, m->piece_side, m->piece_side};
    return cbl_block_size(piece, m->classifier->reach, 1) *
               cbl_features_pixel_bytes(&m->classifier->features, m->classifier->margin) +
           cbl_block_size(piece, 2 * m->scorer.predictor->reach, 1) * score_bytes(m);
}

cbl_status cbl_mapper_open(cbl_mapper **opened, const cbl_model *model, const cbl_job *job, cbl_error *err)
{
    mapper *m = *opened = calloc(1, sizeof *m);
    if (!m) return cbl_out_of_memory(err);
    *m = (mapper){.job = job, .model = model, .piece_side = LARGEST_PIECE};
    CBL_TRY(cbl_prepared_classifier_acquire(&m->classifier, model, job, err));
    m->scorer = m->classifier->scorer;
    return CBL_OK;
}

cbl_mapper_needs cbl_mapper_needs_of(const cbl_mapper *m)
{
    return (cbl_mapper_needs){
        m->classifier->reach, m->classifier->features.packed_axes ? m->classifier->features.components : 0,
        m->classifier->features.filter ? m->classifier->reach - m->classifier->features.reach : 0};
}

cbl_status cbl_mapper_take(cbl_mapper *m, cbl_source *cube, cbl_source **view, cbl_error *err)
{
    m->classifier->job = *m->job; /* the budget may have shrunk since the mapper was opened */
    CBL_TRY(cbl_view_model_bands(&m->cube, m->job, cube, m->model, err));
    *view = m->cube;
    return cbl_units_check(m->classifier->levels, m->model, m->cube, err);
}

cbl_status cbl_mapper_reduce(cbl_mapper *m, int row, float *components, cbl_error *err)
{
    cbl_tile spectra;
    m->cube->info.rows = row + 1;
    CBL_TRY(read_spectra(m, &spectra, (cbl_window){row, 0, 1, m->cube->info.cols}, err));
    CBL_TRY(cbl_features_project(components, &m->classifier->features, &spectra, 1, err));
    cbl_pool_free(&m->piece_pool);
    return CBL_OK;
}

static cbl_tiling tiling_of(mapper *m)
{
    return (cbl_tiling){.task = "classifying",
                        .margin = m->classifier->reach,
                        .cheap_margin = true,
                        .out_bands = 1,
                        .pixel_bytes = (m->scorer.classes + 2) * sizeof(float) +
                                       (m->observer ? m->observer->pixel_bytes : 0),
                        .fixed_bytes = m->classifier->pool.bytes,
                        .process = map_tile,
                        .context = m};
}

/* Each tile is one piece. */
cbl_tiling cbl_mapper_tiling(cbl_mapper *m, bool reduced)
{
    cbl_tiling tiling = tiling_of(m);
    m->gets_components = reduced;
    tiling.pixel_bytes +=
        cbl_features_pixel_bytes(&m->classifier->features, m->classifier->margin) + score_bytes(m);
    return tiling;
}

void cbl_mapper_free(cbl_mapper *m)
{
    if (!m) return;
    cbl_prepared_classifier_release(m->classifier);
    cbl_source_free(m->cube);
    cbl_pool_free(&m->piece_pool);
    free(m);
}

static cbl_status run(mapper *m, cbl_source *cube, cbl_sink *sink, cbl_error *err)
{
    CBL_TRY(cbl_mapper_take(m, cube, &cube, err));
    while (m->piece_side > SMALLEST_PIECE && piece_bytes(m) > m->job->ram / 4) m->piece_side /= 2;
    cbl_tiling tiling = tiling_of(m);
    tiling.fixed_bytes += piece_bytes(m);
    const cbl_task task = cbl_task_start(m->job, tiling.task, 0);
    m->scorer.task = &task;
    const cbl_status status = cbl_run_tiles(m->job, cube, sink, &tiling, err);
    m->scorer.task = NULL;
    return status;
}

cbl_status cbl_classifier_map(const cbl_model *model, const cbl_job *job, cbl_source *cube, cbl_sink *sink,
                              int64_t *counts, const cbl_map_observer *observer, cbl_error *err)
{
    mapper *m;
    cbl_status status = cbl_mapper_open(&m, model, job, err);
    if (!status) {
        m->counts = counts;
        m->observer = observer;
        status = run(m, cube, sink, err);
    }
    cbl_mapper_free(m);
    return status;
}
