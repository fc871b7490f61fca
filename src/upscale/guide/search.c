#include "upscale/guide/search.h"

#include <string.h>

#include "base/numbers.h"
#include "kernels/kernels.h"
#include "upscale/guide/detail.h"

enum {
    DIAMETER = 20,            /* of the disc, in its own pixels */
    OVERHANG = DIAMETER / 4,  /* how far it may stick out of the other image */
    ANGLES = 48,              /* half a step moves the disc's rim by two thirds of a pixel */
    POSES = 2 * ANGLES,       /* the second half are mirrored */
    MAX_PIXELS = 200 * 200,   /* of the other image, once reduced */
    MAX_RUN = 256,            /* the positions along a row that are correlated at once */
    SAME_PLACE = DIAMETER / 5 /* places count as one if they put the disc's rim within this many pixels */
};
/* The other image's shorter side is from min_extent to max_extent times the disc's diameter. */
static const double min_extent = 0.9, max_extent = 6, extent_step = 1.12;
/* It is not enlarged to pixels smaller than this share of its own. The disc then spans 12 of them, which are
 * about the fewest that can give the evidence. */
static const double min_pixel = 0.6;

/* One of the two images, with a frame in which its pixels are square. */
typedef struct {
    const cbl_pyramid *pyramid;
    cbl_affine_map frame; /* from the frame to the image's pixels */
    cbl_point size;       /* of the part that has data, in the frame */
    int detail_bands;
} view;

typedef struct {
    cbl_guide_pair *pair;
    cbl_candidate_places *places;
    const cbl_kernels *kernels;
    const view *small, *large; /* the disc is from the first, and is looked for in the second */
    bool disc_is_cube;
    cbl_affine_map from_disc; /* to the pixels of its image, from an origin at its centre */
    float *packed;            /* the disc in every pose */
    cbl_pool pool;
} searcher;

/* From a posed disc to the upright one. */
static cbl_affine_map pose_map(int pose)
{
    const double angle = 2 * M_PI * (pose % ANGLES) / ANGLES, sign = pose < ANGLES ? 1 : -1;
    return (cbl_affine_map){.across = {sign * cos(angle), sign * sin(angle)},
                            .down = {-sin(angle), cos(angle)}};
}

static cbl_status read_detail(cbl_tile *detail, cbl_pool *pool, const searcher *s, const view *v,
                              cbl_window window, const cbl_warp *warp, cbl_error *err)
{
    cbl_tile image;
    CBL_TRY(cbl_pair_read_warped(&image, pool, v->pyramid, warp, window, 1, err));
    return cbl_find_detail(detail, pool, s->pair->job, &image, v->detail_bands, err);
}

static double bilinear(const cbl_tile *tile, cbl_point p, int band)
{
    const int col = (int)floor(p.x - 0.5), row = (int)floor(p.y - 0.5);
    const double x = p.x - 0.5 - col, y = p.y - 0.5 - row;
    const float *upper = cbl_tile_pixel(tile, row, col) + band,
                *lower = cbl_tile_pixel(tile, row + 1, col) + band;
    return (1 - y) * ((1 - x) * upper[0] + x * upper[tile->bands]) +
           y * ((1 - x) * lower[0] + x * lower[tile->bands]);
}

/* Packs the weights of a convolution, with one output for each pose and band of the disc. */
static cbl_status make_discs(searcher *s, cbl_error *err)
{
    const view *v = s->small;
    const double pixel = fmin(v->size.x, v->size.y) / DIAMETER, radius = DIAMETER / 2.0;
    const cbl_affine_map in_frame = {{v->size.x / 2, v->size.y / 2}, {pixel, 0}, {0, pixel}};
    s->from_disc = cbl_affine_then(in_frame, v->frame);
    const int reach = DIAMETER / 2 + 1, bands = v->detail_bands, outputs = POSES * bands;
    cbl_tile detail;
    CBL_TRY(read_detail(&detail, &s->pool, s, v, (cbl_window){-reach, -reach, 2 * reach, 2 * reach},
                        &(cbl_warp){.affine = s->from_disc}, err));
    float *weights = CBL_NEW(&s->pool, float, DIAMETER, DIAMETER, outputs);
    s->packed = CBL_NEW(&s->pool, float, s->kernels->packed_size(DIAMETER, DIAMETER, outputs));
    if (s->pool.failed) return cbl_out_of_memory(err);
    for (int pose = 0; pose < POSES; pose++) {
        const cbl_affine_map upright = pose_map(pose);
        for (int i = 0; i < DIAMETER * DIAMETER; i++) {
            const int row = i / DIAMETER, col = i % DIAMETER;
            const cbl_point p =
                cbl_affine_map_point(upright, (cbl_point){col + 0.5 - radius, row + 0.5 - radius});
            if (p.x * p.x + p.y * p.y > radius * radius) continue;
            for (int b = 0; b < bands; b++)
                weights[i * outputs + pose * bands + b] = (float)bilinear(&detail, p, b);
        }
    }
    s->kernels->pack(&(cbl_weights){.taps = DIAMETER,
                                    .depth = DIAMETER,
                                    .cols = outputs,
                                    .data = weights,
                                    .tap_stride = (ptrdiff_t)DIAMETER * outputs,
                                    .depth_stride = outputs,
                                    .col_stride = 1},
                     s->packed);
    return CBL_OK;
}

static bool is_same_place(const cbl_candidate_place *a, const cbl_candidate_place *b)
{
    const double radius = a->pixel * DIAMETER / 2, limit = SAME_PLACE * a->pixel * cbl_affine_zoom(a->affine);
    const cbl_point rim[] = {{a->centre.x + radius, a->centre.y},
                             {a->centre.x - radius, a->centre.y},
                             {a->centre.x, a->centre.y + radius}};
    for (int i = 0; i < CBL_COUNT(rim); i++)
        if (cbl_point_distance(cbl_affine_map_point(a->affine, rim[i]),
                               cbl_affine_map_point(b->affine, rim[i])) > limit)
            return false;
    return true;
}

/* Puts the place in order, unless a better one is the same. It displaces a worse one that is the same, or
 * else the worst. */
static void insert(cbl_candidate_places *places, const cbl_candidate_place *place)
{
    int at = 0;
    while (at < places->count && !is_same_place(place, &places->items[at])) at++;
    if (at == CBL_MAX_PLACES) at--;
    if (at == places->count)
        places->count++;
    else if (places->items[at].score >= place->score)
        return;
    for (; at > 0 && places->items[at - 1].score < place->score; at--)
        places->items[at] = places->items[at - 1];
    places->items[at] = *place;
}

/* Offers the best pose of the disc at one position. `to_large` leads from the posed disc to the other image.
 */
static void offer(const searcher *s, const float *scores, cbl_affine_map to_large)
{
    int pose = 0;
    for (int i = 1; i < POSES; i++)
        if (scores[i] > scores[pose]) pose = i;
    cbl_candidate_places *places = s->places;
    if (!(scores[pose] > (places->count == CBL_MAX_PLACES ? places->items[CBL_MAX_PLACES - 1].score : 0)))
        return;
    const cbl_affine_map to_small = cbl_affine_then(pose_map(pose), s->from_disc);
    const cbl_affine_map to_cube = s->disc_is_cube ? to_small : to_large;
    const cbl_affine_map to_guide = s->disc_is_cube ? to_large : to_small;
    const cbl_candidate_place place = {.affine = cbl_affine_then(cbl_affine_inverse(to_cube), to_guide),
                                       .centre = to_cube.origin,
                                       .pixel = cbl_affine_zoom(to_cube),
                                       .score = scores[pose]};
    if (cbl_affine_zoom(place.affine) > 1) insert(places, &place);
}

/* The scratch memory of a run of positions. */
typedef struct {
    int32_t gather[DIAMETER][MAX_RUN];
    float zeros[DIAMETER], products[MAX_RUN * POSES * CBL_CUBE_DETAIL_BANDS], scores[MAX_RUN * POSES];
} run_scratch;

/* Scores every pose at each position of a run, as the sum over both images' bands of the squared products.
 * `planes` holds the other image, one band after another. */
static void score_run(run_scratch *r, const searcher *s, const float *planes, cbl_window whole,
                      cbl_window run)
{
    const int bands = s->small->detail_bands, count = run.cols * POSES;
    for (int t = 0; t < DIAMETER; t++)
        for (int m = 0; m < run.cols; m++) r->gather[t][m] = (run.row + t) * whole.cols + run.col + m;
    memset(r->scores, 0, count * sizeof *r->scores);
    for (int plane = 0; plane < s->large->detail_bands; plane++) {
        s->kernels->product(&(cbl_product){.rows = run.cols,
                                           .taps = DIAMETER,
                                           .depth = DIAMETER,
                                           .cols = POSES * bands,
                                           .a = {.data = planes + plane * cbl_window_pixels(whole),
                                                 .stride = 1,
                                                 .gather = r->gather[0],
                                                 .gather_stride = MAX_RUN,
                                                 .zeros = r->zeros},
                                           .packed = s->packed,
                                           .c = r->products,
                                           .c_stride = (size_t)POSES * bands});
        for (int i = 0; i < count; i++)
            for (int b = 0; b < bands; b++)
                r->scores[i] += r->products[i * bands + b] * r->products[i * bands + b];
    }
}

static cbl_status search_extent(const searcher *s, double extent, cbl_pool *pool, cbl_error *err)
{
    const view *v = s->large;
    const double pixel = fmin(v->size.x, v->size.y) / (extent * DIAMETER);
    const double rows = round(v->size.y / pixel) + 2 * OVERHANG,
                 cols = round(v->size.x / pixel) + 2 * OVERHANG;
    if (rows * cols > MAX_PIXELS || pixel < min_pixel) return CBL_OK;
    const cbl_window whole = {0, 0, (int)rows, (int)cols};
    const cbl_affine_map in_frame = {{-OVERHANG * pixel, -OVERHANG * pixel}, {pixel, 0}, {0, pixel}};
    const cbl_warp warp = {.affine = cbl_affine_then(in_frame, v->frame)};
    cbl_tile detail;
    CBL_TRY(read_detail(&detail, pool, s, v, whole, &warp, err));
    float *planes = CBL_NEW(pool, float, cbl_value_count(&detail));
    run_scratch *scratch = CBL_NEW(pool, run_scratch, 1);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < cbl_value_count(&detail); i++)
        planes[i % detail.bands * cbl_window_pixels(whole) + i / detail.bands] = detail.values[i];

    const cbl_window corners = {0, 0, whole.rows - DIAMETER + 1, whole.cols - DIAMETER + 1};
    for (cbl_window run = {0}; cbl_window_next(&run, corners, 1, MAX_RUN);) {
        score_run(scratch, s, planes, whole, run);
        for (int m = 0; m < run.cols; m++) {
            const cbl_point centre = {run.col + m + DIAMETER / 2.0, run.row + DIAMETER / 2.0};
            cbl_affine_map to_large = warp.affine;
            to_large.origin = cbl_affine_map_point(warp.affine, centre);
            offer(s, scratch->scores + (size_t)m * POSES, to_large);
        }
    }
    return cbl_pair_advance(s->pair, err);
}

static cbl_status search_one_way(searcher *s, cbl_error *err)
{
    CBL_TRY(make_discs(s, err));
    for (int i = 0; min_extent * pow(extent_step, i) <= max_extent; i++) {
        cbl_pool pool = {0};
        const cbl_status status = search_extent(s, min_extent * pow(extent_step, i), &pool, err);
        cbl_pool_free(&pool);
        if (status) return status;
    }
    return CBL_OK;
}

static view view_of(const cbl_pyramid *pyramid, double aspect, int detail_bands)
{
    const cbl_window w = pyramid->data;
    return (view){.pyramid = pyramid,
                  .frame = {{w.col, w.row}, {1, 0}, {0, 1 / aspect}},
                  .size = {w.cols, w.rows * aspect},
                  .detail_bands = detail_bands};
}

cbl_status cbl_search_places(cbl_candidate_places *places, cbl_guide_pair *pair, double aspect,
                             cbl_error *err)
{
    const view cube = view_of(&pair->cube, 1, CBL_CUBE_DETAIL_BANDS);
    const view guide = view_of(&pair->guide, aspect, CBL_GUIDE_DETAIL_BANDS);
    places->count = 0;
    for (int way = 0; way < 2; way++) {
        searcher s = {.pair = pair,
                      .places = places,
                      .kernels = cbl_kernels_select(),
                      .small = way ? &guide : &cube,
                      .large = way ? &cube : &guide,
                      .disc_is_cube = !way};
        const cbl_status status = search_one_way(&s, err);
        cbl_pool_free(&s.pool);
        if (status) return status;
    }
    return CBL_OK;
}
