/* Within a tile, node i of an axis is the centre of its pixel i, and cell i lies between the nodes i - 1 and
 * i. The cells at the ends are cut in half, and have the same node on both sides, which mirrors the tile.
 *
 * Rows stream through as a wave: while row i of the cells is estimated, row i - k is in round k, and row
 * i - ROUNDS is finished. */
#include "upscale/limits/limiter.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "kernels/kernels.h"
#include "upscale/limits/node_rows.h"

enum { ROUNDS = CBL_LIMITS_REACH - 1 };
/* A row of cells lends its bounds to the next one, so it is kept for one wave longer than its pixels. */
enum { KEPT_PIXEL_ROWS = ROUNDS + 1, KEPT_CELL_ROWS = KEPT_PIXEL_ROWS + 1 };
/* Each round and group of bands has its own rows of nodes. For two waves, a row collects errors, which are
 * what the round before has changed in Dn Z. They then become its shifts u. Those serve until the next wave,
 * and the momentum of the round after next needs them for one more. The last two rounds have no such round.
 */
enum { KEPT_NODE_ROWS = 4, GROUP_NODE_ROWS = ROUNDS * KEPT_NODE_ROWS - 2 };
enum { WAVE_ROWS = 2 * ROUNDS + KEPT_NODE_ROWS + 1 }; /* after so many, a violation has left no trace */
enum { BEFORE, AFTER };
/* A small violation is only cut, which saves most of the work. That is one whose error on the small grid is
 * within this share of the band's deviation, or within that of the noise. */
static const double deviation_tolerance = 1e-3, noise_tolerance = 0.5;
/* Clipped pixels lower the eigenvalues of Dn Dn'. The rounds are tuned down to this share of its lowest, but
 * not below the second share of its highest. */
static const double unclipped_share = 0.6, min_eigenvalue = 0.05;

typedef struct {
    cbl_tile z;
    cbl_limit_cell *cells;
    bool *violates; /* groups x cells */
    bool *has_data; /* for each cell; without any, the rest of it is stale */
} cell_row;

struct cbl_limiter {
    cbl_limiter_setup setup;
    cbl_bounds_rule rule;
    int scale, bands;
    float weights[2][CBL_MAX_SCALE]; /* of a cell's pixels, in its nodes BEFORE and AFTER */
    float steps[ROUNDS], momenta[ROUNDS];
    cbl_lanes *tolerances;
    cbl_lanes *scratch; /* four arrays of groups for each thread */

    /* The current tile. */
    cbl_window window;
    const cbl_footprint *footprint;
    int waves; /* that have passed */
    cell_row cell_rows[KEPT_CELL_ROWS];
    float *pixels;           /* of KEPT_PIXEL_ROWS rows of cells */
    cbl_node_row *node_rows; /* groups x GROUP_NODE_ROWS, and then one that stays zero, for round 0 */
    int *awake_until;        /* for each group, the wave from which it has no more work */
    int capacity;            /* of the rows, in cells */
    cbl_pool pool, row_pool, tile_pool;
};

static float weight_at(const cbl_filter *blur, int offset)
{
    const int tap = offset - blur->first;
    return tap >= 0 && tap < blur->taps ? blur->weights[tap] : 0;
}

/* Sets the weights, and Chebyshev's steps for the range of eigenvalues that they give. */
static void plan_rounds(cbl_limiter *l)
{
    const int scale = l->scale;
    double sum = 0, own = 0, shared = 0;
    for (int t = 0; t < scale; t++) {
        l->weights[BEFORE][t] = weight_at(l->setup.blur, scale / 2 + t);
        /* At an odd scale, the first pixel lies on the node before. */
        l->weights[AFTER][t] = t == 0 && scale % 2 ? 0 : weight_at(l->setup.blur, scale / 2 + t - scale);
        sum += l->weights[BEFORE][t] + l->weights[AFTER][t];
    }
    for (int t = 0; t < scale; t++) {
        const double before = l->weights[BEFORE][t] /= (float)sum, after = l->weights[AFTER][t] /= (float)sum;
        own += before * before + after * after;
        shared += 2 * fabs(before * after);
    }
    const double highest = pow(own + shared, 2),
                 lowest = fmax(unclipped_share * pow(own - shared, 2), min_eigenvalue * highest);
    const double centre = (highest + lowest) / 2, radius = (highest - lowest) / 2;
    double ratio = radius / centre;
    l->steps[0] = (float)(1 / centre);
    for (int k = 1; k < ROUNDS; k++) {
        const double next = 1 / (2 * centre / radius - ratio);
        l->steps[k] = (float)(2 * next / radius);
        l->momenta[k] = (float)(next * ratio);
        ratio = next;
    }
}

static int count_node_rows(const cbl_limiter *l)
{
    return l->rule.groups * GROUP_NODE_ROWS + 1;
}

/* Each array takes whole cache lines, so that threads share none. */
static size_t scratch_length(const cbl_limiter *l)
{
    return cbl_round_up(l->rule.groups, CBL_CACHE_LINE / CBL_BAND_LANES);
}

cbl_status cbl_limiter_new(cbl_limiter **limiter, const cbl_limiter_setup *setup, cbl_error *err)
{
    cbl_limiter *l = *limiter = calloc(1, sizeof *l);
    if (!l) return cbl_out_of_memory(err);
    l->setup = *setup;
    l->scale = setup->blur->down;
    l->bands = setup->info->bands;
    plan_rounds(l);
    CBL_TRY(cbl_bounds_rule_make(&l->rule, &l->pool, setup->info, setup->statistics, setup->ranges,
                                 setup->blur, err));
    l->tolerances = CBL_NEW(&l->pool, cbl_lanes, l->rule.groups);
    l->awake_until = CBL_NEW(&l->pool, int, l->rule.groups);
    l->scratch = CBL_NEW(&l->pool, cbl_lanes, setup->threads, 4, scratch_length(l));
    if (l->pool.failed) return cbl_out_of_memory(err);
    for (int b = 0; b < setup->info->bands; b++) /* a bad band is only cut */
        l->tolerances[b / CBL_BAND_LANES][b % CBL_BAND_LANES] =
            cbl_band_is_bad(setup->info, b)
                ? INFINITY
                : (float)fmax(deviation_tolerance * cbl_band_deviation(setup->statistics, b),
                              noise_tolerance * setup->noise);
    return CBL_OK;
}

void cbl_limiter_free(cbl_limiter *limiter)
{
    if (!limiter) return;
    cbl_pool_free(&limiter->tile_pool);
    cbl_pool_free(&limiter->row_pool);
    cbl_pool_free(&limiter->pool);
    free(limiter);
}

double cbl_limiter_bytes(const cbl_limiter *limiter, cbl_tile_size size)
{
    const size_t pixels = sizeof(float) * limiter->scale * limiter->scale * limiter->bands,
                 cell = sizeof(cbl_limit_cell) + (limiter->rule.groups + 1) * sizeof(bool),
                 column = KEPT_PIXEL_ROWS * pixels + KEPT_CELL_ROWS * cell;
    const int cells = cbl_size_with_margin(size, CBL_LIMITS_REACH).cols + 1;
    return (double)column * cells + count_node_rows(limiter) * cbl_node_row_bytes(cells) +
           cbl_bounds_bytes(&limiter->rule, limiter->setup.guide,
                            cbl_size_with_margin(size, CBL_LIMITS_REACH + CBL_BOUNDS_MARGIN));
}

static cbl_status allocate_rows(cbl_limiter *l, int cells, cbl_error *err)
{
    cbl_pool *pool = &l->row_pool;
    cbl_pool_free(pool);
    for (cell_row *row = l->cell_rows; row < l->cell_rows + KEPT_CELL_ROWS; row++)
        *row = (cell_row){.z.bands = l->bands,
                          .cells = CBL_NEW(pool, cbl_limit_cell, cells),
                          .violates = CBL_NEW(pool, bool, l->rule.groups, cells),
                          .has_data = CBL_NEW(pool, bool, cells)};
    l->pixels = CBL_NEW(pool, float, KEPT_PIXEL_ROWS, cells, l->scale, l->scale, l->bands);
    l->node_rows = cbl_node_rows_new(pool, count_node_rows(l), cells);
    l->capacity = l->node_rows ? cells : 0;
    return l->node_rows ? CBL_OK : cbl_out_of_memory(err);
}

/* The first index from `i` on at which one of three rows of flags is set, or else `end`. Few are set. */
static inline int next_set(const bool *a, const bool *b, const bool *c, int i, int end)
{
    typedef uint8_t flags __attribute__((vector_size(16), aligned(1), may_alias));
    for (; i + (int)sizeof(flags) <= end; i += sizeof(flags))
        if (cbl_lanes_any((cbl_lane_mask)(*(const flags *)(a + i) | *(const flags *)(b + i) |
                                          *(const flags *)(c + i)) != 0))
            break;
    while (i < end && !(a[i] | b[i] | c[i])) i++;
    return i;
}

cbl_status cbl_limiter_start(cbl_limiter *l, const cbl_tile *x, const cbl_footprint *footprint,
                             cbl_window window, cbl_error *err)
{
    l->footprint = footprint;
    l->window = window;
    l->waves = 0;
    if (l->capacity <= window.cols) CBL_TRY(allocate_rows(l, window.cols + 1, err));
    for (int i = 0; i < count_node_rows(l); i++) cbl_node_row_clear(&l->node_rows[i], l->capacity);
    memset(l->awake_until, 0, l->rule.groups * sizeof *l->awake_until);
    cbl_pool_free(&l->tile_pool);
    return cbl_bounds_rule_start(&l->rule, &l->tile_pool, x, window, l->setup.guide, err);
}

void cbl_limiter_extend(cbl_limiter *l, int end)
{
    l->window.rows = end - l->window.row;
}

/* The pixels of a cell along one axis: `first` is on the tile's fine grid, and `skipped` are cut off before.
 */
typedef struct {
    int first, count, skipped;
    int nodes[2];
} span;

static inline span span_of(int cell, int nodes, int scale)
{
    const int start = (cell - 1) * scale + scale / 2, first = CBL_MAX(start, 0);
    return (span){.first = first,
                  .count = CBL_MIN(start + scale, nodes * scale) - first,
                  .skipped = first - start,
                  .nodes = {CBL_MAX(cell - 1, 0), CBL_MIN(cell, nodes - 1)}};
}

static inline float *values_of(const cell_row *cells, int row, int col, int group)
{
    const cbl_tile *z = &cells->z;
    return z->values + ((size_t)row * z->window.cols + col) * z->bands + (size_t)group * CBL_BAND_LANES;
}

static bool touches_data(const cbl_limiter *l, span down, span across)
{
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < 2; k++)
            if (!cbl_footprint_distance(l->footprint, l->window.row + down.nodes[i],
                                        l->window.col + across.nodes[k]))
                return true;
    return false;
}

static void check_cell(const cbl_limiter *l, const cell_row *cells, int row, int col)
{
    const span across = span_of(col, l->window.cols, l->scale);
    cells->has_data[col] = touches_data(l, span_of(row, l->window.rows, l->scale), across);
    if (!cells->has_data[col]) return;
    const size_t length = scratch_length(l);
    cbl_lanes *scratch = l->scratch + 4 * length * omp_get_thread_num();
    const cbl_band_extremes values = {scratch, scratch + length};
    cbl_window pixels = cells->z.window;
    pixels.col += across.first;
    pixels.cols = across.count;
    cbl_find_band_extremes(values, &cells->z, pixels);
    cells->cells[col] = (cbl_limit_cell){.row = l->window.row + row, .col = l->window.col + col};
    cbl_check_cell(cells->violates + col, l->capacity, &cells->cells[col], &l->rule, values,
                   (cbl_band_extremes){scratch + 2 * length, scratch + 3 * length});
}

/* Estimates and checks the cells of the newest row that end at some nodes. The last node has two. */
static cbl_status estimate_block(void *context, const cbl_job *job, cbl_window nodes, cbl_error *err)
{
    cbl_limiter *l = context;
    const int row = l->waves - 1, cols = l->window.cols, first = nodes.col - l->window.col,
              last = first + nodes.cols == cols ? cols : first + nodes.cols - 1;
    cell_row *cells = &l->cell_rows[row % KEPT_CELL_ROWS];
    const span left = span_of(first, cols, l->scale), right = span_of(last, cols, l->scale);
    cbl_window part = cells->z.window;
    part.col += left.first;
    part.cols = right.first + right.count - left.first;
    CBL_TRY(l->setup.estimator.fill(l->setup.estimator.context, job, &cells->z, part, err));
    for (int col = first; col <= last; col++) check_cell(l, cells, row, col);
    return CBL_OK;
}

static cbl_status estimate_cells(cbl_limiter *l, const cbl_job *job, int row, cbl_error *err)
{
    cell_row *cells = &l->cell_rows[row % KEPT_CELL_ROWS];
    const span down = span_of(row, l->window.rows, l->scale);
    cells->z.window = cbl_window_enlarged(l->window, l->scale);
    cells->z.window.row += down.first;
    cells->z.window.rows = down.count;
    cells->z.values =
        l->pixels + (size_t)(row % KEPT_PIXEL_ROWS) * l->capacity * l->scale * l->scale * l->bands;
    memset(cells->has_data, false, l->capacity);
    memset(cells->violates, false, (size_t)l->rule.groups * l->capacity);
    CBL_TRY(l->setup.estimator.advance(l->setup.estimator.context, l->window.row + down.nodes[BEFORE],
                                       down.nodes[AFTER] - down.nodes[BEFORE] + 1, err));
    const cbl_block_work work = {
        .window = {l->window.row + down.nodes[AFTER], l->window.col, 1, l->window.cols},
        .reach = 1,
        .rows = 1,
        .cols = cbl_block_cols((size_t)l->scale * l->scale * l->bands),
        .work = estimate_block,
        .context = l};
    CBL_TRY(cbl_footprint_visit(l->footprint, job, &work, err));
    for (int g = 0; g < l->rule.groups; g++)
        if (memchr(cells->violates + (size_t)g * l->capacity, true, l->window.cols + 1))
            l->awake_until[g] = row + WAVE_ROWS;
    return CBL_OK;
}

static cbl_node_row *nodes_of(const cbl_limiter *l, int group, int round, int row)
{
    if (round == 0) return &l->node_rows[count_node_rows(l) - 1];
    const int first = (round - 1) * KEPT_NODE_ROWS - (round == ROUNDS),
              kept = KEPT_NODE_ROWS - (round >= ROUNDS - 1);
    return &l->node_rows[group * GROUP_NODE_ROWS + first + row % kept];
}

/* One row of cells, in one round and one group of bands. */
typedef struct {
    const cbl_limiter *limiter;
    const cell_row *cells, *cells_above; /* the second is the first, unless pixels lie between them */
    int group, lanes;
    span down;
    const cbl_node_row *shifted[2]; /* the nodes BEFORE and AFTER, in this round */
} row_work;

/* The bounds of a cell's pixels, by whether their row and their column come after the first. */
typedef struct {
    cbl_lane_bounds at[2][2];
} pixel_bounds;

static inline cbl_lane_bounds widest(cbl_lane_bounds a, cbl_lane_bounds b)
{
    return (cbl_lane_bounds){cbl_lanes_min(a.low, b.low), cbl_lanes_max(a.high, b.high)};
}

static inline cbl_lane_bounds cell_bounds(const row_work *w, const cell_row *cells, int col)
{
    const cbl_lanes far = (cbl_lanes){0} + INFINITY;
    return cells->has_data[col] ? cbl_bounds_of_cell(&w->limiter->rule, &cells->cells[col], w->group)
                                : (cbl_lane_bounds){-far, far};
}

/* At an odd scale, the first pixels lie between two cells. They may use the bounds of either, so that a
 * flipped cube gives the flipped result. */
static inline pixel_bounds bounds_in(const row_work *w, int col)
{
    const cbl_lane_bounds own = cell_bounds(w, w->cells, col);
    if (w->limiter->scale % 2 == 0) return (pixel_bounds){{{own, own}, {own, own}}};
    const int left = CBL_MAX(col - 1, 0);
    const cbl_lane_bounds above = cell_bounds(w, w->cells_above, col),
                          first = widest(cell_bounds(w, w->cells, left), own),
                          corner = widest(first, widest(cell_bounds(w, w->cells_above, left), above));
    return (pixel_bounds){{{corner, widest(own, above)}, {first, own}}};
}

/* Dn' u for row `r` of a cell, but for the weights across: what the nodes on one side give. */
static inline cbl_lanes shift_from(const row_work *w, int r, int node)
{
    const int t = w->down.skipped + r;
    return w->limiter->weights[BEFORE][t] * cbl_node_value(w->shifted[BEFORE], node) +
           w->limiter->weights[AFTER][t] * cbl_node_value(w->shifted[AFTER], node);
}

/* Adds the cell's part of Dn (clip(Z + Dn' u) - Z) to the errors of its nodes in the rows `next`. */
static void measure_cell(const row_work *w, span across, const pixel_bounds *limits,
                         cbl_node_row *const *next)
{
    const cbl_limiter *l = w->limiter;
    const float *before = l->weights[BEFORE] + across.skipped, *after = l->weights[AFTER] + across.skipped;
    cbl_lanes errors[2][2] = {0};
    for (int r = 0; r < w->down.count; r++) {
        const cbl_lanes left = shift_from(w, r, across.nodes[BEFORE]),
                        right = shift_from(w, r, across.nodes[AFTER]);
        const float *values = values_of(w->cells, r, across.first, w->group);
        cbl_lanes sums[2] = {0};
        for (int c = 0; c < across.count; c++, values += w->cells->z.bands) {
            const cbl_lane_bounds bounds = limits->at[r > 0][c > 0];
            const cbl_lanes z = cbl_lanes_load_some(values, w->lanes),
                            change = cbl_lanes_clip(before[c] * left + after[c] * right, bounds.low - z,
                                                    bounds.high - z);
            sums[BEFORE] += before[c] * change;
            sums[AFTER] += after[c] * change;
        }
        for (int i = 0; i < 2; i++)
            for (int k = 0; k < 2; k++) errors[i][k] += l->weights[i][w->down.skipped + r] * sums[k];
    }
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < 2; k++) *cbl_node_set(next[i], across.nodes[k]) += errors[i][k];
}

/* Z = clip(Z + Dn' u). */
static void finish_cell(const row_work *w, span across, const pixel_bounds *limits)
{
    const cbl_limiter *l = w->limiter;
    const float *before = l->weights[BEFORE] + across.skipped, *after = l->weights[AFTER] + across.skipped;
    const int bands = w->cells->z.bands, lanes = w->lanes;
    for (int r = 0; r < w->down.count; r++) {
        const cbl_lanes left = shift_from(w, r, across.nodes[BEFORE]),
                        right = shift_from(w, r, across.nodes[AFTER]);
        float *values = values_of(w->cells, r, across.first, w->group);
        for (int c = 0; c < across.count; c++, values += bands) {
            const cbl_lane_bounds bounds = limits->at[r > 0][c > 0];
            const cbl_lanes z =
                cbl_lanes_clip(cbl_lanes_load_some(values, lanes) + before[c] * left + after[c] * right,
                               bounds.low, bounds.high);
            cbl_lanes_store_some(values, z, lanes);
        }
    }
}

/* Takes a step from the errors of a row of nodes, which are complete, to its shifts in the next round. */
static void shift_nodes(const cbl_limiter *l, int group, int round, int row)
{
    const cbl_node_row *past = nodes_of(l, group, CBL_MAX(round - 1, 0), row),
                       *now = nodes_of(l, group, round, row);
    cbl_node_row *next = nodes_of(l, group, round + 1, row);
    const cbl_lanes slack = l->tolerances[group];
    const int cols = l->window.cols;
    for (int i = 0; (i = next_set(next->is_set, now->is_set, past->is_set, i, cols)) < cols; i++) {
        cbl_lanes *value = cbl_node_set(next, i);
        const cbl_lanes error = *value - cbl_lanes_clip(*value, -slack, slack),
                        shift = cbl_node_value(now, i);
        *value = shift + l->momenta[round] * (shift - cbl_node_value(past, i)) - l->steps[round] * error;
        next->is_set[i] = cbl_lanes_any(*value != 0);
    }
}

/* The round after the last finishes the cells. */
static void run_round(const cbl_limiter *l, int group, int round, int row)
{
    if (row < 0 || row > l->window.rows) return;
    const span down = span_of(row, l->window.rows, l->scale);
    const row_work w = {.limiter = l,
                        .cells = &l->cell_rows[row % KEPT_CELL_ROWS],
                        .cells_above = &l->cell_rows[CBL_MAX(row - l->scale % 2, 0) % KEPT_CELL_ROWS],
                        .group = group,
                        .lanes = l->bands - group * CBL_BAND_LANES,
                        .down = down,
                        .shifted = {nodes_of(l, group, round, down.nodes[BEFORE]),
                                    nodes_of(l, group, round, down.nodes[AFTER])}};
    const int next_round = CBL_MIN(round + 1, ROUNDS), cols = l->window.cols;
    cbl_node_row *next[] = {nodes_of(l, group, next_round, down.nodes[BEFORE]),
                            nodes_of(l, group, next_round, down.nodes[AFTER])};
    if (round < ROUNDS && row < l->window.rows) cbl_node_row_clear(next[AFTER], cols);
    const bool *violates = w.cells->violates + (size_t)group * l->capacity;
    const bool *above = w.shifted[BEFORE]->is_set, *below = w.shifted[AFTER]->is_set;
    for (int col = 0; col <= cols; col++) {
        const bool is_left_shifted = col > 0 && (above[col - 1] | below[col - 1]);
        if (!is_left_shifted && (col = next_set(violates, above, below, col, cols + 1)) > cols) break;
        const span across = span_of(col, cols, l->scale);
        const pixel_bounds bounds = bounds_in(&w, col);
        if (round < ROUNDS)
            measure_cell(&w, across, &bounds, next);
        else
            finish_cell(&w, across, &bounds);
    }
    if (round < ROUNDS && row > 0) shift_nodes(l, group, round, row - 1);
}

static cbl_status run_wave(cbl_limiter *l, const cbl_job *job, cbl_error *err)
{
    const int wave = l->waves++;
    if (wave <= l->window.rows) CBL_TRY(estimate_cells(l, job, wave, err));
#pragma omp parallel for num_threads(job->threads) schedule(dynamic)
    for (int g = 0; g < l->rule.groups; g++) {
        if (wave >= l->awake_until[g]) continue;
        for (int round = 0; round <= ROUNDS; round++) run_round(l, g, round, wave - round);
    }
    return CBL_OK;
}

/* Copies the runs of one fine row that lie over data. */
static void copy_data(const cbl_limiter *l, const cbl_job *job, cbl_tile *out, const cbl_tile *z, int row)
{
    const int scale = l->scale, end = (out->window.col + out->window.cols) / scale,
              part = cbl_block_cols((size_t)scale * l->bands);
#pragma omp parallel for num_threads(job->threads) schedule(static) if (out->window.cols > part * scale)
    for (int first = out->window.col / scale; first < end; first += part)
        for (cbl_window run = {row / scale, first, 1, 0};
             cbl_footprint_next_run(l->footprint, &run, CBL_MIN(first + part, end));)
            cbl_tile_copy_window(out, z, (cbl_window){row, run.col * scale, 1, run.cols * scale});
}

cbl_status cbl_limiter_emit(cbl_limiter *l, const cbl_job *job, cbl_tile *out, cbl_error *err)
{
    const cbl_window wanted = out->window;
    for (int row = wanted.row; row < wanted.row + wanted.rows; row++) {
        const int cell = (row + l->scale - l->scale / 2) / l->scale - l->window.row;
        while (l->waves <= cell + ROUNDS) CBL_TRY(run_wave(l, job, err));
        copy_data(l, job, out, &l->cell_rows[cell % KEPT_CELL_ROWS].z, row);
    }
    return CBL_OK;
}
