#include "upscale/guide/merged_bands.h"

#include <math.h>

#include "base/numbers.h"
#include "cube/chunked_view.h"

enum { COLOURS = 3 };
/* In nm. The article's cubes span 400-700 and 420-720; a cube covers the visible if it has blue and red. */
static const double visible_from = 395, visible_to = 725, blue_to = 500, red_from = 600;

typedef struct {
    const int *bands;
    int count;
} band_group;

typedef struct {
    cbl_chunked_view view;
    band_group *groups;
} mean_view;

static float mean_of(const band_group *group, const float *spectrum)
{
    double sum = 0;
    for (int i = 0; i < group->count; i++) sum += spectrum[group->bands[i]];
    return (float)(sum / group->count);
}

static void take_means(const cbl_chunked_view *view, cbl_tile *piece, cbl_tile *tile)
{
    const band_group *groups = ((const mean_view *)view)->groups;
    const cbl_window w = piece->window;
    const float *from = piece->values;
    for (int row = w.row; row < w.row + w.rows; row++) {
        float *to = cbl_tile_pixel(tile, row, w.col);
        for (int col = 0; col < w.cols; col++, from += piece->bands)
            for (int b = 0; b < tile->bands; b++) *to++ = mean_of(&groups[b], from);
    }
}

static cbl_status view_means(cbl_source **view, cbl_source *parent, const band_group *groups, int count,
                             cbl_error *err)
{
    mean_view *self = cbl_source_new(sizeof *self, parent->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->view.base;
    cbl_pool *pool = &self->view.base.pool;
    cbl_cube_info *info = &self->view.base.info;
    *info = parent->info;
    info->bands = count;
    info->wavelengths = info->fwhm = NULL;
    info->bad_bands = NULL;
    self->view.convert = take_means;
    self->groups = cbl_pool_copy(pool, groups, count, sizeof *groups);
    if (!self->groups) return cbl_out_of_memory(err);
    for (int g = 0; g < count; g++)
        self->groups[g].bands = cbl_pool_copy(pool, groups[g].bands, groups[g].count, sizeof(int));
    return pool->failed ? cbl_out_of_memory(err) : cbl_chunked_view_start(&self->view, parent, err);
}

static cbl_status list_good_bands(band_group *good, cbl_pool *pool, const cbl_source *source, cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    int *order = cbl_bands_by_wavelength(info->wavelengths, info->bands, pool);
    if (!order) return cbl_out_of_memory(err);
    *good = (band_group){order, 0};
    for (int i = 0; i < info->bands; i++)
        if (!cbl_band_is_bad(info, order[i])) order[good->count++] = order[i];
    return good->count ? CBL_OK : cbl_fail(err, CBL_ERR_INPUT, "%s has no good band", source->name);
}

static cbl_status merge(cbl_source **view, cbl_pool *pool, cbl_source *parent, int max_bands, cbl_error *err)
{
    band_group good, *groups = CBL_NEW(pool, band_group, max_bands);
    if (!groups) return cbl_out_of_memory(err);
    CBL_TRY(list_good_bands(&good, pool, parent, err));
    int count = CBL_MIN(max_bands, good.count);
    for (int g = 0; g < count; g++) {
        int first = g * good.count / count;
        groups[g] = (band_group){good.bands + first, (g + 1) * good.count / count - first};
    }
    return view_means(view, parent, groups, count, err);
}

cbl_status cbl_view_merged(cbl_source **view, cbl_source *parent, int max_bands, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = merge(view, &pool, parent, max_bands, err);
    cbl_pool_free(&pool);
    return status;
}

static bool keep_visible(band_group *group, const double *wavelengths)
{
    int first = 0, last = group->count - 1;
    while (first <= last && wavelengths[group->bands[first]] < visible_from) first++;
    while (first <= last && wavelengths[group->bands[last]] > visible_to) last--;
    if (last - first + 1 < COLOURS || wavelengths[group->bands[first]] > blue_to ||
        wavelengths[group->bands[last]] < red_from)
        return false;
    *group = (band_group){group->bands + first, last - first + 1};
    return true;
}

static cbl_status render(cbl_source **view, bool *is_visible, cbl_pool *pool, cbl_source *parent,
                         cbl_error *err)
{
    band_group used, groups[COLOURS];
    CBL_TRY(list_good_bands(&used, pool, parent, err));
    *is_visible = parent->info.wavelengths && keep_visible(&used, parent->info.wavelengths);
    for (int third = 0; third < COLOURS; third++) {
        int first = (int)lround(third * (used.count - 1) / 3.0),
            last = (int)lround((third + 1) * (used.count - 1) / 3.0);
        groups[COLOURS - 1 - third] = (band_group){used.bands + first, last - first + 1};
    }
    return view_means(view, parent, groups, COLOURS, err);
}

cbl_status cbl_view_rendering(cbl_source **view, bool *is_visible, cbl_source *parent, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = render(view, is_visible, &pool, parent, err);
    cbl_pool_free(&pool);
    return status;
}
