/* Rasters of class ids, and painted masks, which become such rasters first. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/labels/format.h"
#include "io/labels/painted_image.h"
#include "io/labels/projection.h"
#include "io/labels/regrid.h"
#include "io/paths.h"
#include "io/text/text.h"
#include "labels/paint.h"

/* A colour TIFF that is merely described may be an image. It is called a mask only if it is plainly one. */
enum { LARGEST_DOUBTFUL_BYTES = 64 << 20, MIN_PIXELS_A_PAINT = 32 };

typedef struct {
    cbl_label_reading *reading;
    const char *name;
    /* What --background names: a colour, or CBL_NO_COLOUR; and a class id, or 0. Black and white are both. */
    int background, unlabelled;
    bool is_colour_given; /* and not an id */
    cbl_picture *picture;
    cbl_paint_census census;
    cbl_source *map;
    cbl_classes known;
    bool by_colour; /* the ids of `map` and `known` are only keys */
} raster;

static cbl_status parse_background(raster *r, cbl_error *err)
{
    const char *text = r->reading->options->background;
    r->background = CBL_NO_COLOUR;
    r->is_colour_given = text && !isdigit((unsigned char)*text);
    if (!text || !strcasecmp(text, "none")) return CBL_OK;
    if (!strcasecmp(text, "black") || !strcasecmp(text, "white"))
        text = strcasecmp(text, "black") ? "255" : "0";
    if (*text == '#' && strlen(text) == 7 && strspn(text + 1, "0123456789abcdefABCDEF") == 6)
        r->background = (int)strtol(text + 1, NULL, 16);
    else if (!cbl_parse_whole_numbers(text, &r->unlabelled, 1) || r->unlabelled > CBL_MAX_CLASS_ID)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "--background takes black, white, #RRGGBB, a class id or none, not '%.200s'", text);
    else if (r->unlabelled <= 255)
        r->background = 0x010101 * r->unlabelled;
    return CBL_OK;
}

static size_t pixels_of(const cbl_paint_census *census, int paint)
{
    return paint < 0 ? 0 : census->paints[paint].pixels;
}

/* Whether index 0 of a palette is the unlabelled one. Paint programs put the colours in any order. */
static bool palette_starts_with_background(const raster *r)
{
    const cbl_paint_census *census = &r->census;
    const int first = r->picture->first_colour, background = cbl_paint_background(census);
    if (r->is_colour_given) return first == r->background;
    if (r->picture->zero_is_background) return true;
    return pixels_of(census, cbl_paint_like(census, first)) >=
           (background < 0 ? census->transparent : pixels_of(census, background));
}

/* Grey levels and palette indices are class ids, unless they have soft edges, or 0 is evidently not the
 * background. */
static bool holds_ids(const raster *r)
{
    const cbl_paint_census *census = &r->census;
    if (!r->picture->may_hold_ids || (!r->picture->has_palette && !census->is_grey)) return false;
    if (r->picture->has_alpha && census->transparent) return false;
    if (census->is_photograph) return true;
    if (census->has_blends) return false;
    if (r->picture->has_palette) return palette_starts_with_background(r);
    if (r->reading->options->background) return !r->is_colour_given || r->background == CBL_BLACK;
    const size_t whites = pixels_of(census, cbl_paint_exactly(census, CBL_WHITE));
    return cbl_paint_exactly(census, CBL_BLACK) >= 0 || census->count < 2 ||
           2 * whites <= cbl_window_pixels(cbl_whole_window(&r->picture->source.info));
}

static void tell_of_paints(const raster *r, int background)
{
    const cbl_paint_census *census = &r->census;
    const cbl_label_reading *reading = r->reading;
    if (reading->is_repeat) return;
    if (census->stray)
        cbl_notice(reading->job,
                   "%s: pixels left unlabelled, as their colours are soft edges or speckle: %zu", r->name,
                   census->stray);
    if (reading->options->background) return;
    if (background < 0 && !census->transparent)
        cbl_notice(reading->job,
                   "%s has no black, white or transparent background, so every colour is a class; "
                   "--background names one",
                   r->name);
    else if (background >= 0 && background == cbl_paint_like(census, CBL_WHITE))
        cbl_notice(reading->job, "%s: white is taken for unlabelled; --background changes that", r->name);
}

static cbl_status view_paints(raster *r, cbl_error *err)
{
    const cbl_paint_census *census = &r->census;
    cbl_pool *pool = &r->reading->pool;
    const char *given = r->reading->options->background;
    if (census->is_photograph)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has %zu colours, like a photograph; paint the classes in flat colours on a layer "
                        "of their own, and save only that",
                        r->name, census->shade_count);
    int background = given ? -1 : cbl_paint_background(census);
    if (r->background != CBL_NO_COLOUR) background = cbl_paint_like(census, r->background);
    const int black = cbl_paint_exactly(census, CBL_BLACK);
    if (!given && census->is_grey && !census->has_blends && black < 0 &&
        background == cbl_paint_like(census, CBL_BLACK))
        background = -1; /* a low id */
    tell_of_paints(r, background);
    r->by_colour = !census->is_grey || (black >= 0 && black != background);

    int *ids = CBL_NEW(pool, int, census->count);
    cbl_class *classes = CBL_NEW(pool, cbl_class, census->count);
    for (int p = 0; p < census->count && !pool->failed; p++) {
        const int colour = census->paints[p].colour;
        if (p == background) continue;
        ids[p] = r->by_colour ? p + 1 : colour & 255;
        if (r->by_colour)
            classes[r->known.count++] = (cbl_class){ids[p],
                                                    cbl_pool_printf(pool, "#%06x", colour),
                                                    {colour >> 16, colour >> 8 & 255, colour & 255}};
    }
    r->known.items = classes;
    return pool->failed ? cbl_out_of_memory(err)
                        : cbl_view_paints(&r->map, &r->picture->source, census, ids, err);
}

static cbl_status collect(raster *r, bool *seen, cbl_error *err)
{
    cbl_label_reading *reading = r->reading;
    cbl_label_draft *draft = reading->draft;
    const cbl_source *onto = reading->onto;
    const cbl_cube_info *own = &r->map->info;
    cbl_status misfit = onto ? cbl_labels_check_grid(&(cbl_labels){.name = r->name, .grid = *own},
                                                     &onto->info, onto->name, err)
                             : CBL_OK;
    draft->cause = "all are 0 or no-data, and class ids start at 1";
    if (r->by_colour) draft->cause = "all of it is background; --background names another";
    if (!misfit) {
        CBL_TRY(cbl_labels_of_map(&draft->labels, reading->job, r->map, &r->known, err));
        for (int k = 0; k < draft->labels.classes.count; k++) seen[draft->labels.classes.items[k].id] = true;
        return CBL_OK;
    }
    if (!cbl_has_position(own) || !cbl_has_position(&onto->info)) return misfit;
    CBL_TRY(cbl_regrid_labels(&draft->labels, seen, reading->job, r->map, &onto->info, err));
    draft->cause = cbl_pool_printf(
        &draft->labels.pool,
        "its labels and %s cover different ground; check that they belong together, and their CRSs",
        onto->name);
    if (draft->labels.count && !reading->is_repeat)
        cbl_notice(reading->job, "%s is on another grid than %s, so each pixel takes the label at its centre",
                   r->name, onto->name);
    return CBL_OK;
}

static void drop_id(cbl_labels *labels, int id)
{
    size_t kept = 0;
    for (size_t i = 0; i < labels->count; i++)
        if (labels->items[i].id != id) labels->items[kept++] = labels->items[i];
    labels->count = kept;
}

static cbl_status read_map(raster *r, cbl_error *err)
{
    cbl_label_draft *draft = r->reading->draft;
    bool *seen = CBL_NEW(&r->reading->pool, bool, CBL_MAX_CLASS_ID + 1);
    if (!seen) return cbl_out_of_memory(err);
    CBL_TRY(collect(r, seen, err));
    drop_id(&draft->labels, r->unlabelled);
    for (int id = 1; id <= CBL_MAX_CLASS_ID; id++) {
        if (!seen[id] || id == r->unlabelled) continue;
        cbl_legend_entry entry = {id, cbl_class_of(&r->known, id), cbl_class_index(&r->known, id) >= 0, 0};
        if (r->by_colour) entry.class.id = 0;
        cbl_status status = cbl_draft_add_class(draft, entry, err);
        if (status) return cbl_context(err, status, "%s", r->name);
    }
    return CBL_OK;
}

static bool has_large_areas(const raster *r)
{
    size_t pixels = r->census.transparent;
    for (int p = 0; p < r->census.count; p++) pixels += r->census.paints[p].pixels;
    return pixels >= (size_t)r->census.count * MIN_PIXELS_A_PAINT;
}

static cbl_status read_raster(raster *r, cbl_error *err)
{
    cbl_label_reading *reading = r->reading;
    CBL_TRY(parse_background(r, err));
    const bool is_doubtful = reading->facts && !strncasecmp(cbl_extension(reading->path), ".tif", 4);
    if (!reading->layer && !(is_doubtful && cbl_file_size(reading->path) > LARGEST_DOUBTFUL_BYTES))
        CBL_TRY(cbl_open_picture(&r->picture, reading->job, reading->path, err));
    if (r->picture && is_doubtful && cbl_has_position(&r->picture->source.info)) return CBL_OK;
    if (r->picture) CBL_TRY(cbl_take_paint_census(&r->census, reading->job, &r->picture->source, err));
    const bool is_painted = r->picture && !holds_ids(r);
    if (reading->facts && (!is_painted || r->census.is_photograph)) return CBL_OK;
    if (is_painted && is_doubtful && !has_large_areas(r)) return CBL_OK;
    CBL_TRY(is_painted ? view_paints(r, err) : cbl_open_map(&r->map, &r->known, reading->job, r->name, err));
    if (is_painted || (r->is_colour_given && r->known.count)) r->unlabelled = 0;
    return read_map(r, err);
}

cbl_status cbl_read_raster_labels(cbl_label_reading *reading, cbl_error *err)
{
    raster r = {.reading = reading, .name = reading->draft->labels.name};
    cbl_status status = read_raster(&r, err);
    cbl_source_free(r.map);
    cbl_paint_census_free(&r.census);
    cbl_source_free((cbl_source *)r.picture);
    return status;
}
