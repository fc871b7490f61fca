#include "imaging/warped_read.h"

#include <pthread.h>

#include "base/numbers.h"

enum {
    LOBES = 4,
    EDGE_TAPS = 2 * LOBES - 1,
    PHASES = 1024,
    MAX_TAPS = CBL_MAX_FOOTPRINT + 2 * LOBES,
    /* The part of the source that is held at once, before the taps are added. */
    PIECE_ROWS = 48,
    PIECE_COLS = 256,
};

/* For an edge at pixel i + phase / PHASES: the weights of pixels i - LOBES + 1 and on in the running sum up
 * to that edge. Earlier pixels have the weight 1, and later ones 0. */
static float edge_weights[PHASES][EDGE_TAPS];

static void tabulate_edges(void)
{
    for (int t = 0; t < LOBES - 1; t++) edge_weights[0][t] = 1;
    for (int phase = 1; phase < PHASES; phase++) {
        double tails[2 * LOBES + 1] = {0};
        for (int i = 2 * LOBES - 1; i >= 0; i--) {
            const double x = M_PI * (i - (LOBES - 1) - (double)phase / PHASES);
            tails[i] = tails[i + 1] + sin(x) * sin(x / LOBES) / (x * x);
        }
        for (int t = 0; t < EDGE_TAPS; t++) edge_weights[phase][t] = (float)(tails[t + 1] / tails[0]);
    }
}

/* The weights along one axis. Those of all of a footprint sum to 1, and those beyond the source are cut. */
typedef struct {
    double centre;
    int first, count;
    float weights[MAX_TAPS];
    bool is_cut;
} taps;

static void find_taps(taps *t, double centre, double width, int length)
{
    t->centre = centre;
    t->first = t->count = 0;
    if (!(centre >= 0 && centre <= length)) return;
    /* The offset keeps the numbers positive, so that division rounds down. */
    const int64_t from = (int64_t)((centre - width / 2 + MAX_TAPS) * PHASES + 0.5);
    const int64_t to = from + (int64_t)(width * PHASES + 0.5);
    const int whole = (int)(to / PHASES - from / PHASES), count = whole + EDGE_TAPS;
    const float *start = edge_weights[from % PHASES], *end = edge_weights[to % PHASES];
    float weights[MAX_TAPS], sum = 0;
    for (int i = 0; i < whole; i++) weights[i] = 1;
    for (int i = 0; i < EDGE_TAPS; i++) weights[whole + i] = end[i];
    for (int i = 0; i < EDGE_TAPS; i++) weights[i] -= start[i];
    for (int i = 0; i < count; i++) sum += weights[i];

    const int first = (int)(from / PHASES) - MAX_TAPS - (LOBES - 1);
    int low = 0, high = count;
    while (low < high && weights[low] == 0) low++;
    while (low < high && weights[high - 1] == 0) high--;
    t->is_cut = first + low < 0 || first + high > length;
    low = CBL_MAX(low, -first), high = CBL_MIN(high, length - first);
    t->first = first + low;
    t->count = CBL_MAX(high - low, 0);
    for (int i = 0; i < t->count; i++) t->weights[i] = weights[low + i] / sum;
}

/* Returns false if it met a missing value. */
static bool mean_of_all(float *out, const cbl_tile *piece, const taps *down, const taps *across)
{
    const int bands = piece->bands, length = across->count * bands;
    const float *row = cbl_tile_pixel(piece, down->first, across->first);
    float columns[MAX_TAPS * CBL_MAX_WARPED_BANDS];
    for (int i = 0; i < length; i++) columns[i] = down->weights[0] * row[i];
    for (int r = 1; r < down->count; r++) {
        row += (size_t)piece->window.cols * bands;
        for (int i = 0; i < length; i++) columns[i] += down->weights[r] * row[i];
    }
    bool complete = true;
    for (int b = 0; b < bands; b++) {
        float sum = 0;
        for (int i = b, c = 0; i < length; i += bands, c++) sum += across->weights[c] * columns[i];
        out[b] = sum;
        complete &= isfinite(sum) != 0;
    }
    return complete;
}

static void mean_of_present(float *out, const cbl_tile *piece, const taps *down, const taps *across)
{
    for (int b = 0; b < piece->bands; b++) {
        float sum = 0, present = 0;
        for (int r = 0; r < down->count; r++) {
            const float *value = cbl_tile_pixel(piece, down->first + r, across->first) + b;
            for (int c = 0; c < across->count; c++, value += piece->bands) {
                if (isnan(*value)) continue;
                sum += down->weights[r] * across->weights[c] * *value;
                present += down->weights[r] * across->weights[c];
            }
        }
        out[b] = present >= 0.5F && isfinite(sum / present) ? sum / present : NAN;
    }
}

static void find_mean(float *out, const cbl_tile *piece, const taps *down, const taps *across)
{
    if (!down->count || !across->count) {
        for (int b = 0; b < piece->bands; b++) out[b] = NAN;
    } else if (down->count == 1 && across->count == 1 && !down->is_cut && !across->is_cut) {
        const float *pixel = cbl_tile_pixel(piece, down->first, across->first);
        for (int b = 0; b < piece->bands; b++) out[b] = pixel[b];
    } else if (down->is_cut || across->is_cut || !mean_of_all(out, piece, down, across)) {
        mean_of_present(out, piece, down, across);
    }
}

static cbl_point footprint_in_source(const cbl_warped_image *image)
{
    const double zoom = image->step / image->reduction;
    return (cbl_point){fmin(fmax(zoom * image->footprint.x, 1), CBL_MAX_FOOTPRINT),
                       fmin(fmax(zoom * image->footprint.y, 1), CBL_MAX_FOOTPRINT)};
}

/* Finds where the centres of a block's pixels lie in the source, and returns the window that they read. */
static cbl_window locate_block(cbl_point *centres, const cbl_warped_image *image, cbl_window block)
{
    const cbl_cube_info *info = &image->source->info;
    cbl_point low = {info->cols, info->rows}, high = {-1, -1};
    for (int row = block.row; row < block.row + block.rows; row++)
        for (int col = block.col; col < block.col + block.cols; col++) {
            cbl_point p = cbl_warp_apply(image->warp,
                                         (cbl_point){(col + 0.5) * image->step, (row + 0.5) * image->step});
            *centres++ = p = (cbl_point){p.x / image->reduction, p.y / image->reduction};
            if (!(p.x >= 0 && p.x <= info->cols && p.y >= 0 && p.y <= info->rows)) continue;
            low = (cbl_point){CBL_MIN(low.x, p.x), CBL_MIN(low.y, p.y)};
            high = (cbl_point){CBL_MAX(high.x, p.x), CBL_MAX(high.y, p.y)};
        }
    if (high.x < 0) return (cbl_window){0};
    const cbl_point width = footprint_in_source(image);
    const cbl_window inner = {(int)low.y, (int)low.x, (int)high.y - (int)low.y + 1,
                              (int)high.x - (int)low.x + 1};
    return cbl_window_grow(inner, (int)ceil(fmax(width.x, width.y) / 2) + LOBES, cbl_whole_window(info));
}

static cbl_status read_block(const cbl_warped_image *image, cbl_tile *tile, cbl_window block, cbl_pool *pool,
                             cbl_error *err)
{
    cbl_source *source = image->source;
    cbl_point *centres = CBL_NEW(pool, cbl_point, block.rows, block.cols);
    taps *columns = CBL_NEW(pool, taps, block.cols);
    if (pool->failed) return cbl_out_of_memory(err);
    const cbl_window needed = locate_block(centres, image, block);
    cbl_tile piece = {.bands = tile->bands};
    if (needed.rows) {
        CBL_TRY(cbl_tile_alloc(&piece, pool, needed, tile->bands, err));
        CBL_TRY(source->read(source, &piece, err));
    }
    const cbl_point width = footprint_in_source(image);
    /* Where the two grids are parallel, the taps are the same along each row, and down each column. */
    for (int col = 0; col < block.cols; col++)
        find_taps(&columns[col], centres[col].x, width.x, source->info.cols);
#pragma omp parallel for num_threads(image->threads) schedule(static) if (block.rows * block.cols > 1024)
    for (int row = 0; row < block.rows; row++) {
        float *out = cbl_tile_pixel(tile, block.row + row, block.col);
        taps down = {.centre = NAN}, own;
        for (int col = 0; col < block.cols; col++, out += tile->bands) {
            const cbl_point centre = centres[row * block.cols + col];
            const taps *across = centre.x == columns[col].centre ? &columns[col] : &own;
            if (across == &own) find_taps(&own, centre.x, width.x, source->info.cols);
            if (centre.y != down.centre) find_taps(&down, centre.y, width.y, source->info.rows);
            find_mean(out, &piece, &down, across);
        }
    }
    return CBL_OK;
}

cbl_status cbl_read_warped(const cbl_warped_image *image, cbl_tile *tile, cbl_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, tabulate_edges);
    const cbl_point width = footprint_in_source(image);
    const int widest = (int)lround(fmax(width.x, width.y));
    for (cbl_window block = {0};
         cbl_window_next(&block, tile->window, PIECE_ROWS / widest, PIECE_COLS / widest);) {
        cbl_pool pool = {0};
        const cbl_status status = read_block(image, tile, block, &pool, err);
        cbl_pool_free(&pool);
        if (status) return status;
    }
    return CBL_OK;
}
