#include "labels/paint.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cube/tiling.h"
#include "labels/labels.h"

/* Distances between colours, in the channel that differs most. A picture is noisy after lossy saving. */
enum {
    SAME = 16, /* a pixel this near a paint has it */
    SAME_IF_NOISY = 48,
    CALM = 24,    /* a neighbourhood within this is flat */
    UNMIXED = 40, /* a colour this far from every mix of two paints is a paint itself */
    UNMIXED_IF_NOISY = 110,
    MIN_CONTRAST = 64, /* colours that are all closer than this are ids, and not paint */
    MAX_SHADES = 1 << 18,
    CELL = 8,
    CELLS = 256 / CELL, /* of a coarse histogram */
};

/* A colour, and how many of its pixels are of each kind. */
typedef struct cbl_shade {
    int colour, paint; /* `paint` counts from 1 */
    size_t pixels;
    size_t solid, flat; /* the neighbours are the same, or nearly */
    size_t between;     /* opposite neighbours mix to it */
    size_t peak;        /* it stands out from all the neighbours in one direction */
    size_t crisp;       /* the neighbours have one other colour */
} shade;

static int channel(int colour, int c)
{
    return colour >> 8 * c & 255;
}

static int distance(int a, int b)
{
    int most = 0;
    for (int c = 0; c < 3; c++) most = CBL_MAX(most, abs(channel(a, c) - channel(b, c)));
    return most;
}

/* (a - origin) . (b - origin) */
static int dot(int a, int b, int origin)
{
    int sum = 0;
    for (int c = 0; c < 3; c++)
        sum += (channel(a, c) - channel(origin, c)) * (channel(b, c) - channel(origin, c));
    return sum;
}

static int mix(int a, int b, double share)
{
    int colour = 0;
    for (int c = 0; c < 3; c++)
        colour |= (int)lround(channel(a, c) + share * (channel(b, c) - channel(a, c))) << 8 * c;
    return colour;
}

static int distance_to_mixes(int colour, int a, int b)
{
    double share = a == b ? 0 : (double)dot(colour, b, a) / dot(b, b, a);
    return distance(colour, mix(a, b, fmin(fmax(share, 0), 1)));
}

static bool lies_between(int colour, int a, int b)
{
    return a != CBL_TRANSPARENT && b != CBL_TRANSPARENT && dot(a, b, colour) < 0 &&
           distance_to_mixes(colour, a, b) <= 2 + distance(a, b) / 16;
}

/* Row by row, so that neighbour n is opposite to 8 - n. The picture's edge is repeated. */
static void look_around(int around[9], const cbl_tile *tile, int row, int col)
{
    const cbl_window *w = &tile->window;
    for (int n = 0; n < 9; n++) {
        float value = *cbl_tile_pixel(tile, w->row + cbl_mirror(row + n / 3 - 1 - w->row, w->rows),
                                      w->col + cbl_mirror(col + n % 3 - 1 - w->col, w->cols));
        around[n] = isnan(value) ? CBL_TRANSPARENT : (int)value;
    }
}

/* ---- The census ---- */

/* The colour's place in the hash table; it is empty if the colour is new. */
static shade *slot_of(const cbl_paint_census *census, int colour)
{
    size_t at = (uint32_t)colour * 2654435761U >> 8;
    while (census->shades[at &= census->slots - 1].pixels && census->shades[at].colour != colour) at++;
    return &census->shades[at];
}

static cbl_status make_room(cbl_paint_census *census, const cbl_job *job, cbl_error *err)
{
    const cbl_paint_census old = *census;
    census->slots = CBL_MAX(2 * old.slots, 1024);
    CBL_TRY(cbl_require_memory(job, 2.0 * census->slots * sizeof(shade), "counting the colours", err));
    if (!(census->shades = CBL_NEW(&census->pool, shade, census->slots))) return cbl_out_of_memory(err);
    for (size_t i = 0; i < old.slots; i++)
        if (old.shades[i].pixels) *slot_of(census, old.shades[i].colour) = old.shades[i];
    return CBL_OK;
}

static void judge_pixel(shade *s, const int around[9])
{
    int others[8], count = 0, reach = 0;
    bool between = false, peak = true, crisp = true;
    for (int n = 0; n < 9; n++)
        if (around[n] != s->colour && around[n] != CBL_TRANSPARENT) others[count++] = around[n];
    for (int i = 0; i < count; i++) {
        reach = CBL_MAX(reach, distance(others[i], s->colour));
        crisp = crisp && others[i] == others[0];
        for (int j = 0; peak && j < i; j++) peak = dot(others[i], others[j], s->colour) > 0;
    }
    for (int n = 0; n < 4 && !crisp && !between; n++)
        between = lies_between(s->colour, around[n], around[8 - n]);
    s->pixels++;
    s->solid += !count;
    s->flat += reach <= CALM;
    s->between += between;
    s->peak += count && peak;
    s->crisp += crisp;
}

typedef struct {
    cbl_paint_census *census;
    const cbl_job *job;
} counting;

static cbl_status count_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out;
    const counting *c = context;
    cbl_paint_census *census = c->census;
    for (int row = core.row; row < core.row + core.rows && census->shade_count < MAX_SHADES - 1; row++)
        for (int col = core.col; col < core.col + core.cols && census->shade_count < MAX_SHADES - 1; col++) {
            int around[9];
            look_around(around, in, row, col);
            if (around[4] == CBL_TRANSPARENT) {
                census->transparent++;
                continue;
            }
            if (2 * census->shade_count >= census->slots) CBL_TRY(make_room(census, c->job, err));
            shade *s = slot_of(census, around[4]);
            census->shade_count += !s->pixels;
            s->colour = around[4];
            judge_pixel(s, around);
        }
    return CBL_OK;
}

/* ---- Choosing the paints ---- */

typedef struct {
    cbl_paint_census *census;
    shade **shades; /* the commonest first */
    size_t count;
    size_t *flat_pixels; /* a coarse histogram */
    bool is_noisy;
} jury;

static int compare_shades(const void *first, const void *second)
{
    const shade *a = *(shade *const *)first, *b = *(shade *const *)second;
    return a->pixels != b->pixels ? (a->pixels < b->pixels ? 1 : -1) : a->colour - b->colour;
}

static int nearest_paint(const cbl_paint_census *census, int colour, int within)
{
    int nearest = -1;
    for (int p = 0; p < census->count; p++) {
        int apart = distance(census->paints[p].colour, colour);
        if (apart > within) continue;
        nearest = p;
        within = apart - 1;
    }
    return nearest;
}

static void accept(jury *j, shade *s)
{
    cbl_paint_census *census = j->census;
    if (census->count > CBL_MAX_CLASSES) {
        census->is_photograph = true;
        return;
    }
    census->paints[census->count++].colour = s->colour;
    s->paint = census->count;
}

static bool is_blend(const shade *s)
{
    return 2 * s->between >= s->pixels;
}

static bool fills_area(const shade *s)
{
    return 8 * s->solid >= s->pixels;
}

/* Returns whether the picture is crisp enough for that to hold. */
static bool accept_all_but_strays(jury *j)
{
    size_t refused = 0;
    for (size_t i = 0; i < j->count && !j->census->is_photograph; i++) {
        shade *s = j->shades[i];
        if (!fills_area(s) && (is_blend(s) || nearest_paint(j->census, s->colour, SAME) >= 0))
            refused++;
        else
            accept(j, s);
    }
    if (2 * refused < j->count && !j->is_noisy && !j->census->is_photograph) return true;
    for (size_t i = 0; i < j->count; i++) j->shades[i]->paint = 0;
    j->census->count = 0;
    return false;
}

static size_t *cell_of(const jury *j, int colour, int step)
{
    int cell = 0;
    for (int c = 0; c < 3; c++, step /= 3) cell = cell * (CELLS + 2) + channel(colour, c) / CELL + step % 3;
    return &j->flat_pixels[cell];
}

static size_t flat_pixels_near(const jury *j, int colour)
{
    size_t sum = 0;
    for (int step = 0; step < 27; step++) sum += *cell_of(j, colour, step);
    return sum;
}

/* A noisy area is a cluster of colours, with a valley between it and the next one; a wide soft edge has none.
 */
static bool is_cluster(const jury *j, const shade *s)
{
    int nearest = nearest_paint(j->census, s->colour, 255);
    if (nearest < 0) return true;
    int other = j->census->paints[nearest].colour;
    return distance(s->colour, other) > SAME_IF_NOISY &&
           flat_pixels_near(j, s->colour) > 3 + 4 * flat_pixels_near(j, mix(s->colour, other, 0.5));
}

static void accept_areas(jury *j)
{
    for (size_t i = 0; i < j->count; i++) {
        shade *s = j->shades[i];
        *cell_of(j, s->colour, 13) += s->flat;
        if (fills_area(s) && nearest_paint(j->census, s->colour, j->is_noisy ? CALM : SAME / 2) < 0)
            accept(j, s);
    }
    for (size_t i = 0; i < j->count; i++) {
        shade *s = j->shades[i];
        bool has_sharp_edge = 2 * s->crisp > s->pixels || (s->solid && s->crisp >= s->solid + 4);
        bool stands_alone = j->is_noisy ? 2 * s->flat >= s->pixels && is_cluster(j, s)
                                        : has_sharp_edge && nearest_paint(j->census, s->colour, UNMIXED) < 0;
        if (!s->paint && stands_alone) accept(j, s);
    }
}

/* Thin strokes and dots with soft edges: of the peaks, the one that mixing explains least, again and again.
 */
static void accept_peaks(jury *j, int *unexplained)
{
    enum { MAX_PAINTS = 64 }; /* bounds the time that a photograph takes */
    const cbl_paint *paints = j->census->paints;
    for (size_t i = 0; i < j->count; i++) unexplained[i] = j->shades[i]->peak ? 256 : 0;
    for (int done = 0; j->census->count <= MAX_PAINTS;) {
        size_t worst = 0;
        for (size_t i = 0; i < j->count; i++) {
            for (int p = done; p < j->census->count; p++)
                for (int q = 0; q <= p && unexplained[i] > UNMIXED; q++) {
                    int apart = distance_to_mixes(j->shades[i]->colour, paints[p].colour, paints[q].colour);
                    unexplained[i] = CBL_MIN(unexplained[i], apart);
                }
            if (unexplained[i] > unexplained[worst]) worst = i;
        }
        if (unexplained[worst] <= (j->is_noisy ? UNMIXED_IF_NOISY : UNMIXED)) return;
        done = j->census->count;
        accept(j, j->shades[worst]);
    }
}

static void assign_shades(jury *j)
{
    cbl_paint_census *census = j->census;
    size_t painted = census->transparent;
    for (size_t i = 0; i < j->count; i++) {
        shade *s = j->shades[i];
        if (!s->paint) s->paint = 1 + nearest_paint(census, s->colour, j->is_noisy ? SAME_IF_NOISY : SAME);
        *(s->paint ? &census->paints[s->paint - 1].pixels : &census->stray) += s->pixels;
        if (s->paint && distance(s->colour, census->paints[s->paint - 1].colour) <= SAME / 2)
            painted += s->pixels;
    }
    size_t all = census->transparent + census->stray;
    for (int p = 0; p < census->count; p++) all += census->paints[p].pixels;
    census->is_photograph |= 5 * painted < 2 * all;
}

static cbl_status choose_paints(cbl_paint_census *census, cbl_pool *scratch, cbl_error *err)
{
    jury j = {.census = census,
              .shades = CBL_NEW(scratch, shade *, census->shade_count),
              .flat_pixels = CBL_NEW(scratch, size_t, CELLS + 2, CELLS + 2, CELLS + 2)};
    int *unexplained = CBL_NEW(scratch, int, census->shade_count);
    census->paints = CBL_NEW(&census->pool, cbl_paint, CBL_MAX_CLASSES + 1);
    if (scratch->failed || !census->paints) return cbl_out_of_memory(err);

    size_t ripples = 0, blends = 0;
    int contrast = 0;
    census->is_grey = true;
    for (shade *s = census->shades; s && s < census->shades + census->slots; s++) {
        if (!s->pixels) continue;
        j.shades[j.count++] = s;
        census->is_grey = census->is_grey && s->colour == 0x010101 * channel(s->colour, 0);
        contrast = CBL_MAX(contrast, distance(s->colour, j.shades[0]->colour));
        const bool is_ripple =
            !fills_area(s) && s->peak + s->flat > s->pixels; /* some peak is a slight one */
        ripples += is_ripple;
        /* Low grey levels may be ids, which lie side by side in any order. */
        blends += distance(s->colour, CBL_BLACK) > (is_blend(s) ? SAME : is_ripple ? 127 : 255);
    }
    qsort((void *)j.shades, j.count, sizeof(shade *), compare_shades);
    j.is_noisy = ripples >= 6;
    census->has_blends = 3 * blends >= j.count && contrast >= MIN_CONTRAST;
    census->is_photograph = j.count >= MAX_SHADES - 1;
    if (census->is_photograph || !j.count) return CBL_OK;
    if (contrast < MIN_CONTRAST || (census->is_grey && !census->has_blends)) {
        for (size_t i = 0; i < j.count; i++) accept(&j, j.shades[i]);
    } else if (!accept_all_but_strays(&j)) {
        census->is_photograph = false;
        accept_areas(&j);
        accept_peaks(&j, unexplained);
    }
    assign_shades(&j);
    return CBL_OK;
}

cbl_status cbl_take_paint_census(cbl_paint_census *census, const cbl_job *job, cbl_source *picture,
                                 cbl_error *err)
{
    counting c = {census, job};
    cbl_tiling tiling = {.task = "counting colours", .margin = 1, .process = count_tile, .context = &c};
    CBL_TRY(cbl_run_tiles(job, picture, NULL, &tiling, err));
    cbl_pool scratch = {0};
    cbl_status status = choose_paints(census, &scratch, err);
    cbl_pool_free(&scratch);
    return status;
}

int cbl_paint_like(const cbl_paint_census *census, int colour)
{
    return nearest_paint(census, colour, CALM);
}

int cbl_paint_exactly(const cbl_paint_census *census, int colour)
{
    return nearest_paint(census, colour, 0);
}

int cbl_paint_background(const cbl_paint_census *census)
{
    const int black = cbl_paint_like(census, CBL_BLACK), white = cbl_paint_like(census, CBL_WHITE);
    const size_t blacks = black < 0 ? 0 : census->paints[black].pixels,
                 whites = white < 0 ? 0 : census->paints[white].pixels;
    size_t all = 0;
    for (int p = 0; p < census->count; p++) all += census->paints[p].pixels;
    if (census->transparent > CBL_MAX(blacks, whites)) return -1;
    if (black < 0) return white;
    return census->count > 2 && 2 * whites > all ? white
                                                 : black; /* white on black is the custom for one class */
}

/* ---- The map ---- */

typedef struct {
    cbl_source source;
    cbl_source *picture;
    const cbl_paint_census *census;
    const int *ids;
} paint_view;

static int paint_of(const cbl_paint_census *census, int colour)
{
    return colour == CBL_TRANSPARENT ? 0 : slot_of(census, colour)->paint;
}

/* A soft edge may pass through another paint's colour on its way, as from red to black through dark red. */
static int id_at(const paint_view *view, const int around[9])
{
    const cbl_paint_census *census = view->census;
    const int paint = paint_of(census, around[4]);
    for (int n = 0; paint && census->has_blends && n < 4; n++)
        if (around[n] != around[4] && lies_between(around[4], around[n], around[8 - n]) &&
            paint_of(census, around[n]) != paint && paint_of(census, around[8 - n]) != paint)
            return 0;
    return paint ? view->ids[paint - 1] : 0;
}

static cbl_status read_paints(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const paint_view *view = (paint_view *)source;
    const cbl_window w = tile->window;
    cbl_pool pool = {0};
    cbl_tile colours;
    cbl_status status =
        cbl_tile_alloc(&colours, &pool, cbl_window_grow(w, 1, cbl_whole_window(&source->info)), 1, err);
    if (!status) status = cbl_source_read(view->picture, &colours, err);
    for (int row = w.row; !status && row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            int around[9];
            look_around(around, &colours, row, col);
            *cbl_tile_pixel(tile, row, col) = (float)id_at(view, around);
        }
    cbl_pool_free(&pool);
    return status;
}

cbl_status cbl_view_paints(cbl_source **map, cbl_source *picture, const cbl_paint_census *census,
                           const int *ids, cbl_error *err)
{
    paint_view *view = cbl_source_new(sizeof *view, picture->name);
    if (!view) return cbl_out_of_memory(err);
    view->source.info = picture->info;
    view->source.read = read_paints;
    view->picture = picture;
    view->census = census;
    view->ids = ids;
    *map = &view->source;
    return CBL_OK;
}

void cbl_paint_census_free(cbl_paint_census *census)
{
    cbl_pool_free(&census->pool);
    *census = (cbl_paint_census){0};
}
