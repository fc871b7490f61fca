#include "upscale/guide/registration.h"

#include "base/numbers.h"
#include "upscale/guide/calibration.h"
#include "upscale/guide/description.h"

enum { MIN_SCALE = 2, FINEST_PASSES = 3 };
/* A shift is rounded to whole pixels of the guide if it is this close to them, so that none is interpolated.
 */
static const double rounded_shift = 0.05;
/* The scale follows the given resolution, unless the one that is found differs by more than this factor. */
static const double same_resolution = 1.1;
/* The fit is refined with the blur that was found, if its width differs by more than this factor. */
static const double same_blur = 1.25;
/* Gaps or a wrong tone curve can move the fit by up to this many of the cube's pixels. */
static const double small_correction = 0.1;
/* Such a correction is kept if it leaves under this share of what is unexplained without it. */
static const double useful_correction = 0.98;

static bool is_within_factor(double a, double b, double factor)
{
    return a < b * factor && b < a * factor;
}

static void choose_scale(cbl_registration *r, const cbl_warp *given, cbl_window extent)
{
    const double stated = cbl_affine_zoom(given->affine);
    r->resolution = cbl_affine_zoom(cbl_warp_nearest_affine(&r->placement.warp, extent));
    const double followed = is_within_factor(r->resolution, stated, same_resolution) ? stated : r->resolution;
    if (!r->placement.scale) r->placement.scale = (int)fmin(fmax(round(followed), MIN_SCALE), CBL_MAX_SCALE);
}

/* The deviation of a Gaussian like the blur, in the cube's pixels. A narrower one would not be smooth enough
 * to interpolate. */
static double sigma_of(cbl_blur blur, int scale)
{
    const double narrowest = 0.3, widest = 1.1;
    if (blur.kind == CBL_BLUR_GAUSS_SIGMA) return fmin(fmax(blur.sigma / scale, narrowest), widest);
    return blur.kind == CBL_BLUR_GAUSS ? cbl_default_sigma(1) : narrowest;
}

/* Moves a correction that is only a shift into the affine map. */
static cbl_warp simplified(cbl_warp warp, cbl_displacement_kind kind, cbl_affine_map given)
{
    if (kind > CBL_SHIFT || (kind == CBL_SHIFT && warp.projection.rows)) return warp;
    cbl_point origin = cbl_affine_map_point(warp.affine, warp.correction.nodes[0]);
    const cbl_point whole = {round(origin.x), round(origin.y)};
    if (kind == CBL_SHIFT && cbl_point_distance(origin, whole) < rounded_shift) origin = whole;
    if (cbl_point_distance(origin, given.origin) < rounded_shift) origin = given.origin;
    warp.affine.origin = origin;
    warp.correction = (cbl_spline){0};
    return warp;
}

/* The warp without its correction, and shifted instead by the whole pixels that come nearest to it. */
static cbl_warp plain_warp(cbl_warp warp, cbl_window extent)
{
    const cbl_point centre = cbl_window_centre(extent), to = cbl_warp_apply(&warp, centre);
    const cbl_point origin = warp.affine.origin;
    warp.correction = (cbl_spline){0};
    const cbl_point from = cbl_warp_apply(&warp, centre);
    warp.affine.origin = (cbl_point){origin.x + round(to.x - from.x), origin.y + round(to.y - from.y)};
    return warp;
}

/* A small correction may only have made up for gaps, or for a tone curve that was not yet known. It is
 * dropped if the guide agrees about as well without it. */
static cbl_status try_uncorrected(cbl_registration *r, cbl_location *at, const cbl_guide_pair *pair,
                                  cbl_window extent, cbl_source *cube, cbl_source *guide, cbl_error *err)
{
    cbl_registration plain = *r;
    plain.placement.warp = plain_warp(at->placement.warp, extent);
    const double distance = cbl_warp_distance(&r->placement.warp, &plain.placement.warp, extent);
    if (distance == 0 || distance > small_correction * r->resolution) return CBL_OK;
    CBL_TRY(cbl_calibrate_guide(&plain, pair->job, cube, guide, err));
    if (!(1 - r->explained >= useful_correction * (1 - plain.explained))) return CBL_OK;
    *r = plain;
    r->resolution = cbl_affine_zoom(cbl_warp_nearest_affine(&r->placement.warp, extent));
    at->kind = CBL_SHIFT;
    return CBL_OK;
}

/* Refines the location from coarse to fine. A tone curve or another blur changes what fits best, so the
 * finest level is repeated once they are known. */
static cbl_status register_pair(cbl_registration *r, cbl_guide_pair *pair, cbl_source *cube,
                                cbl_source *guide, cbl_error *err)
{
    const cbl_warp given = r->placement.warp;
    cbl_location at;
    CBL_TRY(cbl_locate_guide(&at, pair, &given, r->is_georeferenced, err));
    cbl_alignment settings = {.sigma = cbl_default_sigma(1), .richest = CBL_SMOOTH};
    for (int level = at.level; at.is_checked && level >= 0; level--) {
        settings.level = level;
        settings.passes = level ? 1 : FINEST_PASSES;
        CBL_TRY(cbl_align(&at.placement, &at.kind, pair, settings, err));
    }
    r->placement.warp = simplified(at.placement.warp, at.kind, given.affine);
    const cbl_window under_guide = cbl_pair_region(pair, &r->placement.warp, 0);
    const cbl_window extent = under_guide.rows ? under_guide : pair->cube_extent;
    choose_scale(r, &given, extent);
    CBL_TRY(cbl_calibrate_guide(r, pair->job, cube, guide, err));

    const double sigma = sigma_of(r->blur, r->placement.scale);
    if (at.is_checked &&
        (r->placement.tone != CBL_TONE_LINEAR || !is_within_factor(sigma, settings.sigma, same_blur))) {
        const cbl_displacement_kind kind = at.kind;
        at.placement.tone = r->placement.tone;
        at.placement.white = r->placement.white;
        settings.sigma = sigma;
        CBL_TRY(cbl_align(&at.placement, &at.kind, pair, settings, err));
        r->placement.warp = simplified(at.placement.warp, at.kind, given.affine);
        if (at.kind != kind || r->placement.tone != CBL_TONE_LINEAR)
            CBL_TRY(cbl_calibrate_guide(r, pair->job, cube, guide, err));
    }
    if (at.is_checked) CBL_TRY(try_uncorrected(r, &at, pair, extent, cube, guide, err));
    at.placement = r->placement;
    r->correction = cbl_describe_correction(&at, &given, r->is_georeferenced, pair, extent);
    return cbl_task_report(&pair->task, 1, "", err);
}

cbl_status cbl_register_guide(cbl_registration *registration, const cbl_job *job, cbl_source *cube,
                              cbl_source *guide, cbl_error *err)
{
    registration->correction = (cbl_guide_correction){.zoom = 1};
    if (registration->no_align) {
        choose_scale(registration, &registration->placement.warp, cbl_whole_window(&cube->info));
        return cbl_calibrate_guide(registration, job, cube, guide, err);
    }
    cbl_guide_pair pair;
    cbl_status status = cbl_pair_open(&pair, job, cube, guide, err);
    if (!status) status = register_pair(registration, &pair, cube, guide, err);
    cbl_pair_close(&pair);
    return status;
}
