#include "report/preview.h"

#include "base/numbers.h"
#include "report/stretch.h"

enum { MAX_SAMPLES = 1 << 18 }; /* for the stretch, on a regular grid */

typedef struct {
    const cbl_colour_bands *colours;
    int step; /* between sampled pixels, each way */
    float *samples[3];
    size_t count;
    cbl_stretch stretch;
} drawing;

static cbl_status sample_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out;
    (void)err;
    drawing *s = context;
    for (int row = (int)cbl_round_up(core.row, s->step); row < core.row + core.rows; row += s->step)
        for (int col = (int)cbl_round_up(core.col, s->step); col < core.col + core.cols; col += s->step) {
            float channels[3];
            if (!cbl_mix_colours(channels, cbl_tile_pixel(in, row, col), s->colours)) continue;
            for (int c = 0; c < 3; c++) s->samples[c][s->count] = channels[c];
            s->count++;
        }
    return CBL_OK;
}

static cbl_status paint_cube(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)err;
    const drawing *s = context;
    for (size_t p = 0; p < cbl_window_pixels(core); p++) {
        float channels[3] = {0};
        bool present = cbl_mix_colours(channels, in->values + p * in->bands, s->colours);
        for (int c = 0; c < 3; c++)
            out->values[3 * p + c] = present ? cbl_stretch_level(&s->stretch, c, channels[c]) : 0;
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
    drawing s = {.colours = colours, .step = 1};
    while (grid_size(&cube->info, s.step) > MAX_SAMPLES) s.step++;
    cbl_pool pool = {0};
    for (int c = 0; c < 3; c++) s.samples[c] = CBL_NEW(&pool, float, grid_size(&cube->info, s.step));
    cbl_tiling sampling = {.task = "measuring the contrast", .process = sample_tile, .context = &s};
    cbl_status status = pool.failed ? cbl_out_of_memory(err) : cbl_run_tiles(job, cube, NULL, &sampling, err);
    if (!status) s.stretch = cbl_stretch_fit(s.samples, s.count, colours->balanced);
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
