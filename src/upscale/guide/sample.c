#include "upscale/guide/sample.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "cube/sampler.h"
#include "upscale/gaps.h"

enum {
    ENOUGH_PIXELS = 96 * 96,   /* of the cube */
    MAX_FINE_PIXELS = 1 << 19, /* of the guide */
    SITE_SIDE = 32,
    MIN_SIDE = 24,

};

bool cbl_all_present(const float *values, int count)
{
    bool missing = false;
    for (int i = 0; i < count; i++) missing |= isnan(values[i]);
    return !missing;
}

void cbl_fill_guide_gaps(cbl_tile *guide, uint8_t *ring, int rings, int threads)
{
    double missing[CBL_MAX_GUIDE_BANDS];
    for (int g = 0; g < guide->bands; g++) missing[g] = NAN;
    cbl_fill_gaps(guide, ring, rings, missing, threads);
}

void cbl_take_detail(const cbl_tile *from, cbl_tile *to)
{
    const float gain = 1 / sqrtf(20);
    int rows = from->window.rows, cols = from->window.cols;
    ptrdiff_t bands = from->bands, line = cols * bands;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++) {
            const float *x = from->values + row * line + col * bands;
            const float *up = row ? x - line : x, *down = row < rows - 1 ? x + line : x;
            const float *left = col ? x - bands : x, *right = col < cols - 1 ? x + bands : x;
            float *detail = to->values + (x - from->values);
            for (int b = 0; b < bands; b++)
                detail[b] = gain * ((x[b] - up[b]) + (x[b] - down[b]) + (x[b] - left[b]) + (x[b] - right[b]));
        }
}

static cbl_status read_site(cbl_tile *small, cbl_tile *fine, size_t *present, cbl_source *cube,
                            cbl_source *guide, const cbl_pose *pose, int margin, cbl_error *err)
{
    cbl_window w = small->window;
    int scale = pose->scale;
    CBL_TRY(cube->read(cube, small, err));
    fine->window.row = (w.row - margin) * scale;
    fine->window.col = (w.col - margin) * scale;
    cbl_tile moved = *fine;
    moved.window.row += (int)lround(pose->row);
    moved.window.col += (int)lround(pose->col);
    CBL_TRY(cbl_read_padded(guide, &moved, err));
    *present = 0;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            *present += cbl_all_present(cbl_tile_pixel(small, row, col), small->bands) &&
                        cbl_all_present(cbl_tile_pixel(fine, row * scale, col * scale), fine->bands);
    return CBL_OK;
}

/* A single missing pixel would void every small one that it reaches. */
static cbl_status fill_specks(cbl_pair_sample *sample, cbl_pool *pool, const cbl_job *job, cbl_error *err)
{
    uint8_t *ring = cbl_pool_alloc(pool, cbl_window_pixels(sample->guide->window), sample->guide->bands);
    if (!ring) return cbl_out_of_memory(err);
    for (int s = 0; s < sample->count; s++) cbl_fill_guide_gaps(&sample->guide[s], ring, 1, job->threads);
    return CBL_OK;
}

static size_t wanted_pixels(int scale)
{
    return CBL_MIN(ENOUGH_PIXELS, MAX_FINE_PIXELS / scale / scale);
}

bool cbl_sample_is_whole(const cbl_cube_info *cube, int scale)
{
    return cbl_window_pixels(cbl_whole_window(cube)) <= wanted_pixels(scale);
}

cbl_status cbl_sample_pair(cbl_pair_sample *sample, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                           cbl_source *guide, const cbl_pose *pose, int margin, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    const int scale = pose->scale;
    size_t wanted = wanted_pixels(scale);
    cbl_window size = cbl_whole_window(info);
    if (!cbl_sample_is_whole(info, scale)) {
        int side = wanted < 4 * SITE_SIDE * SITE_SIDE ? MIN_SIDE : SITE_SIDE;
        size.rows = CBL_MIN(size.rows, side);
        size.cols = CBL_MIN(size.cols, side);
    }
    cbl_window fine = {0, 0, (size.rows + 2 * margin) * scale, (size.cols + 2 * margin) * scale};
    const int tries = cbl_count_disjoint(cbl_whole_window(info), size.rows, size.cols);
    int most =
        (int)CBL_MIN(cbl_divide_up(wanted, cbl_window_pixels(size)), (size_t)CBL_MIN(tries, CBL_MAX_SITES));
    double site_values =
        (double)cbl_window_pixels(size) * info->bands + (double)cbl_window_pixels(fine) * guide->info.bands;
    CBL_TRY(cbl_require_memory(job, 2 * site_values * most * sizeof(float),
                               "comparing the guide with the cube", err));

    *sample = (cbl_pair_sample){0};
    cbl_task task = cbl_task_start(job, "sampling the guide", 0);
    for (int site = 0; site < most; site++) {
        CBL_TRY(cbl_tile_alloc(&sample->cube[site], pool, size, info->bands, err));
        CBL_TRY(cbl_tile_alloc(&sample->guide[site], pool, fine, guide->info.bands, err));
    }
    /* Windows that are mostly data come first; if there are none, any with data. */
    for (int pass = 0; pass < 2 && !sample->count; pass++) {
        cbl_sampler sampler = {.order = CBL_SAMPLE_DISJOINT,
                               .scene = cbl_whole_window(info),
                               .rows = size.rows,
                               .cols = size.cols,
                               .wanted = most,
                               .tries = tries};
        for (cbl_window w; cbl_sampler_next(&sampler, &w);) {
            size_t present;
            CBL_TRY(cbl_task_report(&task, (double)sample->count / most, "", err));
            sample->cube[sample->count].window = w;
            CBL_TRY(read_site(&sample->cube[sample->count], &sample->guide[sample->count], &present, cube,
                              guide, pose, margin, err));
            cbl_sampler_accept(&sampler, present > (pass ? 0 : cbl_window_pixels(size) / 2));
            sample->count = (int)sampler.accepted;
        }
    }
    sample->pixels = sample->count * cbl_window_pixels(size);
    CBL_TRY(fill_specks(sample, pool, job, err));
    return cbl_task_report(&task, 1, "", err);
}
