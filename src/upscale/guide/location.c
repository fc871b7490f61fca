#include "upscale/guide/location.h"

#include "base/numbers.h"
#include "imaging/blur.h"
#include "upscale/guide/detail.h"
#include "upscale/guide/search.h"

enum {
    REACH = 4, /* of the search for a shift, in pixels of each level */
    /* Levels are used from the coarsest that has MIN_PIXELS to the first that has no more than MAX_PIXELS. */
    MIN_PIXELS = 16 * 16,
    MAX_PIXELS = 80 * 80,
    MIN_SIDE = 8,
    MAX_SIDE = 512,           /* a longer strip is judged by its middle */
    MIN_CHECKED_PIXELS = 150, /* with fewer, a true guide may well lack the evidence */
};
static const double node_spacing = 4; /* of the correction, in the cube's pixels */
/* The evidence that a place needs: near the one that georeferencing states, near the one that the sizes
 * suggest, and from the wide search. They were set so that under 2% of wrong pairings of real images pass. */
static const double stated_evidence = 12, guessed_evidence = 16, searched_evidence = 45;
/* A place that explains this share ends the wide search. Near the given place it also needs no evidence, of
 * which a scene of stripes or a regular pattern has little. */
static const double plainly_explained = 0.75;
/* A place near the given one that explains this share is surely right, and no other is tried. */
static const double surely_explained = 0.5;
/* A later place must have this many times the evidence, so that a scene that repeats stays where it is. */
static const double preference = 1.25;
/* Two maps have nearly the same rotation and scale if they differ by under this share. */
static const double nearly_same = 0.02;

typedef struct {
    cbl_location location;
    double needed;              /* the evidence that makes it convincing */
    double evidence, explained; /* the most at any level */
} candidate;

static int shorter_side(cbl_window w)
{
    return CBL_MIN(w.rows, w.cols);
}

/* The first level that has no more than `pixels` under the guide, unless it would be too narrow. */
static int level_with(const cbl_guide_pair *pair, const cbl_warp *warp, size_t pixels)
{
    int level = 0;
    while (cbl_window_pixels(cbl_pair_region(pair, warp, level)) > pixels &&
           shorter_side(cbl_pair_region(pair, warp, level + 1)) >= MIN_SIDE)
        level++;
    return level;
}

/* The detail of the part of the cube that lies under the guide, and of the guide there and in a margin. */
typedef struct {
    cbl_tile cube, guide;
    cbl_pool pool;
} details;

/* Free the pool even after a failure. */
static cbl_status read_details(details *d, const cbl_guide_pair *pair, const cbl_warp *warp, int level,
                               int margin, cbl_error *err)
{
    *d = (details){0};
    cbl_window w = cbl_pair_region(pair, warp, level);
    if (!w.rows) return CBL_OK;
    w = cbl_window_grow((cbl_window){w.row + w.rows / 2, w.col + w.cols / 2, 0, 0}, MAX_SIDE / 2, w);
    const cbl_window wider = {w.row - margin, w.col - margin, w.rows + 2 * margin, w.cols + 2 * margin};
    cbl_tile cube, guide;
    CBL_TRY(cbl_pair_read_cube(&cube, &d->pool, pair, w, level, err));
    CBL_TRY(cbl_pair_read_warped(&guide, &d->pool, &pair->guide, warp, wider, 1 << level, err));
    CBL_TRY(cbl_find_detail(&d->cube, &d->pool, pair->job, &cube, CBL_CUBE_DETAIL_BANDS, err));
    return cbl_find_detail(&d->guide, &d->pool, pair->job, &guide, CBL_GUIDE_DETAIL_BANDS, err);
}

static cbl_status compare(cbl_detail_match *match, const cbl_guide_pair *pair, const cbl_warp *warp,
                          int level, cbl_error *err)
{
    details d;
    const cbl_status status = read_details(&d, pair, warp, level, 0, err);
    if (!status) *match = cbl_match_detail(&d.cube, &d.guide);
    cbl_pool_free(&d.pool);
    return status;
}

static candidate candidate_at(const cbl_guide_pair *pair, const cbl_warp *warp, double needed)
{
    candidate c = {.location = {.placement.warp = *warp, .is_checked = true}, .needed = needed};
    c.location.placement.warp.correction =
        cbl_spline_over(pair->cube_extent.rows, pair->cube_extent.cols, node_spacing);
    return c;
}

/* Refines the candidate from the level `first` on, for as long as it shows promise, and keeps the better of
 * it and `best`. */
static cbl_status try_candidate(candidate *best, candidate c, cbl_guide_pair *pair, int first, cbl_error *err)
{
    cbl_location *at = &c.location;
    const int last = CBL_MIN(first, level_with(pair, &at->placement.warp, MAX_PIXELS));
    at->level = CBL_MIN(first, last + 1);
    for (int level = first; level >= last; level--) {
        const cbl_alignment settings = {level, cbl_default_sigma(1), CBL_AFFINE, .passes = 2};
        cbl_detail_match match;
        CBL_TRY(cbl_align(&at->placement, &at->kind, pair, settings, err));
        CBL_TRY(compare(&match, pair, &at->placement.warp, level, err));
        if (!at->was_searched && match.explained >= plainly_explained && match.pixels >= MIN_CHECKED_PIXELS)
            match.evidence = fmax(match.evidence, c.needed);
        c.evidence = fmax(c.evidence, match.evidence);
        if (match.evidence >= c.needed) c.explained = fmax(c.explained, match.explained);
        if (level < first && c.evidence < c.needed / 2) break;
    }
    if (c.evidence >= c.needed && c.evidence > preference * best->evidence) *best = c;
    return CBL_OK;
}

static candidate shifted(candidate c, cbl_point shift)
{
    cbl_spline_set_affine(&c.location.placement.warp.correction, (cbl_affine_map){.origin = shift});
    c.location.kind = CBL_SHIFT;
    return c;
}

/* Tries the shifts by half pixels of a level, and gives the best in the cube's pixels. */
static cbl_status find_shift(cbl_point *shift, const cbl_guide_pair *pair, const candidate *given, int level,
                             cbl_error *err)
{
    const double pixel = 1 << level;
    double most = 0;
    for (int half = 0; half < 4; half++) {
        const cbl_point start = {half & 1 ? pixel / 2 : 0, half & 2 ? pixel / 2 : 0};
        const candidate c = shifted(*given, start);
        details d;
        const cbl_status status = read_details(&d, pair, &c.location.placement.warp, level, REACH, err);
        const cbl_detail_shift found =
            status ? (cbl_detail_shift){0} : cbl_find_detail_shift(&d.cube, &d.guide, REACH);
        cbl_pool_free(&d.pool);
        if (status) return status;
        if (found.score <= most) continue;
        most = found.score;
        *shift = (cbl_point){start.x + pixel * found.cols, start.y + pixel * found.rows};
    }
    return CBL_OK;
}

static cbl_status try_near(candidate *best, cbl_guide_pair *pair, const cbl_warp *given, double needed,
                           cbl_error *err)
{
    const int finest = level_with(pair, given, MAX_PIXELS);
    const int coarsest = level_with(pair, given, 4 * (size_t)MIN_PIXELS - 1);
    const candidate start = candidate_at(pair, given, needed);
    CBL_TRY(try_candidate(best, start, pair, finest, err));
    for (int level = finest; level <= coarsest && best->explained < surely_explained; level++) {
        cbl_point shift = {0, 0};
        CBL_TRY(find_shift(&shift, pair, &start, level, err));
        if (level == finest && shift.x == 0 && shift.y == 0) continue;
        CBL_TRY(try_candidate(best, shifted(start, shift), pair, level, err));
    }
    return CBL_OK;
}

static cbl_status try_far(candidate *best, cbl_guide_pair *pair, double aspect, cbl_error *err)
{
    cbl_candidate_places places;
    CBL_TRY(cbl_search_places(&places, pair, aspect, err));
    for (int i = 0; i < places.count && best->explained < plainly_explained; i++) {
        candidate c = candidate_at(pair, &(cbl_warp){.affine = places.items[i].affine}, searched_evidence);
        c.location.was_searched = true;
        CBL_TRY(try_candidate(best, c, pair, (int)fmax(round(log2(places.items[i].pixel) - 0.25), 0), err));
    }
    return CBL_OK;
}

static bool is_nearly_parallel(cbl_affine_map a, cbl_affine_map b)
{
    const cbl_affine_map change = cbl_affine_then(a, cbl_affine_inverse(b));
    return cbl_point_distance(change.across, (cbl_point){1, 0}) < nearly_same &&
           cbl_point_distance(change.down, (cbl_point){0, 1}) < nearly_same;
}

static cbl_point rounded(cbl_point p)
{
    return (cbl_point){round(p.x), round(p.y)};
}

/* A search or a wrong guess gives only a rough rotation and scale. Where those that were found are near the
 * given ones, or near a map of whole numbers, this puts that plainer map in the warp, and the rest in its
 * correction. A guide that is only shifted or cropped then ends with no correction at all. */
static void restate_plainly(cbl_location *at, const cbl_guide_pair *pair, const cbl_warp *given,
                            bool is_stated)
{
    cbl_warp *warp = &at->placement.warp;
    const cbl_window extent = cbl_pair_region(pair, warp, 0);
    if (!extent.rows) return;
    const cbl_point centre = cbl_window_centre(extent);
    const cbl_affine_map found = cbl_warp_nearest_affine(warp, extent);
    const bool is_as_given = is_nearly_parallel(found, given->affine);
    if (is_as_given && !at->was_searched) return;
    cbl_affine_map plain = {.across = rounded(found.across), .down = rounded(found.down)};
    if (is_as_given && is_stated)
        plain = given->affine;
    else if (warp->projection.rows || !is_nearly_parallel(found, plain))
        return;
    const cbl_point from = cbl_affine_map_point(plain, centre), to = cbl_affine_map_point(found, centre);
    plain.origin.x += round(to.x - from.x);
    plain.origin.y += round(to.y - from.y);
    cbl_affine_map rest = cbl_affine_then(found, cbl_affine_inverse(plain));
    rest.across.x -= 1;
    rest.down.y -= 1;
    warp->affine = plain;
    if (is_as_given) warp->projection = given->projection;
    cbl_spline_set_affine(&warp->correction, rest);
    at->kind = CBL_AFFINE;
}

cbl_status cbl_locate_guide(cbl_location *location, cbl_guide_pair *pair, const cbl_warp *given,
                            bool is_stated, cbl_error *err)
{
    candidate best = {.location.placement.warp = *given};
    CBL_TRY(try_near(&best, pair, given, is_stated ? stated_evidence : guessed_evidence, err));
    const cbl_point footprint = cbl_affine_footprint(given->affine);
    if (is_stated ? !best.location.is_checked : best.explained < surely_explained)
        CBL_TRY(try_far(&best, pair, is_stated ? footprint.x / footprint.y : 1, err));
    *location = best.location;
    if (location->is_checked) {
        restate_plainly(location, pair, given, is_stated);
        return CBL_OK;
    }

    cbl_detail_match as_given;
    CBL_TRY(compare(&as_given, pair, given, level_with(pair, given, MAX_PIXELS), err));
    if (as_given.pixels < MIN_CHECKED_PIXELS) return CBL_OK;
    return cbl_fail(
        err, CBL_ERR_INPUT,
        "%s shares no detail with %s at any shift, rotation or scale that was tried, so it seems to "
        "show another scene; if it does not, %s",
        pair->guide.levels[0]->name, pair->cube.levels[0]->name,
        is_stated ? "add --no-align" : "crop both to about the same ground");
}
