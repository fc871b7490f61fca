#include "api/guide.h"

#include "base/numbers.h"
#include "io/io.h"
#include "io/overlay.h"
#include "upscale/guide/merged_bands.h"

/* Of a georeferenced guide, we use what lies within this many of the cube's pixels, and a quarter of its
 * size. */
enum { MIN_SURROUND = 8 };
static const double weak_agreement = 0.25;
static const double smallest_mentioned = 0.01; /* of a correction, in the guide's pixels */

const cbl_option cbl_guide_option_table[] = {
    {CBL_FLAG("guide", cbl_guide, path, TEXT), .placeholder = "IMAGE",
     .help = "a sharper image of the same scene, whose detail to take; without --scale, the result has about "
             "its resolution"},
    {CBL_FLAG("no-align", cbl_guide, no_align, SWITCH),
     .help = "take the guide as it lies: do not register it, and do not check that it shows the scene"},
    {0},
};

/* The map for two images of the same extent. Like `degrade`, it allows the guide spare rows and columns at
 * the bottom and right, where that makes its size a whole multiple of the cube's. */
static cbl_affine_map map_by_sizes(const cbl_cube_info *cube, const cbl_cube_info *guide)
{
    const int scale = CBL_MIN(guide->rows / cube->rows, guide->cols / cube->cols);
    if (scale && guide->rows / scale == cube->rows && guide->cols / scale == cube->cols)
        return cbl_affine_scaling(scale, scale);
    return cbl_affine_scaling((double)guide->cols / cube->cols, (double)guide->rows / cube->rows);
}

/* Whether a map of the whole cube puts every point within half a pixel of where the sizes put it. */
static bool agrees_with_sizes(const cbl_warp *warp, const cbl_cube_info *cube, cbl_affine_map by_sizes)
{
    for (int i = 0; i < CBL_LATTICE_POINTS; i++) {
        const cbl_point p = cbl_lattice_point(cbl_whole_window(cube), i);
        if (cbl_point_distance(cbl_warp_apply(warp, p), cbl_affine_map_point(by_sizes, p)) > 0.5)
            return false;
    }
    return true;
}

/* Sets the window of the cube, and the warp from it to the guide's file. */
static cbl_status find_given_place(cbl_guide *g, const cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *c = &cube->info, *info = &g->file->info;
    cbl_registration *r = &g->registration;
    g->window = cbl_whole_window(c);
    r->placement.warp = (cbl_warp){.affine = map_by_sizes(c, info)};
    if (!cbl_can_overlay(c) || !cbl_can_overlay(info)) return CBL_OK;

    /* Control points place an image only roughly, so the sizes stand in where they fail or agree. */
    const bool has_transforms = c->has_transform && info->has_transform;
    cbl_window window;
    cbl_warp warp;
    const cbl_status status = cbl_overlay(&window, &warp, c, info, err);
    if (status == CBL_ERR_INPUT && !has_transforms) return CBL_OK;
    if (status) return cbl_context(err, status, "placing %s over %s", g->path, cube->name);
    if (!window.rows)
        return cbl_fail(err, CBL_ERR_INPUT, "%s and %s do not overlap on the ground", g->path, cube->name);
    r->is_georeferenced = true;
    if (!has_transforms && agrees_with_sizes(&warp, c, r->placement.warp.affine)) return CBL_OK;
    g->window = window;
    r->placement.warp = warp;
    return CBL_OK;
}

/* Leaves out the parts of the guide that are far from the cube, as it may be a mosaic of a whole country. */
static cbl_status crop_guide(cbl_guide *g, cbl_error *err)
{
    cbl_affine_map *affine = &g->registration.placement.warp.affine;
    const int rows = MIN_SURROUND + g->window.rows / 4, cols = MIN_SURROUND + g->window.cols / 4;
    const cbl_window around = {-rows, -cols, g->window.rows + 2 * rows, g->window.cols + 2 * cols};
    const cbl_window kept = cbl_window_mapped(around, *affine, cbl_whole_window(&g->file->info));
    affine->origin.x -= kept.col;
    affine->origin.y -= kept.row;
    return cbl_view_window(&g->near, g->file, kept, err);
}

static bool seems_sharper(const cbl_guide *g)
{
    const double rounding = 1e-3;
    const cbl_point resolution = cbl_affine_footprint(g->registration.placement.warp.affine);
    return fmax(resolution.x, resolution.y) > 1 + rounding;
}

static cbl_status refuse_as_coarse(const cbl_guide *g, const cbl_source *cube, cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s is not sharper than %s; a guide needs smaller pixels than the cube", g->path,
                    cube->name);
}

/* A guide with no more pixels than the cube is sharper only if the search finds it in a part of the cube. */
static cbl_status register_guide(cbl_guide *g, const cbl_job *job, cbl_error *err)
{
    const bool is_sharper = seems_sharper(g);
    CBL_TRY(cbl_prepare_for_guide(&g->compared, job, g->overlap, err));
    const cbl_status status = cbl_register_guide(&g->registration, job, g->compared.source, g->merged, err);
    if (is_sharper || (status && status != CBL_ERR_INPUT)) return status;
    return !status && g->registration.correction.was_searched ? CBL_OK : refuse_as_coarse(g, g->overlap, err);
}

static cbl_status place(cbl_guide *g, const cbl_job *job, cbl_source *cube, cbl_error *err)
{
    CBL_TRY(find_given_place(g, cube, err));
    if (g->registration.is_georeferenced && !seems_sharper(g)) return refuse_as_coarse(g, cube, err);
    const cbl_window w = g->window;
    if (w.rows < cube->info.rows || w.cols < cube->info.cols)
        cbl_notice(job,
                   "%s covers only the window %d,%d,%d,%d (X,Y,W,H) of %s, so the result is of that part",
                   g->path, w.col, w.row, w.cols, w.rows, cube->name);
    CBL_TRY(crop_guide(g, err));
    return cbl_view_window(&g->overlap, cube, w, err);
}

static void notify_correction(const cbl_guide *g, const cbl_job *job)
{
    const cbl_guide_correction *c = &g->registration.correction;
    if (hypot(c->shift_x, c->shift_y) >= smallest_mentioned)
        cbl_notice(job, "the scene lies %.2f pixels further %s and %.2f further %s in %s, which is corrected",
                   fabs(c->shift_x), c->shift_x < 0 ? "left" : "right", fabs(c->shift_y),
                   c->shift_y < 0 ? "up" : "down", g->path);
    if (c->rotation != 0 || c->zoom != 1)
        cbl_notice(job,
                   "the scene is %sturned %.2f degrees %s and %.3f times as large in %s, which is corrected",
                   c->is_mirrored ? "mirrored left to right, " : "", fabs(c->rotation),
                   c->rotation < 0 ? "anticlockwise" : "clockwise", c->zoom, g->path);
    if (c->distortion >= smallest_mentioned)
        cbl_notice(job, "the scene is distorted by about %.2f pixels in %s, which is corrected",
                   c->distortion, g->path);
}

static void notify_findings(const cbl_guide *g, const cbl_job *job, bool scale_is_stated)
{
    const cbl_registration *r = &g->registration;
    notify_correction(g, job);
    if (!scale_is_stated && !(fabs(r->resolution / r->placement.scale - 1) < 0.01))
        cbl_notice(job, "%s has %.3g times the resolution of %s, so the scale is %d; --scale chooses another",
                   g->path, r->resolution, g->overlap->name, r->placement.scale);
    if (isnan(r->explained))
        cbl_notice(job, "%s has too little detail in common with %s to check that they match", g->path,
                   g->overlap->name);
    else if (r->explained < weak_agreement)
        cbl_notice(job, "only %.0f%% of the detail of %s shows in the cube, so expect little from it",
                   100 * r->explained, g->path);
}

cbl_status cbl_guide_open(cbl_guide *g, cbl_job *job, cbl_source *cube, int scale, cbl_error *err)
{
    cbl_registration *r = &g->registration;
    *r = (cbl_registration){.placement.scale = scale, .no_align = g->no_align};
    CBL_TRY(cbl_open_guide(&g->file, job, g->path, err));
    CBL_TRY(place(g, job, cube, err));
    CBL_TRY(cbl_view_merged(&g->merged, g->near, CBL_MAX_GUIDE_BANDS, err));
    CBL_TRY(register_guide(g, job, err));
    notify_findings(g, job, scale != 0);
    return cbl_view_aligned(&g->aligned, g->merged, &g->overlap->info, &r->placement, job->threads, err);
}

json_t *cbl_guide_describe(const cbl_guide *g)
{
    const cbl_registration *r = &g->registration;
    const cbl_guide_correction *c = &r->correction;
    return json_pack("{so si s[iiii] sf sf sf sf sf sf sb sb ss so}", "file", cbl_json_text(g->path), "bands",
                     g->aligned->info.bands, "window", g->window.col, g->window.row, g->window.cols,
                     g->window.rows, "resolution", r->resolution, "shift_x", c->shift_x, "shift_y",
                     c->shift_y, "rotation", c->rotation, "zoom", c->zoom, "distortion", c->distortion,
                     "mirrored", c->is_mirrored, "searched", c->was_searched, "tone",
                     cbl_tone_names[r->placement.tone], "agreement", cbl_json_real(r->explained));
}

void cbl_guide_close(cbl_guide *g)
{
    cbl_source_free(g->aligned);
    cbl_source_free(g->merged);
    cbl_source_free(g->near);
    cbl_prepared_cube_free(&g->compared);
    cbl_source_free(g->overlap);
    cbl_source_free(g->file);
}
