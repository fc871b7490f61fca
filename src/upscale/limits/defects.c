#include "upscale/limits/defects.h"

#include <math.h>

#include "base/numbers.h"
#include "upscale/footprint.h"
#include "upscale/limits/defect_model.h"
#include "upscale/limits/lanes.h"

enum { LINE = CBL_DEFECT_MARGIN + 1, HALF = LINE / 2 };
enum { CHUNK_VALUES = 1 << 19, CHUNK_COLS = 64 }; /* of what a view reads at a time */
/* With a defect taken out, the bands beside it are mispredicted by at most this share of its excess. */
static const float isolation = 0.33F;
/* The band itself stands out by at least this share of the excess, or else the fault is in a predictor. */
static const float min_own_share = 0.33F;

/* The spectra of five pixels of a row or a column, and which of them is being tested. */
typedef struct {
    const float *at[LINE];
    int own;
} line;

/* A pixel that lacks the band gives way to the opposite one. */
static line line_through(const cbl_tile *tile, int row, int col, int band, bool down)
{
    const int length = down ? tile->window.rows : tile->window.cols, own = down ? row : col;
    const int first = CBL_MAX(0, CBL_MIN(own - HALF, length - LINE));
    line l = {.own = own - first};
    for (int i = 0; i < LINE; i++) {
        const int at = CBL_MIN(first + i, length - 1);
        l.at[i] =
            tile->values + ((size_t)(down ? at : row) * tile->window.cols + (down ? col : at)) * tile->bands;
    }
    for (int i = 0; i < LINE; i++)
        if (isnan(l.at[i][band])) l.at[i] = l.at[LINE - 1 - i];
    return l;
}

/* The index of the median, or `otherwise` if a value is NaN. */
static int median_of(const float *values, int otherwise)
{
    for (int i = 0; i < LINE; i++) {
        int below = 0, above = 0, equal = 0;
        for (int k = 0; k < LINE; k++)
            below += values[k]<values[i], above += values[k]> values[i], equal += values[k] == values[i];
        if (below <= HALF && above <= HALF && below + above + equal == LINE) return i;
    }
    return otherwise;
}

/* How far the pixel lies from the median. That is zero on an edge or a slope. */
static float standout(const line *l, int band)
{
    float values[LINE];
    for (int i = 0; i < LINE; i++) values[i] = l->at[i][band];
    return values[l->own] - values[median_of(values, l->own)];
}

static bool is_constant(const line *l, int band)
{
    for (int i = 1; i < LINE; i++)
        if (l->at[i][band] != l->at[0][band]) return false;
    return true;
}

/* Rises from 0, where `x` is at the limit, to 1 where it is twice that. So a borderline value is taken out in
 * part, and a slight change in the model changes no result by much. */
static float beyond(float x, float limit)
{
    return x > limit ? fminf(x / limit - 1, 1) : 0;
}

/* How surely the band `other` changes from `usual` to `x` as predicted, once the defect has its estimate. */
static float how_usual(const cbl_defect_model *model, int other, const float *x, const float *usual,
                       const cbl_defect *defect)
{
    const cbl_band_predictor *p = &model->predictors[other];
    float error = x[other] - usual[other];
    for (int i = 0; i < 2; i++) {
        const int from = p->from[i];
        error -= p->weights[i] * ((from == defect->band ? defect->estimate : x[from]) - usual[from]);
    }
    return beyond(fmaxf(isolation * fabsf(defect->value - defect->estimate), model->thresholds[other]),
                  fabsf(error));
}

/* Returns how surely, from 0 to 1, the band of `defect` stands out along the line `l` as a defect does. If at
 * all, it sets the estimate. */
static float test_along(cbl_defect *defect, const cbl_defect_model *model, const line *l,
                        const line *crossing)
{
    const int band = defect->band;
    const cbl_band_predictor *p = &model->predictors[band];
    float residuals[LINE];
    const float *x = l->at[l->own];
    /* Each residual is what its pixel would make of the band at `x`. Differences keep the digits of an
     * offset. */
    for (int i = 0; i < LINE; i++) {
        residuals[i] = l->at[i][band];
        for (int k = 0; k < 2; k++) residuals[i] += p->weights[k] * (x[p->from[k]] - l->at[i][p->from[k]]);
    }
    const int median = median_of(residuals, l->own);
    const float *usual = l->at[median];
    const float excess = fabsf(residuals[l->own] - residuals[median]);
    const bool is_stuck = is_constant(crossing, band) && !is_constant(crossing, p->from[0]) &&
                          !is_constant(crossing, p->from[1]);
    float sureness = beyond(excess, is_stuck ? model->stuck_thresholds[band] : model->thresholds[band]);
    if (sureness == 0) return 0;

    defect->estimate = cbl_not_negative_unless(residuals[median], usual[band]);
    const float own = fabsf(standout(l, band));
    if (is_stuck) return own > 0 ? sureness : 0;
    const float object = p->weights[0] * standout(l, p->from[0]) + p->weights[1] * standout(l, p->from[1]);
    for (int i = 0; i < 2; i++) sureness *= how_usual(model, p->from[i], x, usual, defect);
    return sureness * beyond(excess, fabsf(object)) * beyond(own, min_own_share * excess);
}

static void test_value(cbl_defects *defects, const cbl_defect_model *model, const cbl_tile *tile, int row,
                       int col, int band)
{
    cbl_defect defect = {.row = tile->window.row + row, .col = tile->window.col + col, .band = band};
    defect.value = cbl_tile_pixel(tile, defect.row, defect.col)[band];
    const line across = line_through(tile, row, col, band, false),
               down = line_through(tile, row, col, band, true);
    cbl_defect other = defect;
    float sureness = test_along(&defect, model, &across, &down);
    const float sureness_down = sureness < 1 ? test_along(&other, model, &down, &across) : 0;
    if (sureness_down > sureness) defect = other, sureness = sureness_down;
    if (sureness == 0) return;
    defect.estimate += (1 - sureness) * (defect.value - defect.estimate);
#pragma omp critical(cbl_defects)
    cbl_defects_add(defects, defect);
}

static void find_residuals(float *restrict residuals, const cbl_defect_model *model, const cbl_tile *tile,
                           int row)
{
    const float *x = cbl_tile_pixel(tile, tile->window.row + row, tile->window.col);
    for (int col = 0; col < tile->window.cols; col++, x += tile->bands, residuals += tile->bands) {
        if (cbl_all_missing(x, tile->bands)) {
            memcpy(residuals, x, tile->bands * sizeof *x);
            continue;
        }
        for (int b = 1; b < tile->bands - 1; b++)
            residuals[b] = x[b] - (model->before[b] * x[b - 1] + model->after[b] * x[b + 1]);
        for (int i = 0; i < model->irregular_count; i++) {
            const int b = model->irregular[i];
            const cbl_band_predictor *p = &model->predictors[b];
            residuals[b] = x[b] - (p->weights[0] * x[p->from[0]] + p->weights[1] * x[p->from[1]]);
        }
    }
}

enum { LEFT, RIGHT, ABOVE, BELOW, SIDES };

/* The values and the residuals of a pixel, and of those beside it. At an edge, it is its own neighbour. */
typedef struct {
    const float *values, *residuals;
    const float *values_at[SIDES], *residuals_at[SIDES];
} cross;

/* A defect differs by its threshold from a pixel beside it, and one that is stuck equals those on two
 * opposite sides. That is cheap to test, and leaves few values for the whole test. */
static inline cbl_lane_mask find_suspects(const cbl_defect_model *model, const cross *c, int first, int lanes)
{
    const cbl_lanes value = cbl_lanes_load_some(c->values + first, lanes),
                    residual = cbl_lanes_load_some(c->residuals + first, lanes);
    cbl_lanes most = {0};
    cbl_lane_mask equal[SIDES];
    for (int i = 0; i < SIDES; i++) {
        most = cbl_lanes_max(cbl_lanes_abs(residual - cbl_lanes_load_some(c->residuals_at[i] + first, lanes)),
                             most);
        equal[i] = value == cbl_lanes_load_some(c->values_at[i] + first, lanes);
    }
    const cbl_lane_mask may_be_stuck = (equal[LEFT] & equal[RIGHT]) | (equal[ABOVE] & equal[BELOW]);
    return most > cbl_lanes_select(may_be_stuck, cbl_lanes_load_some(model->stuck_thresholds + first, lanes),
                                   cbl_lanes_load_some(model->thresholds + first, lanes));
}

static void search_row(cbl_defects *defects, const cbl_defect_model *model, const cbl_tile *tile, int row,
                       const float *above, const float *here, const float *below)
{
    const int bands = tile->bands;
    const ptrdiff_t cols = tile->window.cols, up = row ? -cols * bands : 0,
                    down = row < tile->window.rows - 1 ? cols * bands : 0;
    const float *x = tile->values + row * cols * bands;
    for (int col = 0; col < cols; col++, x += bands, above += bands, here += bands, below += bands) {
        if (cbl_all_missing(x, bands)) continue;
        const ptrdiff_t left = col ? -bands : 0, right = col < cols - 1 ? bands : 0;
        const cross c = {
            x, here, {x + left, x + right, x + up, x + down}, {here + left, here + right, above, below}};
        for (int first = 0; first < bands; first += CBL_BAND_LANES) {
            const cbl_lane_mask suspects = first + CBL_BAND_LANES <= bands
                                               ? find_suspects(model, &c, first, CBL_BAND_LANES)
                                               : find_suspects(model, &c, first, bands - first);
            if (!cbl_lanes_any(suspects)) continue;
            for (int lane = 0; lane < CBL_BAND_LANES; lane++)
                if (suspects[lane]) test_value(defects, model, tile, row, col, first + lane);
        }
    }
}

/* `residuals` holds three rows, which take turns. */
static void search_rows(cbl_defects *defects, const cbl_defect_model *model, const cbl_tile *tile, int first,
                        int end, float *residuals)
{
    const size_t length = (size_t)tile->window.cols * tile->bands;
    int known = CBL_MAX(first - 1, 0);
    for (int row = first; row < end; row++) {
        const int above = CBL_MAX(row - 1, 0), below = CBL_MIN(row + 1, tile->window.rows - 1);
        for (; known <= below; known++) find_residuals(residuals + known % 3 * length, model, tile, known);
        search_row(defects, model, tile, row, residuals + above % 3 * length, residuals + row % 3 * length,
                   residuals + below % 3 * length);
    }
}

size_t cbl_defects_column_bytes(const cbl_job *job, int bands)
{
    return 3 * sizeof(float) * bands * job->threads;
}

cbl_status cbl_defects_take_out(cbl_defects *defects, const cbl_defect_model *model, const cbl_job *job,
                                cbl_tile *tile, cbl_error *err)
{
    defects->count = 0;
    cbl_pool pool = {0};
    const size_t length = 3 * (size_t)tile->window.cols * tile->bands;
    float *residuals = CBL_NEW(&pool, float, length, job->threads);
    if (!residuals) return cbl_out_of_memory(err);
    const int share = (int)cbl_divide_up(tile->window.rows, job->threads);
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (int part = 0; part < job->threads; part++)
        search_rows(defects, model, tile, part * share, CBL_MIN((part + 1) * share, tile->window.rows),
                    residuals + part * length);
    cbl_pool_free(&pool);
    if (defects->failed) return cbl_out_of_memory(err);
    cbl_defects_sort(defects);
    cbl_defects_replace(defects, tile);
    return CBL_OK;
}

typedef struct {
    cbl_source base;
    const cbl_job *job;
    cbl_source *parent;
    const cbl_defect_model *model;
    cbl_tile chunk;
    int chunk_rows;
    cbl_defects defects;
} repaired_view;

static cbl_status read_repaired(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    repaired_view *view = (repaired_view *)source;
    cbl_source *parent = view->parent;
    if (!view->model) return parent->read(parent, tile, err);
    const cbl_window largest = {0, 0, view->chunk_rows + 2 * CBL_DEFECT_MARGIN,
                                CHUNK_COLS + 2 * CBL_DEFECT_MARGIN};
    /* Most methods never read this view. */
    if (!view->chunk.values) CBL_TRY(cbl_tile_alloc(&view->chunk, &source->pool, largest, tile->bands, err));
    for (cbl_window w = {0}; cbl_window_next(&w, tile->window, view->chunk_rows, CHUNK_COLS);) {
        view->chunk.window = cbl_window_grow(w, CBL_DEFECT_MARGIN, cbl_whole_window(&parent->info));
        CBL_TRY(parent->read(parent, &view->chunk, err));
        CBL_TRY(cbl_defects_take_out(&view->defects, view->model, view->job, &view->chunk, err));
        cbl_tile_copy_window(tile, &view->chunk, w);
    }
    return CBL_OK;
}

static void close_repaired(cbl_source *source)
{
    cbl_defects_free(&((repaired_view *)source)->defects);
}

cbl_status cbl_view_without_defects(cbl_source **view, const cbl_job *job, cbl_source *parent,
                                    const cbl_defect_model *model, cbl_error *err)
{
    repaired_view *self = cbl_source_new(sizeof *self, parent->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->base;
    self->base.info = parent->info;
    self->base.read = read_repaired;
    self->base.close = close_repaired;
    self->job = job;
    self->parent = parent;
    self->model = model;
    self->chunk_rows = CBL_MAX(CHUNK_VALUES / CHUNK_COLS / parent->info.bands, 1);
    return CBL_OK;
}
