#include "io/labels/rasteriser.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"

/* ---- What the coordinates are ---- */

/* Pixel coordinates start at `origin`, and y runs down or, as QGIS shows an image without a position, up. */
static cbl_status use_pixels(cbl_placer *placer, cbl_bounds extent, double origin, cbl_error *err)
{
    const double down = extent.high + extent.low < 0 ? -1 : 1;
    const cbl_cube_info pixels = {.has_transform = true, .transform = {origin, 1, 0, origin, 0, down}};
    CBL_TRY(cbl_projection_open(&placer->projection, &(cbl_cube_info){0}, &pixels, err));
    const cbl_cube_info *grid = &placer->reading->onto->info;
    placer->reading->draft->cause = cbl_pool_printf(
        &placer->reading->draft->labels.pool,
        "its coordinates (x %.9g to %.9g, y %.9g to %.9g) miss the %d columns and %d rows of %s%s",
        extent.left, extent.right, extent.low, extent.high, grid->cols, grid->rows,
        placer->reading->onto->name, cbl_has_position(grid) ? "" : ", which has no map position");
    return CBL_OK;
}

static cbl_status use_crs(cbl_placer *placer, const char *crs, cbl_error *err)
{
    const cbl_cube_info *grid = &placer->reading->onto->info;
    CBL_TRY(cbl_projection_open(&placer->projection, &(cbl_cube_info){.crs = crs}, grid, err));
    placer->reach =
        cbl_project_box(&placer->projection, CBL_TO_SOURCE, cbl_bounds_of_window(cbl_whole_window(grid)));
    return CBL_OK;
}

static cbl_status use_map(cbl_placer *placer, const cbl_coordinates *c, cbl_error *err)
{
    cbl_label_reading *reading = placer->reading;
    const cbl_source *onto = reading->onto;
    if (!cbl_has_position(&onto->info))
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "it has map coordinates, but %s has no map position (a transform or control points); give the "
            "georeferenced image, or --label-crs pixel if the coordinates count pixels",
            onto->name);
    CBL_TRY(use_crs(placer, c->crs, err));
    const cbl_bounds e = c->extent, r = placer->reach;
    const char *advice = "check that they belong together, and the labels' CRS (--label-crs)";
    if (cbl_boxes_meet((cbl_bounds){e.low, e.high, e.left, e.right}, r) && !cbl_boxes_meet(e, r))
        advice = "x and y seem to be swapped";
    else if (!cbl_crs_of(&onto->info))
        advice = "the image has no CRS, so the labels must be in its coordinates";
    else if (!c->crs)
        advice = "the labels do not state their CRS (a Shapefile does so in its .prj), so give it with "
                 "--label-crs";
    reading->draft->cause = cbl_pool_printf(
        &reading->draft->labels.pool,
        "it spans x %.9g to %.9g and y %.9g to %.9g, and %s lies around %.9g, %.9g; %s", e.left, e.right,
        e.low, e.high, onto->name, (r.left + r.right) / 2, (r.low + r.high) / 2, advice);
    if (c->crs && !cbl_crs_of(&onto->info) && cbl_boxes_meet(e, r))
        cbl_notice(reading->job, "%s has no CRS, so it is taken to be that of %s", onto->name,
                   reading->draft->labels.name);
    return CBL_OK;
}

static bool counts_pixels(const cbl_cube_info *grid)
{
    const double *t = grid->transform;
    return grid->has_transform ? t[0] == 0 && t[1] == 1 && t[2] == 0 && t[3] == 0 && t[4] == 0 &&
                                     fabs(t[5]) == 1 && !grid->crs
                               : !cbl_has_position(grid);
}

/* Coordinates without a CRS are what makes them land: the image's own, longitude and latitude, or pixels. */
static cbl_status guess(cbl_placer *placer, cbl_coordinates *c, cbl_error *err)
{
    cbl_label_reading *reading = placer->reading;
    const cbl_cube_info *grid = &reading->onto->info;
    const cbl_bounds e = c->extent;
    if (counts_pixels(grid)) {
        if (c->kind == CBL_EITHER) c->kind = CBL_IN_PIXELS;
        return CBL_OK;
    }
    const bool fit_pixels = c->kind == CBL_EITHER && c->are_whole && e.left >= 0 && e.low >= 0 &&
                            e.right <= grid->cols && e.high <= grid->rows;
    const char *meaning = "in the image's CRS";
    CBL_TRY(use_crs(placer, NULL, err));
    bool lands = cbl_boxes_meet(e, placer->reach);
    if (!lands && cbl_crs_of(grid)) {
        const char *wgs84 = cbl_crs_from_text("EPSG:4326", &reading->pool);
        lands = !use_crs(placer, wgs84, NULL) && cbl_boxes_meet(e, placer->reach);
        if (lands) c->crs = wgs84;
        meaning = "longitude and latitude";
    }
    if (lands && fit_pixels)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "its coordinates could be pixels or be %s; say which with --label-crs", meaning);
    c->kind = fit_pixels ? CBL_IN_PIXELS : CBL_ON_MAP;
    if ((lands || fit_pixels) && !reading->is_repeat)
        cbl_notice(reading->job, "%s states no CRS, so its coordinates are taken to be %s",
                   reading->draft->labels.name, fit_pixels ? "pixels, counting from 0" : meaning);
    return CBL_OK;
}

static cbl_status describe(cbl_label_reading *reading, const cbl_coordinates *c, cbl_error *err)
{
    const double extent[] = {c->extent.left, c->extent.low, c->extent.right, c->extent.high};
    json_t *facts = json_pack("{so so}", "crs", cbl_json_text(c->crs), "extent",
                              cbl_json_reals(isfinite(*extent) ? extent : NULL, 4));
    return json_object_update_new(reading->facts, facts) ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_placer_open(cbl_placer *placer, cbl_label_reading *reading, cbl_coordinates coordinates,
                           cbl_error *err)
{
    cbl_coordinates *c = &coordinates;
    const char *given = reading->options->crs;
    const bool from_1 = given && !strcasecmp(given, "pixel1");
    placer->reading = reading;
    if (cbl_means_pixels(given)) {
        c->kind = CBL_IN_PIXELS;
        c->crs = NULL;
    } else if (given && c->kind != CBL_IN_PIXELS) {
        c->kind = CBL_ON_MAP;
        if (!(c->crs = cbl_crs_from_text(given, &reading->pool)))
            return cbl_fail(err, CBL_ERR_USAGE,
                            "--label-crs takes a code such as EPSG:32632, pixel or pixel1, not '%.200s'",
                            given);
    }
    if (reading->facts) CBL_TRY(describe(reading, c, err));
    if (!reading->onto) return CBL_OK;
    if (c->kind != CBL_IN_PIXELS && !c->crs) CBL_TRY(guess(placer, c, err));
    if (c->kind != CBL_IN_PIXELS) return use_map(placer, c, err);

    const cbl_cube_info *grid = &reading->onto->info;
    const cbl_bounds e = c->extent;
    if (!given && c->may_count_from_1 && e.left >= 1 && e.low >= 1 &&
        (e.right == grid->cols || e.high == grid->rows))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "its pixels seem to count from 1, as they end just past the edge of %s; give "
                        "--label-crs pixel1 if "
                        "they do, or --label-crs pixel if they count from 0",
                        reading->onto->name);
    return use_pixels(placer, e, from_1, err);
}

bool cbl_means_pixels(const char *crs)
{
    return crs && (!strcasecmp(crs, "pixel") || !strcasecmp(crs, "pixels") || !strcasecmp(crs, "pixel1"));
}

/* ---- Features ---- */

static void add_vertex(cbl_placer *placer, double x, double y, bool starts)
{
    cbl_geometry *shape = &placer->shape;
    if (placer->pool.failed) return;
    if (shape->count == placer->capacity) {
        shape->x = cbl_pool_grow(&placer->pool, shape->x, shape->count, sizeof x);
        shape->y = cbl_pool_grow(&placer->pool, shape->y, shape->count, sizeof y);
        shape->starts = cbl_pool_grow(&placer->pool, shape->starts, shape->count, sizeof starts);
        placer->pool.failed |= placer->pool.bytes > placer->reading->job->ram;
        if (placer->pool.failed) return;
        placer->capacity++;
    }
    shape->x[shape->count] = x;
    shape->y[shape->count] = y;
    shape->starts[shape->count++] = starts;
}

/* What lies beyond the reach is pressed onto its border. That changes no pixel, and spares the projection the
 * far side of the Earth. */
static void add_within_reach(cbl_placer *placer, double x, double y, bool starts)
{
    const cbl_bounds *r = &placer->reach;
    add_vertex(placer, fmin(fmax(x, r->left), r->right), fmin(fmax(y, r->low), r->high), starts);
}

/* A straight edge bends in another projection, so it gets a vertex wherever it crosses a mesh over the reach.
 */
static void add_bent_edge(cbl_placer *placer, const double from[2], const double to[2])
{
    enum { MESH = 32 };
    const cbl_bounds *r = &placer->reach;
    const double first[2] = {r->left, r->low},
                 step[2] = {(r->right - r->left) / MESH, (r->high - r->low) / MESH};
    for (double done = 0;;) {
        double next = 1;
        for (int axis = 0; axis < 2; axis++)
            for (int line = 0; line <= MESH && from[axis] != to[axis]; line++) {
                double share = (first[axis] + line * step[axis] - from[axis]) / (to[axis] - from[axis]);
                if (share > done && share < next) next = share;
            }
        if ((done = next) == 1) break;
        add_within_reach(placer, from[0] + done * (to[0] - from[0]), from[1] + done * (to[1] - from[1]),
                         false);
    }
}

void cbl_placer_vertex(cbl_placer *placer, double x, double y, bool starts)
{
    const double vertex[2] = {x, y};
    if (!isfinite(x) || !isfinite(y) || cbl_projection_is_linear(&placer->projection)) {
        add_vertex(placer, x, y, starts);
    } else {
        if (!starts) add_bent_edge(placer, placer->last, vertex);
        add_within_reach(placer, x, y, starts);
    }
    memcpy(placer->last, vertex, sizeof vertex);
}

static bool is_sound(const cbl_geometry *shape)
{
    for (int v = 0; v < shape->count; v++)
        if (!(fabs(shape->x[v]) + fabs(shape->y[v]) < 1e100)) return false;
    return shape->count > 0;
}

/* Whether the shape is more than pressed flat against one side of the reach. */
static bool is_within_reach(const cbl_placer *placer)
{
    if (cbl_projection_is_linear(&placer->projection)) return true;
    const cbl_bounds *r = &placer->reach;
    cbl_bounds box = cbl_empty_box();
    for (int v = 0; v < placer->shape.count; v++) cbl_box_widen(&box, placer->shape.x[v], placer->shape.y[v]);
    return box.right > r->left && box.left < r->right && box.high > r->low && box.low < r->high;
}

static cbl_status place(cbl_placer *placer, int64_t number, int key, cbl_error *err)
{
    cbl_label_reading *reading = placer->reading;
    cbl_geometry *shape = &placer->shape;
    if (placer->pool.failed)
        return cbl_fail(err, CBL_ERR_MEMORY, "a feature has too many vertices for the memory; raise --ram");
    cbl_feature feature = {number, is_sound(shape) ? CBL_OUTSIDE : CBL_NO_PLACE, shape->kind == CBL_POINT};
    CBL_TRY(cbl_draft_add_feature(reading->draft, reading->job, feature, key, err));
    if (!key || !reading->onto || feature.fate == CBL_NO_PLACE || !is_within_reach(placer)) return CBL_OK;
    cbl_project(&placer->projection, CBL_TO_TARGET, shape->count, shape->x, shape->y);
    const cbl_label label = {.id = key, .feature = reading->draft->feature_count};
    return is_sound(shape) ? cbl_rasterise(&reading->draft->labels, reading->job, shape, label, err) : CBL_OK;
}

cbl_status cbl_placer_place(cbl_placer *placer, cbl_geometry_kind kind, int64_t number, int key,
                            cbl_error *err)
{
    placer->shape.kind = kind;
    cbl_status status = place(placer, number, key, err);
    placer->shape.count = 0;
    return status;
}

void cbl_placer_close(cbl_placer *placer)
{
    cbl_projection_close(&placer->projection);
    cbl_pool_free(&placer->pool);
}
