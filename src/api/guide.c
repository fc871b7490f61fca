#include "api/guide.h"

#include <math.h>
#include <string.h>

#include "io/grid_geometry.h"
#include "io/io.h"
#include "upscale/guide/merged_bands.h"
#include "upscale/guide/overlap.h"

static const double weak_agreement = 0.25;

const cbl_option cbl_guide_option_table[] = {
    {CBL_FLAG("guide", cbl_guide, path, TEXT), .placeholder = "IMAGE",
     .help = "a sharper image of the same scene, whose detail to take; it fixes the scale"},
    {CBL_FLAG("no-align", cbl_guide, no_align, SWITCH),
     .help = "take the guide as it lies: look for no shift, and do not check that it shows the scene"},
    {0},
};

static cbl_status place(cbl_guide *g, const cbl_job *job, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *c = &cube->info, *info = &g->file->info;
    bool on_ground = c->has_transform && info->has_transform;
    double transform[6];
    memcpy(transform, info->transform, sizeof transform);
    if (on_ground && c->crs && info->crs && strcmp(c->crs, info->crs) != 0 &&
        !cbl_ground_transform(info, c->crs, transform))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has no place in the reference system of %s; reproject it with gdalwarp", g->path,
                        cube->name);
    CBL_TRY(cbl_find_overlap(&g->window, &g->given, cube, g->file, on_ground ? transform : NULL, err));
    cbl_window w = g->window;
    if (w.rows < c->rows || w.cols < c->cols)
        cbl_notice(job,
                   "%s covers only the window %d,%d,%d,%d (X,Y,W,H) of %s, so the result is of that part",
                   g->path, w.col, w.row, w.cols, w.rows, cube->name);
    return cbl_view_window(&g->overlap, cube, w, err);
}

static void notify_findings(const cbl_guide *g, const cbl_job *job)
{
    const cbl_registration *r = &g->registration;
    double right = r->placement.col - g->given.col, down = r->placement.row - g->given.row;
    if (right != 0 || down != 0)
        cbl_notice(job, "the scene lies %.2f pixels further %s and %.2f further %s in %s, which is corrected",
                   fabs(right), right < 0 ? "left" : "right", fabs(down), down < 0 ? "up" : "down", g->path);
    if (isnan(r->explained))
        cbl_notice(job, "%s has too little detail in common with %s to check that they match", g->path,
                   g->overlap->name);
    else if (r->explained < weak_agreement)
        cbl_notice(job, "only %.0f%% of the detail of %s shows in the cube, so expect little from it",
                   100 * r->explained, g->path);
}

cbl_status cbl_guide_open(cbl_guide *g, cbl_job *job, cbl_source *cube, int scale, const char *blur,
                          cbl_error *err)
{
    CBL_TRY(cbl_open_guide(&g->file, job, g->path, err));
    CBL_TRY(place(g, job, cube, err));
    if (scale && scale != g->given.scale)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "%s has %d times the pixels of %s each way, not %d; leave out --scale", g->path,
                        g->given.scale, cube->name, scale);
    CBL_TRY(cbl_view_merged(&g->merged, g->file, CBL_MAX_GUIDE_BANDS, err));
    g->registration = (cbl_registration){.placement = g->given, .finds_blur = !blur, .no_align = g->no_align};
    if (blur) CBL_TRY(cbl_parse_blur(&g->registration.blur, blur, err));
    CBL_TRY(cbl_register_guide(&g->registration, job, g->overlap, g->merged, err));
    g->blur_name = blur ? blur : cbl_blur_name(&job->pool, g->registration.blur);
    if (!g->blur_name) return cbl_out_of_memory(err);
    notify_findings(g, job);
    return cbl_view_aligned(&g->aligned, g->merged, &g->overlap->info, &g->registration.placement, err);
}

json_t *cbl_guide_describe(const cbl_guide *g)
{
    const cbl_guide_placement *placement = &g->registration.placement;
    return json_pack("{so si s[iiii] sf sf ss so}", "file", cbl_json_text(g->path), "bands",
                     g->aligned->info.bands, "window", g->window.col, g->window.row, g->window.cols,
                     g->window.rows, "shift_x", placement->col - g->given.col, "shift_y",
                     placement->row - g->given.row, "tone", cbl_tone_names[placement->tone], "agreement",
                     cbl_json_real(g->registration.explained));
}

void cbl_guide_close(cbl_guide *g)
{
    cbl_source_free(g->aligned);
    cbl_source_free(g->merged);
    cbl_source_free(g->overlap);
    cbl_source_free(g->file);
}
