#include "upscale/guide/registration.h"

#include "base/numbers.h"
#include "upscale/guide/calibration.h"
#include "upscale/guide/location.h"

enum { MIN_SCALE = 2, FINEST_PASSES = 3 };
/* A shift is rounded to whole pixels of the guide if it is this close to them, so that none is interpolated.
 */
static const double rounded_shift = 0.05;
/* The scale follows the given resolution, unless the one that is found differs by more than this factor. */
static const double same_resolution = 1.1;
/* The fit is refined with the blur that was found, if its width differs by more than this factor. */
static const double same_blur = 1.25;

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

/* The angle of the rotation that is nearest to the map, once any mirroring from left to right is undone. */
static double rotation_of(cbl_affine_map a)
{
    const double sign = cbl_affine_determinant(a) < 0 ? -1 : 1;
    return atan2(sign * a.across.y - a.down.x, sign * a.across.x + a.down.y) * 180 / M_PI;
}

/* The RMS, in the guide's pixels, of the part of the correction that no similarity accounts for. */
static double distortion_of(const cbl_warp *warp, cbl_window extent)
{
    const cbl_warp corrected = {.correction = warp->correction, .affine = cbl_affine_scaling(1, 1)};
    const cbl_affine_map a = cbl_warp_nearest_affine(&corrected, extent);
    const double cosine = (a.across.x + a.down.y) / 2, sine = (a.across.y - a.down.x) / 2;
    const cbl_point centre = cbl_window_centre(extent);
    const cbl_affine_map similarity =
        cbl_affine_through((cbl_affine_map){.across = {cosine, sine}, .down = {-sine, cosine}}, centre,
                           cbl_affine_map_point(a, centre));
    double squares = 0;
    for (int i = 0; i < CBL_LATTICE_POINTS; i++) {
        const cbl_point p = cbl_lattice_point(extent, i);
        squares +=
            pow(cbl_point_distance(cbl_warp_apply(&corrected, p), cbl_affine_map_point(similarity, p)), 2);
    }
    return cbl_affine_zoom(warp->affine) * sqrt(squares / CBL_LATTICE_POINTS);
}

static cbl_guide_correction describe(const cbl_warp *found, const cbl_warp *given,
                                     const cbl_location *location, cbl_window extent)
{
    const cbl_affine_map before = cbl_warp_nearest_affine(given, extent);
    const cbl_affine_map after = cbl_warp_nearest_affine(found, extent);
    const cbl_point from = cbl_affine_map_point(before, cbl_window_centre(extent));
    const cbl_point to = cbl_affine_map_point(after, cbl_window_centre(extent));
    const bool is_turned = location->was_searched || location->kind > CBL_SHIFT;
    return (cbl_guide_correction){
        .shift_x = to.x - from.x,
        .shift_y = to.y - from.y,
        .rotation = is_turned ? remainder(rotation_of(after) - rotation_of(before), 360) : 0,
        .zoom = is_turned ? cbl_affine_zoom(after) / cbl_affine_zoom(before) : 1,
        .distortion = location->kind > CBL_SIMILARITY ? distortion_of(found, extent) : 0,
        .was_searched = location->was_searched,
        .is_mirrored = cbl_affine_determinant(before) * cbl_affine_determinant(after) < 0};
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
        if (at.kind != kind) CBL_TRY(cbl_calibrate_guide(r, pair->job, cube, guide, err));
    }
    r->correction = describe(&r->placement.warp, &given, &at, extent);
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
