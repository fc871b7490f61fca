#include "upscale/guide/alignment.h"

#include <string.h>

#include "base/numbers.h"
#include "imaging/smooth.h"
#include "linalg/cholesky.h"
#include "upscale/gaps.h"

enum {
    SUBPIXELS = 3, /* of the blurred guide, along a pixel of the level */
    MARGIN = 2,    /* of the blurred guide, in pixels of the level */
    BLOCK = 4,     /* the side of the blocks that are weighted and held out as one */
    /* A region with more pixels than these patches hold is sampled by them. */
    PATCH_SIDE = 4 * BLOCK,
    MAX_PATCHES = 100,
    /* A smaller region is cut into patches of this side, which bounds the scratch memory. */
    WHOLE_PATCH_SIDE = 24 * BLOCK,
    MIN_PIXELS = 64,
    MAX_STEPS = 6,
    GUIDE_BANDS = CBL_PAIR_GUIDE_BANDS,
    MAX_COLUMNS = CBL_PAIR_CUBE_BANDS + GUIDE_BANDS,
};
static const double detail_sigma = 1; /* detail is what this Gaussian removes */
/* This share of each guide band's variance is added to both covariances, as no model of a blur is exact. */
static const double variance_floor = 1e-3, ridge = 1e-6;
/* In pixels of the level: the RMS step at which a fit has settled, and the move that calls for another pass.
 */
static const double settled = 0.01, moved_far = 0.1;

typedef struct {
    cbl_tile cube;
    cbl_tile guide; /* blurred, at SUBPIXELS times the resolution, and with the margin */
    /* For each pixel, the detail of: the cube, the guide, the guide's slope across, and its slope down. */
    cbl_tile detail;
    double *weights; /* of the blocks */
} patch;

typedef struct {
    cbl_guide_pair *pair;
    cbl_guide_placement *placement;
    cbl_alignment settings;
    int cube_bands, guide_bands;
    double pixel;       /* the side of a pixel of the level, in the cube's */
    cbl_spline as_read; /* the correction through which the patches' guide was read */
    patch *patches;
    int patch_count;
    cbl_block_cost *blocks;
    int block_count;
    cbl_pool pool;
} aligner;

typedef struct {
    double slopes[CBL_PAIR_CUBE_BANDS * GUIDE_BANDS];
    double residual_inverse[GUIDE_BANDS * GUIDE_BANDS], guide_inverse[GUIDE_BANDS * GUIDE_BANDS];
} regression;

static size_t count_blocks(cbl_window w)
{
    return cbl_divide_up(w.rows, BLOCK) * cbl_divide_up(w.cols, BLOCK);
}

static cbl_status add_patch(aligner *a, cbl_window w, cbl_error *err)
{
    a->patches = cbl_pool_grow(&a->pool, a->patches, a->patch_count, sizeof *a->patches);
    if (!a->patches) return cbl_out_of_memory(err);
    patch *p = &a->patches[a->patch_count++];
    const cbl_window wider = {w.row - MARGIN, w.col - MARGIN, w.rows + 2 * MARGIN, w.cols + 2 * MARGIN};
    CBL_TRY(cbl_pair_read_cube(&p->cube, &a->pool, a->pair, w, a->settings.level, err));
    CBL_TRY(cbl_tile_alloc(&p->guide, &a->pool, cbl_window_enlarged(wider, SUBPIXELS), a->guide_bands, err));
    CBL_TRY(cbl_tile_alloc(&p->detail, &a->pool, w, a->cube_bands + 3 * a->guide_bands, err));
    p->weights = CBL_NEW(&a->pool, double, count_blocks(w));
    if (!p->weights) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count_blocks(w); i++) p->weights[i] = 1;
    return CBL_OK;
}

/* Covers a small region, or spreads patches evenly over a large one. */
static cbl_status add_patches(aligner *a, cbl_window region, cbl_error *err)
{
    const double pixels = (double)cbl_window_pixels(region);
    if (pixels <= MAX_PATCHES * PATCH_SIDE * PATCH_SIDE) {
        for (cbl_window w = {0}; cbl_window_next(&w, region, WHOLE_PATCH_SIDE, WHOLE_PATCH_SIDE);)
            CBL_TRY(add_patch(a, w, err));
        return CBL_OK;
    }
    const int rows = (int)fmin(fmax(region.rows / sqrt(pixels / MAX_PATCHES), 1), MAX_PATCHES);
    const int cols = CBL_MAX(CBL_MIN(MAX_PATCHES / rows, region.cols / PATCH_SIDE), 1);
    cbl_window w = {.rows = CBL_MIN(PATCH_SIDE, region.rows), .cols = CBL_MIN(PATCH_SIDE, region.cols)};
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++) {
            w.row = region.row + (int)((region.rows - w.rows) * (rows > 1 ? row / (rows - 1.0) : 0.5));
            w.col = region.col + (int)((region.cols - w.cols) * (cols > 1 ? col / (cols - 1.0) : 0.5));
            CBL_TRY(add_patch(a, w, err));
        }
    return CBL_OK;
}

static cbl_status read_guide(const aligner *a, patch *p, cbl_pool *scratch, cbl_error *err)
{
    cbl_tile *guide = &p->guide, blurred;
    CBL_TRY(cbl_pyramid_read_warped(&a->pair->guide, &a->placement->warp, a->pixel / SUBPIXELS, guide, err));
    cbl_linearise(a->placement, guide->values, guide->values, cbl_value_count(guide));
    CBL_TRY(cbl_smooth(&blurred, scratch, guide, a->settings.sigma * SUBPIXELS, err));
    memcpy(guide->values, blurred.values, cbl_value_count(guide) * sizeof *guide->values);
    memcpy(guide->valid, blurred.valid, cbl_window_pixels(guide->window) * sizeof *guide->valid);
    return CBL_OK;
}

/* The weights of Keys's cubic for four samples, at `t` past the second, and those of its slope. */
static void cubic_weights(float *weights, float *slopes, float t)
{
    static const float terms[4][4] = {
        {0, -0.5F, 1, -0.5F}, {1, 0, -2.5F, 1.5F}, {0, 0.5F, 2, -1.5F}, {0, 0, -0.5F, 0.5F}};
    for (int i = 0; i < 4; i++) {
        weights[i] = terms[i][0] + t * (terms[i][1] + t * (terms[i][2] + t * terms[i][3]));
        slopes[i] = SUBPIXELS * (terms[i][1] + t * (2 * terms[i][2] + t * 3 * terms[i][3]));
    }
}

/* Gives the guide's values and then its two slopes at a point of the level, or a NaN where it has none. */
static void interpolate(float *out, const cbl_tile *guide, cbl_point at)
{
    const cbl_window w = guide->window;
    const double x = at.x * SUBPIXELS - 0.5 - w.col, y = at.y * SUBPIXELS - 0.5 - w.row;
    const int bands = guide->bands;
    out[0] = NAN;
    if (!(x >= 1 && x < w.cols - 2 && y >= 1 && y < w.rows - 2)) return;
    const int col = (int)x, row = (int)y;
    if (!guide->valid[cbl_tile_index(guide, w.row + row + (y - row > 0.5), w.col + col + (x - col > 0.5))])
        return;
    float across[4], down[4], slope_across[4], slope_down[4];
    cubic_weights(across, slope_across, (float)(x - col));
    cubic_weights(down, slope_down, (float)(y - row));
    memset(out, 0, 3 * sizeof *out * bands);
    for (int r = 0; r < 4; r++) {
        const float *line = cbl_tile_pixel(guide, w.row + row - 1 + r, w.col + col - 1);
        for (int b = 0; b < bands; b++) {
            float value = 0, slope = 0;
            for (int c = 0; c < 4; c++)
                value += across[c] * line[c * bands + b], slope += slope_across[c] * line[c * bands + b];
            out[b] += down[r] * value;
            out[bands + b] += down[r] * slope;
            out[2 * bands + b] += slope_down[r] * value;
        }
    }
}

/* Sets the patch's detail for the present correction. Both images lose the mean of the same pixels, so that
 * they still agree beside gaps and edges. */
static cbl_status find_detail(const aligner *a, patch *p, cbl_pool *scratch, cbl_error *err)
{
    cbl_tile *detail = &p->detail, means;
    const cbl_window w = detail->window;
    cbl_spline change = a->placement->warp.correction;
    for (int n = 0; n < change.rows * change.cols; n++) {
        change.nodes[n].x = (change.nodes[n].x - a->as_read.nodes[n].x) / a->pixel;
        change.nodes[n].y = (change.nodes[n].y - a->as_read.nodes[n].y) / a->pixel;
    }
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            const cbl_point d =
                cbl_spline_at(&change, (cbl_point){(col + 0.5) * a->pixel, (row + 0.5) * a->pixel});
            float *out = cbl_tile_pixel(detail, row, col);
            memcpy(out, cbl_tile_pixel(&p->cube, row, col), a->cube_bands * sizeof *out);
            interpolate(out + a->cube_bands, &p->guide, (cbl_point){col + 0.5 + d.x, row + 0.5 + d.y});
        }
    CBL_TRY(cbl_smooth(&means, scratch, detail, detail_sigma, err));
    for (size_t i = 0; i < cbl_value_count(detail); i++) detail->values[i] -= means.values[i];
    for (size_t i = 0; i < cbl_window_pixels(w); i++)
        detail->valid[i] = cbl_all_present(detail->values + i * detail->bands, detail->bands);
    return CBL_OK;
}

static cbl_status for_each_patch(aligner *a,
                                 cbl_status (*work)(const aligner *, patch *, cbl_pool *, cbl_error *),
                                 cbl_error *err)
{
    for (int i = 0; i < a->patch_count; i++) {
        cbl_pool scratch = {0};
        const cbl_status status = work(a, &a->patches[i], &scratch, err);
        cbl_pool_free(&scratch);
        if (status) return status;
    }
    return cbl_pair_advance(a->pair, err);
}

/* Finds the lower triangle of the weighted mean of [x, g] [x, g]'. Returns the number of pixels. */
static size_t find_covariance(double covariance[][MAX_COLUMNS], const aligner *a)
{
    const int size = a->cube_bands + a->guide_bands;
    size_t count = 0;
    for (const patch *p = a->patches; p < a->patches + a->patch_count; p++) {
        const cbl_window w = p->detail.window;
        for (int at = 0; at < w.rows * w.cols; at++) {
            if (!p->detail.valid[at]) continue;
            const double weight =
                p->weights[at / w.cols / BLOCK * cbl_divide_up(w.cols, BLOCK) + at % w.cols / BLOCK];
            double v[MAX_COLUMNS];
            for (int i = 0; i < size; i++) v[i] = p->detail.values[(size_t)at * p->detail.bands + i];
            for (int i = 0; i < size; i++)
                for (int j = 0; j <= i; j++) covariance[i][j] += weight * v[i] * v[j];
            count++;
        }
    }
    for (int i = 0; i < size && count; i++)
        for (int j = 0; j <= i; j++) covariance[i][j] /= (double)count;
    return count;
}

/* Destroys the matrix, of which it reads the lower triangle. */
static bool invert(double *inverse, double *matrix, int size)
{
    for (int i = 0; i < size * size; i++) inverse[i] = i / size == i % size;
    if (!cbl_cholesky(matrix, size)) return false;
    cbl_cholesky_solve(matrix, size, inverse, size);
    return true;
}

/* False if the images have too little in common. */
static bool regress(regression *r, const aligner *a)
{
    const int bands = a->cube_bands, count = a->guide_bands;
    double c[MAX_COLUMNS][MAX_COLUMNS] = {{0}}, factor[CBL_PAIR_CUBE_BANDS * CBL_PAIR_CUBE_BANDS];
    double of_guide[GUIDE_BANDS * GUIDE_BANDS], of_residual[GUIDE_BANDS * GUIDE_BANDS];
    if (find_covariance(c, a) < MIN_PIXELS) return false;
    for (int i = 0; i < bands; i++) {
        memcpy(factor + i * bands, c[i], i * sizeof *factor);
        factor[i * bands + i] = c[i][i] > 0 ? c[i][i] * (1 + ridge) : 1;
        for (int k = 0; k < count; k++) r->slopes[i * count + k] = c[bands + k][i];
    }
    if (!cbl_cholesky(factor, bands)) return false;
    cbl_cholesky_solve(factor, bands, r->slopes, count);
    for (int k = 0; k < count; k++)
        for (int j = 0; j <= k; j++) {
            double total = c[bands + k][bands + j], explained = 0;
            if (j == k) total = total > 0 ? total * (1 + variance_floor) : 1;
            for (int i = 0; i < bands; i++) explained += r->slopes[i * count + k] * c[bands + j][i];
            of_guide[k * count + j] = total;
            of_residual[k * count + j] = total - explained;
        }
    return invert(r->guide_inverse, of_guide, count) && invert(r->residual_inverse, of_residual, count);
}

/* Adds a pixel's Hessian and its negative gradient to the block. Returns its squared, whitened residual. */
static double add_pixel(cbl_block_cost *block, const aligner *a, const regression *r, const float *x)
{
    const int count = a->guide_bands;
    const float *g = x + a->cube_bands, *across = g + count, *down = across + count;
    double e[GUIDE_BANDS], misfit = 0;
    for (int k = 0; k < count; k++) {
        e[k] = g[k];
        for (int i = 0; i < a->cube_bands; i++) e[k] -= r->slopes[i * count + k] * x[i];
    }
    for (int k = 0; k < count; k++) {
        double whitened = 0, of_guide = 0, h_across = 0, h_down = 0;
        for (int j = 0; j < count; j++) {
            const double residual = r->residual_inverse[k * count + j],
                         guide = r->guide_inverse[k * count + j];
            whitened += residual * e[j];
            of_guide += guide * g[j];
            h_across += (residual - guide) * across[j];
            h_down += (residual - guide) * down[j];
        }
        misfit += whitened * e[k];
        block->pull.x -= (whitened - of_guide) * across[k];
        block->pull.y -= (whitened - of_guide) * down[k];
        block->xx += h_across * across[k];
        block->xy += h_across * down[k];
        block->yy += h_down * down[k];
    }
    block->pixels++;
    return misfit;
}

/* Finds the cost of a block's whole displacement, in the cube's pixels, and returns its new weight. */
static double find_block_cost(cbl_block_cost *b, const aligner *a, const regression *r,
                              const cbl_tile *detail, cbl_window w)
{
    const cbl_point centre = cbl_window_centre(w);
    *b = (cbl_block_cost){.at = {centre.x * a->pixel, centre.y * a->pixel},
                          .fold = (w.col / BLOCK + 2 * (w.row / BLOCK)) % CBL_DISPLACEMENT_FOLDS};
    double misfit = 0;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (detail->valid[cbl_tile_index(detail, row, col)])
                misfit += add_pixel(b, a, r, cbl_tile_pixel(detail, row, col));
    if (!b->pixels) return 1;
    /* This is the weight of Student's t distribution, which is 1 for a block of average misfit. */
    const double weight = 2 / (1 + misfit / b->pixels / a->guide_bands), gain = weight / a->pixel;
    const cbl_point d = cbl_spline_at(&a->placement->warp.correction, b->at);
    b->xx *= gain / a->pixel, b->xy *= gain / a->pixel, b->yy *= gain / a->pixel;
    b->pull = (cbl_point){gain * b->pull.x + b->xx * d.x + b->xy * d.y,
                          gain * b->pull.y + b->xy * d.x + b->yy * d.y};
    return weight;
}

/* Sets the blocks' costs near the present correction. There are none if the images have too little in common.
 */
static cbl_status linearise_cost(aligner *a, cbl_error *err)
{
    CBL_TRY(for_each_patch(a, find_detail, err));
    a->block_count = 0;
    regression r;
    if (!regress(&r, a)) return CBL_OK;
    for (patch *p = a->patches; p < a->patches + a->patch_count; p++) {
        double *weight = p->weights;
        for (cbl_window w = {0}; cbl_window_next(&w, p->detail.window, BLOCK, BLOCK);) {
            *weight++ = find_block_cost(&a->blocks[a->block_count], a, &r, &p->detail, w);
            a->block_count += a->blocks[a->block_count].pixels > 0;
        }
    }
    return CBL_OK;
}

/* The RMS over the blocks of how far the correction is from another, in pixels of the level. */
static double distance_from(const aligner *a, const cbl_spline *other)
{
    double squares = 0;
    for (const cbl_block_cost *b = a->blocks; b < a->blocks + a->block_count; b++)
        squares += pow(cbl_point_distance(cbl_spline_at(&a->placement->warp.correction, b->at),
                                          cbl_spline_at(other, b->at)),
                       2);
    return a->block_count ? sqrt(squares / a->block_count) / a->pixel : 0;
}

/* Choosing the model is costly, so every other step keeps the last one. */
static cbl_status descend(aligner *a, cbl_displacement_kind *kind, cbl_error *err)
{
    cbl_spline *correction = &a->placement->warp.correction;
    cbl_displacement_model model;
    for (int step = 0; step < MAX_STEPS; step++) {
        CBL_TRY(linearise_cost(a, err));
        if (!a->block_count) break;
        const cbl_block_costs costs = {a->blocks, a->block_count};
        const bool chooses = step % 2 == 0;
        if (chooses) CBL_TRY(cbl_choose_displacement(&model, costs, correction, a->settings.richest, err));
        const cbl_spline before = *correction;
        CBL_TRY(cbl_fit_displacement(correction, costs, model, err));
        *kind = model.kind;
        if (distance_from(a, &before) < settled) break;
    }
    return CBL_OK;
}

static cbl_status align(aligner *a, cbl_displacement_kind *kind, cbl_error *err)
{
    const cbl_window region = cbl_pair_region(a->pair, &a->placement->warp, a->settings.level);
    if (cbl_window_pixels(region) < MIN_PIXELS) return CBL_OK;
    CBL_TRY(add_patches(a, region, err));
    size_t blocks = 0;
    for (int i = 0; i < a->patch_count; i++) blocks += count_blocks(a->patches[i].cube.window);
    a->blocks = CBL_NEW(&a->pool, cbl_block_cost, blocks);
    if (!a->blocks) return cbl_out_of_memory(err);
    for (int pass = 0; pass < a->settings.passes; pass++) {
        a->as_read = a->placement->warp.correction;
        CBL_TRY(for_each_patch(a, read_guide, err));
        CBL_TRY(descend(a, kind, err));
        if (distance_from(a, &a->as_read) < moved_far) break;
    }
    return CBL_OK;
}

cbl_status cbl_align(cbl_guide_placement *placement, cbl_displacement_kind *kind, cbl_guide_pair *pair,
                     cbl_alignment settings, cbl_error *err)
{
    aligner a = {.pair = pair,
                 .placement = placement,
                 .settings = settings,
                 .cube_bands = pair->cube.levels[0]->info.bands,
                 .guide_bands = pair->guide.levels[0]->info.bands,
                 .pixel = 1 << settings.level};
    const cbl_status status = align(&a, kind, err);
    cbl_pool_free(&a.pool);
    return status;
}
