#include "upscale/guide/description.h"

/* A guess was wrong if it stretched one side this many times more than the map that was found. */
static const double wrong_stretch = 1.02;

/* The angle of the rotation that is nearest to the map, once any mirroring from left to right is undone. */
static double rotation_of(cbl_affine_map a)
{
    const double sign = cbl_affine_determinant(a) < 0 ? -1 : 1;
    return atan2(sign * a.across.y - a.down.x, sign * a.across.x + a.down.y) * 180 / M_PI;
}

static double stretch_of(cbl_affine_map a)
{
    const cbl_point footprint = cbl_affine_footprint(a);
    return fmax(footprint.x / footprint.y, footprint.y / footprint.x);
}

/* The RMS, in the guide's pixels, of what remains of the warp after the nearest map that is a similarity
 * followed by `expected`. The change between two reference systems does not count. */
static double distortion_of(const cbl_warp *warp, cbl_affine_map expected, cbl_window extent)
{
    const cbl_warp corrected = {.correction = warp->correction,
                                .affine = cbl_affine_then(warp->affine, cbl_affine_inverse(expected))};
    const cbl_affine_map a = cbl_warp_nearest_affine(&corrected, extent);
    const double sign = cbl_affine_determinant(a) < 0 ? -1 : 1;
    const double cosine = (sign * a.across.x + a.down.y) / 2, sine = (sign * a.across.y - a.down.x) / 2;
    const cbl_affine_map linear = {.across = {sign * cosine, sign * sine}, .down = {-sine, cosine}};
    const cbl_point centre = cbl_window_centre(extent);
    const cbl_warp similarity = {.affine =
                                     cbl_affine_through(linear, centre, cbl_affine_map_point(a, centre))};
    return cbl_affine_zoom(expected) * cbl_warp_distance(&corrected, &similarity, extent);
}

cbl_guide_correction cbl_describe_correction(const cbl_location *found, const cbl_warp *given, bool is_stated,
                                             const cbl_guide_pair *pair, cbl_window extent)
{
    const cbl_warp *warp = &found->placement.warp;
    const cbl_affine_map after = cbl_warp_nearest_affine(warp, extent);
    cbl_affine_map before = cbl_warp_nearest_affine(given, extent);
    cbl_point centre = cbl_window_centre(extent);
    const bool was_wrong =
        !is_stated && (found->was_searched || stretch_of(before) > wrong_stretch * stretch_of(after));
    if (was_wrong) {
        const double zoom = cbl_affine_zoom(after);
        centre = cbl_window_centre(pair->cube_extent);
        before = cbl_affine_through(cbl_affine_scaling(zoom, zoom), centre,
                                    cbl_window_centre(cbl_whole_window(&pair->guide.levels[0]->info)));
    }
    const cbl_point from = cbl_affine_map_point(before, centre), to = cbl_affine_map_point(after, centre);
    const bool is_turned = found->kind > CBL_SHIFT ||
                           cbl_point_distance(warp->affine.across, given->affine.across) > 0 ||
                           cbl_point_distance(warp->affine.down, given->affine.down) > 0;
    const double rotation = remainder(rotation_of(after) - rotation_of(before), 360);
    return (cbl_guide_correction){
        .shift_x = to.x - from.x,
        .shift_y = to.y - from.y,
        .rotation = is_turned && rotation != 0 ? rotation : 0,
        .zoom = is_turned && !was_wrong ? cbl_affine_zoom(after) / cbl_affine_zoom(before) : 1,
        .distortion = found->kind > CBL_SIMILARITY
                          ? distortion_of(warp, was_wrong ? before : given->affine, extent)
                          : 0,
        .was_searched = found->was_searched,
        .is_mirrored = cbl_affine_determinant(before) * cbl_affine_determinant(after) < 0};
}
