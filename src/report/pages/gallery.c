#include "report/pages/gallery.h"

#include "base/numbers.h"
#include "cube/tiling.h"
#include "io/io.h"
#include "report/chart.h"
#include "report/figure.h"

static cbl_status read_scene(cbl_figure *figure, cbl_overview *overview, cbl_stretch *stretch, cbl_page *page,
                             cbl_source *cube, cbl_error *err)
{
    cbl_colour_bands *colours = CBL_NEW(&page->pool, cbl_colour_bands, 1);
    if (!colours) return cbl_out_of_memory(err);
    CBL_TRY(cbl_choose_colour_bands(colours, &cube->info, NULL, &page->pool, err));
    cbl_prefer_infrared(colours, &cube->info);
    CBL_TRY(cbl_overview_of_cube(overview, page, cube, cbl_whole_window(&cube->info), colours, err));
    *figure = (cbl_figure){.overview = overview,
                           .title = "Image",
                           .caption = cbl_colours_text(page, colours, &cube->info),
                           .stretch = stretch};
    return cbl_overview_stretch(stretch, overview, err);
}

static cbl_status read_map(cbl_overview *overview, cbl_page *page, const char *path, cbl_error *err)
{
    cbl_source *map;
    CBL_TRY(cbl_open_map(&map, &(cbl_classes){0}, page->job, path, err));
    cbl_status status = cbl_overview_start(overview, page, cbl_whole_window(&map->info), 1, err);
    overview->holds_ids = true;
    if (!status) status = cbl_copy_cube(page->job, map, &overview->sink, "drawing", err);
    cbl_source_free(map);
    return status;
}

cbl_status cbl_page_gallery(cbl_page *page, const cbl_gallery *gallery, cbl_error *err)
{
    cbl_figure *figures = CBL_NEW(&page->pool, cbl_figure, gallery->count + 1);
    cbl_overview *overviews = CBL_NEW(&page->pool, cbl_overview, gallery->count + 1);
    if (page->pool.failed) return cbl_out_of_memory(err);
    const size_t cell_bytes = (gallery->count + 3) * (sizeof(float) + sizeof(int)); /* in all the pictures */
    page->max_cells = CBL_MIN(page->max_cells, page->job->ram / 8 / cell_bytes + 1);
    cbl_source *cube;
    cbl_stretch stretch;
    CBL_TRY(cbl_open_cube(&cube, page->job, gallery->cube, NULL, err));
    const cbl_status status = read_scene(figures, overviews, &stretch, page, cube, err);
    cbl_source_free(cube);
    CBL_TRY(status);
    for (int i = 1; i <= gallery->count; i++) {
        const cbl_gallery_map *map = &gallery->maps[i - 1];
        CBL_TRY(read_map(&overviews[i], page, map->path, err));
        figures[i] = (cbl_figure){.overview = &overviews[i],
                                  .title = map->title,
                                  .caption = map->caption,
                                  .classes = &gallery->classes};
    }
    cbl_page_section(page, gallery->title);
    cbl_page_legend(page, &gallery->classes);
    cbl_page_figures(page, figures, gallery->count + 1);
    return CBL_OK;
}
