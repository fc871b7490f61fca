/* A cube's channel x is shown as 255 ((x - low) / range)^gamma, where low and low + range are its 2nd and
 * 98th percentiles over a regular grid of pixels. Balanced channels share the largest range, and a gamma
 * between 1/2.2 and 1 brightens a picture whose median would be dark. */
#include "report/picture.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum { MOST_SAMPLES = 1 << 18 };
static const double CLIPPED = 0.02, PLEASANT_MEDIAN = 0.4, LEAST_GAMMA = 1 / 2.2;

typedef struct {
    const cbl_colour_bands *colours;
    int step; /* between sampled pixels, each way */
    float *samples[3];
    size_t count;
    double low[3], range[3], gamma;
} stretch;

/* False when a band that it needs is missing. */
static bool mix(float channels[3], const float *spectrum, const cbl_colour_bands *colours)
{
    for (int c = 0; c < 3; c++) {
        double sum = 0;
        for (int i = 0; i < colours->counts[c]; i++) sum += spectrum[colours->bands[c][i]];
        channels[c] = (float)(sum / colours->counts[c]);
        if (isnan(channels[c])) return false;
    }
    return true;
}

static cbl_status sample_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out;
    (void)err;
    stretch *s = context;
    for (int row = (int)cbl_round_up(core.row, s->step); row < core.row + core.rows; row += s->step)
        for (int col = (int)cbl_round_up(core.col, s->step); col < core.col + core.cols; col += s->step) {
            float channels[3];
            if (!mix(channels, cbl_tile_pixel(in, row, col), s->colours)) continue;
            for (int c = 0; c < 3; c++) s->samples[c][s->count] = channels[c];
            s->count++;
        }
    return CBL_OK;
}

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static void fit_stretch(stretch *s)
{
    size_t last = s->count ? s->count - 1 : 0, clipped = (size_t)(CLIPPED * (double)last);
    double widest = 0, median = 0;
    for (int c = 0; c < 3; c++) {
        const float *sorted = s->samples[c];
        qsort(s->samples[c], s->count, sizeof(float), compare_floats);
        size_t cut =
            sorted[clipped] < sorted[last - clipped] ? clipped : 0; /* small things on a flat ground */
        s->low[c] = sorted[cut];
        s->range[c] = sorted[last - cut] - s->low[c];
        widest = fmax(widest, s->range[c]);
    }
    for (int c = 0; c < 3; c++) {
        if (s->colours->balanced) s->range[c] = widest;
        if (s->range[c] > 0) median += (s->samples[c][last / 2] - s->low[c]) / s->range[c] / 3;
    }
    s->gamma = median < PLEASANT_MEDIAN ? fmax(log(PLEASANT_MEDIAN) / log(median), LEAST_GAMMA) : 1;
}

static cbl_status paint_cube(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)err;
    const stretch *s = context;
    for (size_t p = 0; p < cbl_window_pixels(core); p++) {
        float channels[3] = {0};
        bool present = mix(channels, in->values + p * in->bands, s->colours);
        for (int c = 0; c < 3; c++) {
            double level = s->range[c] > 0 ? (channels[c] - s->low[c]) / s->range[c] : 0.5;
            out->values[3 * p + c] =
                present ? 255 * powf((float)fmin(fmax(level, 0), 1), (float)s->gamma) : 0;
        }
    }
    return CBL_OK;
}

static size_t grid_size(const cbl_cube_info *info, int step)
{
    return cbl_divide_up(info->rows, step) * cbl_divide_up(info->cols, step);
}

cbl_status cbl_draw_cube(const cbl_job *job, cbl_source *cube, const cbl_colour_bands *colours,
                         cbl_sink *sink, cbl_error *err)
{
    stretch s = {.colours = colours, .step = 1};
    while (grid_size(&cube->info, s.step) > MOST_SAMPLES) s.step++;
    cbl_pool pool = {0};
    for (int c = 0; c < 3; c++) s.samples[c] = CBL_NEW(&pool, float, grid_size(&cube->info, s.step));
    cbl_tiling sampling = {.task = "measuring the contrast", .process = sample_tile, .context = &s};
    cbl_status status = pool.failed ? cbl_out_of_memory(err) : cbl_run_tiles(job, cube, NULL, &sampling, err);
    if (!status) fit_stretch(&s);
    cbl_pool_free(&pool);
    if (status) return status;
    if (!s.count) cbl_notice(job, "%s has little or no data in the bands that are shown", cube->name);
    cbl_tiling painting = {.task = "drawing", .out_bands = 3, .process = paint_cube, .context = &s};
    return cbl_run_tiles(job, cube, sink, &painting, err);
}

static cbl_status paint_map(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)err;
    const cbl_classes *classes = context;
    for (size_t p = 0; p < cbl_window_pixels(core); p++) {
        float id = in->values[p];
        int index = id >= 1 && id <= CBL_MAX_CLASS_ID ? cbl_class_index(classes, (int)id) : -1;
        for (int c = 0; c < 3; c++)
            out->values[3 * p + c] = index < 0 ? 0 : (float)classes->items[index].colour[c];
    }
    return CBL_OK;
}

cbl_status cbl_draw_map(const cbl_job *job, cbl_source *map, const cbl_classes *classes, cbl_sink *sink,
                        cbl_error *err)
{
    cbl_classes shown = *classes;
    cbl_tiling painting = {.task = "drawing", .out_bands = 3, .process = paint_map, .context = &shown};
    return cbl_run_tiles(job, map, sink, &painting, err);
}
