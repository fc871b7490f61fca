#include "api/guide_notices.h"

static const double weak_agreement = 0.25, nearly_all = 0.95;
/* The smallest corrections that are mentioned: in the guide's pixels, in degrees, and as a change of scale.
 */
static const double min_move = 0.05, min_rotation = 0.01, min_zoom = 0.001;

static void notify_values(const cbl_guide *g, const cbl_job *job)
{
    if (g->survey.stray_value != 0)
        cbl_notice(job, "%s has values such as %g that seem not to be data, so they count as missing",
                   g->path, g->survey.stray_value);
    if (g->smoothed)
        cbl_notice(job, "%s repeats its pixels in blocks of %.3g x %.3g, so their edges are smoothed away",
                   g->path, g->period.y, g->period.x);
}

static void notify_place(const cbl_guide *g, const cbl_job *job, const cbl_source *cube)
{
    const cbl_window w = g->window;
    if (g->ignores_coordinates)
        cbl_notice(job, "the coordinates of %s do not fit those of %s, so it is placed by its pixels",
                   g->path, cube->name);
    if (w.rows < cube->info.rows || w.cols < cube->info.cols)
        cbl_notice(job,
                   "%s covers only the window %d,%d,%d,%d (X,Y,W,H) of %s, so the result is of that part",
                   g->path, w.col, w.row, w.cols, w.rows, cube->name);
    if (g->cover < nearly_all)
        cbl_notice(job, "%s covers %.*f%% of the result, and the rest is upscaled without it", g->path,
                   g->cover < 0.01 ? 2 : 0, 100 * g->cover);
}

static void notify_shift(const cbl_guide *g, const cbl_job *job)
{
    const double x = g->registration.correction.shift_x, y = g->registration.correction.shift_y;
    const char *across = x < 0 ? "left" : "right", *down = y < 0 ? "up" : "down";
    if (fmin(fabs(x), fabs(y)) >= min_move)
        cbl_notice(job, "the scene lies %.2f pixels further %s and %.2f further %s in %s, which is corrected",
                   fabs(x), across, fabs(y), down, g->path);
    else if (fmax(fabs(x), fabs(y)) >= min_move)
        cbl_notice(job, "the scene lies %.2f pixels further %s in %s, which is corrected",
                   fmax(fabs(x), fabs(y)), fabs(x) > fabs(y) ? across : down, g->path);
}

static void notify_shape(const cbl_guide *g, const cbl_job *job)
{
    const cbl_guide_correction *c = &g->registration.correction;
    if (c->is_mirrored)
        cbl_notice(job, "the scene is mirrored left to right in %s, which is corrected", g->path);
    if (fabs(c->rotation) >= min_rotation)
        cbl_notice(job, "the scene is turned %.2f degrees %s in %s, which is corrected", fabs(c->rotation),
                   c->rotation < 0 ? "anticlockwise" : "clockwise", g->path);
    if (fabs(c->zoom - 1) >= min_zoom)
        cbl_notice(job, "the scene is %.3f times as large in %s, which is corrected", c->zoom, g->path);
    if (c->distortion >= min_move)
        cbl_notice(job, "the scene is distorted by about %.2f pixels in %s, which is corrected",
                   c->distortion, g->path);
}

void cbl_notify_of_guide(const cbl_guide *g, const cbl_job *job, const cbl_source *cube)
{
    const cbl_registration *r = &g->registration;
    notify_values(g, job);
    notify_place(g, job, cube);
    notify_shift(g, job);
    notify_shape(g, job);
    if (!g->stated_scale && !(fabs(r->resolution / r->placement.scale - 1) < 0.01))
        cbl_notice(job, "%s has %.3g times the resolution of %s, so the scale is %d; --scale chooses another",
                   g->path, r->resolution, cube->name, r->placement.scale);
    if (isnan(r->explained))
        cbl_notice(job, "%s has too little detail in common with %s to check that they match", g->path,
                   cube->name);
    else if (r->explained < weak_agreement)
        cbl_notice(job, "only %.0f%% of the detail of %s shows in the cube, so expect little from it",
                   100 * r->explained, g->path);
}
