#include "report/pages/crops.h"

#include <math.h>

#include "imaging/degrade.h"
#include "io/io.h"
#include "report/chart.h"
#include "report/figure.h"
#include "report/text.h"

enum {
    SEARCH_CELLS = 1 << 16, /* fixed, so that the chosen window does not depend on the memory budget */
    EDGE_SEARCH_SIDE = 3,   /* of the window that finds the sharpest edge */
};

cbl_status cbl_choose_crop(cbl_window *window, cbl_job *job, cbl_source *cube, int scale, int side,
                           cbl_error *err)
{
    cbl_page page = {.job = job, .max_cells = SEARCH_CELLS};
    cbl_colour_bands colours;
    cbl_overview overview;
    cbl_status status = cbl_choose_colour_bands(&colours, &cube->info, NULL, &page.pool, err);
    if (!status)
        status =
            cbl_overview_of_cube(&overview, &page, cube, cbl_whole_blocks(&cube->info, scale), &colours, err);
    if (!status) *window = cbl_overview_most_detailed(&overview, side, side);
    cbl_page_close(&page);
    return status;
}

/* Entry 0 of each list is the truth. */
typedef struct {
    const cbl_crops *crops;
    cbl_cube_info info;
    cbl_colour_bands colours;
    cbl_overview whole, *pictures;
    cbl_window spot; /* the pixel whose spectrum is drawn, counted from the window's corner */
    double *spectra;
} crop_views;

static cbl_status read_crop(crop_views *g, cbl_page *page, int index, cbl_source *cube, cbl_window window,
                            cbl_error *err)
{
    CBL_TRY(cbl_overview_of_cube(&g->pictures[index], page, cube, window, &g->colours, err));
    if (index == 0) {
        cbl_window around = cbl_overview_most_detailed(g->pictures, EDGE_SEARCH_SIDE, EDGE_SEARCH_SIDE);
        g->spot = (cbl_window){around.row + around.rows / 2 - window.row,
                               around.col + around.cols / 2 - window.col, 1, 1};
    }
    cbl_tile pixel;
    CBL_TRY(cbl_tile_alloc(&pixel, &page->pool,
                           (cbl_window){window.row + g->spot.row, window.col + g->spot.col, 1, 1},
                           g->info.bands, err));
    CBL_TRY(cbl_source_read(cube, &pixel, err));
    for (int b = 0; b < pixel.bands; b++) g->spectra[(size_t)index * pixel.bands + b] = pixel.values[b];
    return CBL_OK;
}

static cbl_status read_truth(crop_views *g, cbl_page *page, cbl_source *truth, cbl_error *err)
{
    const cbl_crops *crops = g->crops;
    int bands = (g->info = truth->info).bands;
    double *nm = CBL_NEW(&page->pool, double, bands);
    g->pictures = CBL_NEW(&page->pool, cbl_overview, crops->count + 1);
    g->spectra = CBL_NEW(&page->pool, double, crops->count + 1, bands);
    if (page->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_choose_colour_bands(&g->colours, &g->info, NULL, &page->pool, err));
    for (int b = 0; b < bands; b++)
        nm[b] = crops->first_nm + (crops->last_nm - crops->first_nm) * b / (bands - 1);
    if (!g->info.wavelengths && isfinite(*nm)) g->info.wavelengths = nm;
    CBL_TRY(cbl_overview_of_cube(&g->whole, page, truth, cbl_whole_window(&g->info), &g->colours, err));
    return read_crop(g, page, 0, truth, crops->window, err);
}

static cbl_status read_file(crop_views *g, cbl_page *page, int index, cbl_error *err)
{
    const char *path = g->crops->files[index].path;
    cbl_window window = {0, 0, g->crops->window.rows, g->crops->window.cols};
    cbl_source *cube;
    CBL_TRY(cbl_open_cube(&cube, page->job, path, NULL, err));
    bool fits =
        cube->info.rows == window.rows && cube->info.cols == window.cols && cube->info.bands == g->info.bands;
    cbl_status status =
        fits ? read_crop(g, page, index + 1, cube, window, err)
             : cbl_fail(err, CBL_ERR_INPUT, "%s has another size than it was given; delete it", path);
    cbl_source_free(cube);
    return status;
}

static cbl_status write_pictures(const crop_views *g, cbl_page *page, cbl_error *err)
{
    const cbl_crops *crops = g->crops;
    cbl_stretch stretch;
    CBL_TRY(cbl_overview_stretch(&stretch, &g->whole, err));
    cbl_figure *figures = CBL_NEW(&page->pool, cbl_figure, crops->count + 2);
    if (!figures) return cbl_out_of_memory(err);
    cbl_mark frame = {crops->window, NULL},
             ring = {{crops->window.row + g->spot.row, crops->window.col + g->spot.col, 1, 1}, "A"};
    figures[0] = (cbl_figure){.overview = &g->whole,
                              .title = "Scene",
                              .caption = "The frame is its most detailed window.",
                              .stretch = &stretch,
                              .marks = &frame,
                              .mark_count = 1};
    figures[1] = (cbl_figure){.overview = g->pictures,
                              .title = "Truth",
                              .caption = "The ring is on its sharpest edge.",
                              .stretch = &stretch,
                              .marks = &ring,
                              .mark_count = 1};
    for (int i = 0; i < crops->count; i++)
        figures[i + 2] =
            (cbl_figure){.overview = &g->pictures[i + 1],
                         .title = crops->files[i].name,
                         .caption = cbl_fixed_text(page, crops->files[i].psnr, 2, " dB over the scene."),
                         .stretch = &stretch};
    cbl_page_figures(page, figures, crops->count + 2);
    cbl_html(page, "<p class=\"note\">%s</p>\n", cbl_colours_text(page, &g->colours, &g->info));
    return CBL_OK;
}

static void write_spectra(const crop_views *g, cbl_page *page)
{
    size_t bands = g->info.bands;
    double range[] = {NAN, NAN};
    for (size_t i = 0; i < (g->crops->count + 1) * bands; i++) {
        range[0] = fmin(range[0], g->spectra[i]);
        range[1] = fmax(range[1], g->spectra[i]);
    }
    cbl_html(page, "<h3>The spectrum at A</h3>\n<div class=\"beside\">\n");
    for (int i = 0; i < g->crops->count; i++) {
        const char *name = g->crops->files[i].name;
        const cbl_series series[] = {
            {.name = "Truth", .y = g->spectra, .colour = cbl_chart_colours[CBL_ORANGE], .dashed = false},
            {.name = name,
             .y = g->spectra + (i + 1) * bands,
             .colour = cbl_chart_colours[CBL_BLUE],
             .dashed = false}};
        cbl_page_spectra(
            page,
            (cbl_chart){.title = name, .y_label = "Value", .series = series, .count = 2, .y_range = range},
            &g->info);
    }
    cbl_html(page, "</div>\n");
}

cbl_status cbl_page_crops(cbl_page *page, const cbl_crops *crops, cbl_error *err)
{
    crop_views g = {.crops = crops};
    cbl_source *truth;
    CBL_TRY(cbl_open_cube(&truth, page->job, crops->truth, NULL, err));
    cbl_status status = read_truth(&g, page, truth, err);
    for (int i = 0; !status && i < crops->count; i++) status = read_file(&g, page, i, err);
    cbl_page_section(page, crops->title);
    if (!status) status = write_pictures(&g, page, err);
    if (!status) write_spectra(&g, page);
    cbl_source_free(truth);
    return status;
}
