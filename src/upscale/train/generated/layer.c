#include "upscale/train/generated/layer.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

enum { BANDS = CBL_GENERATED_BANDS, MAX_MATERIALS = 30, MAX_THINGS = 20000 };

/* The ranges here are broad guesses at what scenes hold, from a laboratory's table to a city seen from above.
 * Lengths count the canvas's pixels, of which two make one of the scene's. */
typedef struct {
    cbl_canvas *canvas;
    cbl_random *random;
    const cbl_tile *fields;
    int material_count;
    float materials[MAX_MATERIALS][BANDS];
    double min_radius, size_exponent;
    double direction, aligned_share; /* of the shapes that follow it */
    double angular_share, shaded_share, shadow_share, sparkle_share, line_share, grid_share, text_share;
    double grain, mottling; /* the typical strength of a change in brightness, and in material */
    double sun[2];          /* the offset of a shadow */
} layer;

/* The logarithm of a spectrum is a sum of cosines with falling weights. */
static void draw_materials(layer *l)
{
    const double contrast = cbl_random_log_uniform(l->random, 0.3, 1.7),
                 colour = cbl_random_log_uniform(l->random, 0.12, 1.3),
                 fall = 0.4 + 0.35 * cbl_random_uniform(l->random);
    l->material_count = (int)cbl_random_log_uniform(l->random, 3, MAX_MATERIALS);
    for (int m = 0; m < l->material_count; m++) {
        double logs[BANDS] = {0};
        for (int k = 0; k < BANDS; k++) {
            const double weight = (k ? colour * pow(fall, k - 1) : contrast) * cbl_random_normal(l->random);
            for (int b = 0; b < BANDS; b++) logs[b] += weight * cos(M_PI * k * (b + 0.5) / BANDS);
        }
        for (int b = 0; b < BANDS; b++)
            l->materials[m][b] = (float)(1 / (1 + 4 * exp(-logs[b]))); /* a reflectance */
    }
}

/* Some textures are drawn out along the shape, like fibres or furrows. */
static cbl_texture draw_texture(const layer *l, double angle)
{
    cbl_random *random = l->random;
    const double across = cbl_random_log_uniform(random, 0.2, 0.9),
                 along = cbl_random_chance(random, 0.25) ? across / cbl_random_log_uniform(random, 2, 20)
                                                         : across;
    const cbl_tile *field = &l->fields[cbl_random_below(random, CBL_TEXTURE_FIELDS)];
    const double c = cos(angle), s = sin(angle), side = field->window.cols;
    return (cbl_texture){
        field,
        {{(float)(along * c), (float)(along * s), (float)cbl_random_within(random, side)},
         {(float)(-across * s), (float)(across * c), (float)cbl_random_within(random, side)}}};
}

static void draw_spectra(const layer *l, cbl_surface *s)
{
    cbl_random *random = l->random;
    const float *own = l->materials[cbl_random_below(random, l->material_count)],
                *other = l->materials[cbl_random_below(random, l->material_count)];
    const double gain = exp(0.15 * cbl_random_normal(random)),
                 share = fmin(1, l->mottling * exp(cbl_random_normal(random)));
    for (int b = 0; b < BANDS; b++) {
        s->spectra[0][b] = (float)(gain * own[b]);
        s->spectra[1][b] = (float)(gain * (own[b] + share * (other[b] - own[b])));
    }
}

static cbl_surface draw_surface(const layer *l, const cbl_outline *o)
{
    cbl_random *random = l->random;
    cbl_surface s = {.mixture = draw_texture(l, o->angle)};
    s.grain = draw_texture(l, o->angle);
    s.mixture_gain = (float)cbl_random_log_uniform(random, 0.5, 8);
    s.grain_strength = (float)fmin(0.7, l->grain * exp(0.7 * cbl_random_normal(random)));
    draw_spectra(l, &s);
    if (cbl_random_chance(random, l->shaded_share)) {
        s.dome = (float)(0.8 * cbl_random_uniform(random));
        s.slope[0] = (float)(0.4 * cbl_random_normal(random) / o->length);
        s.slope[1] = (float)(0.4 * cbl_random_normal(random) / o->width);
    }
    if (cbl_random_chance(random, l->sparkle_share)) {
        s.sparkle = (float)cbl_random_log_uniform(random, 0.2, 4);
        s.sparkle_threshold = (float)(1.1 + 0.9 * cbl_random_uniform(random));
    }
    if (cbl_random_chance(random, 0.1)) {
        const double frequency = 2 * M_PI / cbl_random_log_uniform(random, 7, 48),
                     angle = cbl_random_chance(random, 0.6) ? M_PI / 2 : cbl_random_within(random, M_PI);
        s.stripe_strength = (float)cbl_random_log_uniform(random, 0.04, 0.8);
        s.stripe_hardness = (float)cbl_random_log_uniform(random, 0.5, 2 / frequency);
        s.stripe_frequency[0] = (float)(frequency * cos(angle));
        s.stripe_frequency[1] = (float)(frequency * sin(angle));
    }
    return s;
}

static void draw_form(const layer *l, cbl_outline *o)
{
    cbl_random *random = l->random;
    if (cbl_random_chance(random, l->angular_share))
        o->kind = cbl_random_chance(random, 0.7) ? CBL_SHAPE_BOX : CBL_SHAPE_POLYGON;
    else
        o->kind = cbl_random_chance(random, 0.5) ? CBL_SHAPE_ELLIPSE : CBL_SHAPE_BLOB;
    if (cbl_random_chance(random, 0.15)) o->rounding = o->width * cbl_random_uniform(random);
    const double waviness = 0.25 * cbl_random_uniform(random);
    for (int k = 0; k < CBL_SHAPE_TERMS; k++) {
        const double angle = cbl_random_within(random, M_PI),
                     size = o->kind == CBL_SHAPE_BLOB ? waviness / (k + 1) : k < 3;
        o->terms[k][0] = (float)(size * cos(angle));
        o->terms[k][1] = (float)(size * sin(angle));
    }
}

/* The radii have a density of about r^-3, which looks the same at every scale. */
static cbl_outline draw_outline(const layer *l)
{
    cbl_random *random = l->random;
    const double side = l->canvas->spectra.window.cols;
    const double radius = fmin(side / 4,
                               l->min_radius * pow(1 - cbl_random_uniform(random), -1 / l->size_exponent)),
                 stretch = exp(0.45 * fabs(cbl_random_normal(random)));
    cbl_outline o = {.length = radius * stretch, .width = radius / stretch};
    o.row = side * (0.5 + cbl_random_within(random, 0.55));
    o.col = side * (0.5 + cbl_random_within(random, 0.55));
    o.angle = cbl_random_chance(random, l->aligned_share)
                  ? l->direction + M_PI / 2 * (double)cbl_random_below(random, 2)
                  : cbl_random_within(random, M_PI);
    draw_form(l, &o);
    return o;
}

/* Moves a shape along its own two axes. */
static cbl_outline moved(cbl_outline o, double along, double aside)
{
    o.row += along * cos(o.angle) - aside * sin(o.angle);
    o.col += along * sin(o.angle) + aside * cos(o.angle);
    return o;
}

/* The outline of a line of `thickness` between two points on the axes of `frame`. */
static cbl_outline segment(const cbl_outline *frame, const double from[2], const double to[2],
                           double thickness)
{
    const cbl_outline middle = moved(*frame, (from[0] + to[0]) / 2, (from[1] + to[1]) / 2);
    return (cbl_outline){.kind = CBL_SHAPE_BOX,
                         .row = middle.row,
                         .col = middle.col,
                         .angle = frame->angle + atan2(to[1] - from[1], to[0] - from[0]),
                         .length = (hypot(to[0] - from[0], to[1] - from[1]) + thickness) / 2,
                         .width = thickness / 2,
                         .rounding = thickness / 2};
}

static cbl_surface flat_surface(const layer *l, const cbl_outline *o)
{
    cbl_surface s = draw_surface(l, o);
    s.dome = s.slope[0] = s.slope[1] = s.stripe_strength = 0;
    return s;
}

/* A shape, perhaps with a shadow, an outline and a glint. */
static double paint_object(const layer *l, cbl_outline o)
{
    cbl_random *random = l->random;
    cbl_surface s = draw_surface(l, &o);
    if (cbl_random_chance(random, l->shadow_share)) {
        cbl_outline shadow = o;
        const double height = fmin(1, o.width / 8) * cbl_random_log_uniform(random, 0.4, 1.5);
        shadow.row += height * l->sun[0];
        shadow.col += height * l->sun[1];
        cbl_paint_shape(l->canvas, &shadow, NULL);
    }
    const double area = cbl_paint_shape(l->canvas, &o, &s);
    if (o.width > 8 && cbl_random_chance(random, 0.1)) {
        cbl_outline rim = o;
        rim.stroke = cbl_random_log_uniform(random, 1, o.width / 2);
        const cbl_surface other = flat_surface(l, &o);
        cbl_paint_shape(l->canvas, &rim, &other);
    }
    if (s.dome > 0 && cbl_random_chance(random, 0.3)) {
        const double size = cbl_random_log_uniform(random, 0.05, 0.25),
                     gain = cbl_random_log_uniform(random, 0.2, 3);
        o = moved(o, cbl_random_within(random, o.length / 2), 0);
        o.kind = CBL_SHAPE_ELLIPSE;
        o.length = fmax(1, size * o.length);
        o.width = fmax(1, size * o.width);
        for (int b = 0; b < BANDS; b++) s.spectra[1][b] = s.spectra[0][b] += (float)gain;
        s.dome = (float)cbl_random_uniform(random);
        cbl_paint_shape(l->canvas, &o, &s);
    }
    return area;
}

/* A road, a thread or a crack: straight, or with a curvature that wanders. */
static double paint_line(const layer *l, const cbl_outline *o)
{
    enum { STEP = 10 };
    cbl_random *random = l->random;
    const cbl_surface s = flat_surface(l, o);
    const double thickness = cbl_random_log_uniform(random, 1, 14),
                 length = cbl_random_log_uniform(random, 30, 500);
    const double bend =
        cbl_random_chance(random, l->angular_share) ? 0 : cbl_random_log_uniform(random, 0.01, 0.2);
    double from[2] = {0}, heading = 0, curvature = bend * cbl_random_normal(random), area = 0;
    for (int i = 0; i < length / STEP; i++) {
        const double to[2] = {from[0] + STEP * cos(heading), from[1] + STEP * sin(heading)};
        const cbl_outline piece = segment(o, from, to, thickness);
        area += cbl_paint_shape(l->canvas, &piece, &s);
        memcpy(from, to, sizeof from);
        curvature = 0.9 * curvature + 0.4 * bend * cbl_random_normal(random);
        heading += curvature;
    }
    return area;
}

/* Rows and columns of one shape on a panel, like plots, windows, an orchard or a colour chart. */
static double paint_grid(const layer *l, cbl_outline cell)
{
    cbl_random *random = l->random;
    cell.length = cbl_random_log_uniform(random, 3, 36);
    cell.width =
        cbl_random_chance(random, 0.5) ? cell.length : cell.length / cbl_random_log_uniform(random, 1, 4);
    cell.rounding = 0;
    const double gap = cell.width * cbl_random_log_uniform(random, 0.15, 2.5),
                 step[2] = {2 * cell.length + gap, 2 * cell.width + gap};
    const int rows = 1 + (int)cbl_random_below(random, 6), cols = 2 + (int)cbl_random_below(random, 7);
    const bool is_varied = cbl_random_chance(random, 0.5);
    cbl_outline panel = cell;
    panel.kind = CBL_SHAPE_BOX;
    panel.length = (rows * step[0] + gap) / 2;
    panel.width = (cols * step[1] + gap) / 2;
    cbl_surface s = flat_surface(l, &panel);
    double area = cbl_random_chance(random, 0.7) ? cbl_paint_shape(l->canvas, &panel, &s) : 0;
    s = draw_surface(l, &cell);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            const cbl_outline o =
                moved(cell, (i - (rows - 1) / 2.0) * step[0], (j - (cols - 1) / 2.0) * step[1]);
            if (is_varied) draw_spectra(l, &s);
            area += cbl_paint_shape(l->canvas, &o, &s);
        }
    return area;
}

/* A made-up letter: a few strokes between the points of a lattice of 3 x 2, and perhaps a loop. */
static double paint_letter(const layer *l, const cbl_outline *frame, const cbl_surface *s, double size,
                           double thickness)
{
    cbl_random *random = l->random;
    double area = 0;
    const bool has_loop = cbl_random_chance(random, 0.45);
    if (has_loop) {
        cbl_outline loop = moved(*frame, 0.6 * size, 0.3 * size);
        loop.kind = CBL_SHAPE_ELLIPSE;
        loop.length = 0.4 * size;
        loop.width = 0.3 * size;
        loop.stroke = thickness;
        area += cbl_paint_shape(l->canvas, &loop, s);
    }
    for (size_t strokes = cbl_random_below(random, 2) + (has_loop ? 0 : 2); strokes > 0; strokes--) {
        double ends[2][2] = {{0, 0}, {size, 0.6 * size}};
        const int axis = cbl_random_chance(random, 0.6); /* the coordinate that its ends share */
        if (cbl_random_chance(random, 0.8))
            ends[0][axis] = ends[1][axis] *= (double)cbl_random_below(random, 3) / 2;
        else if (axis)
            ends[0][0] = size, ends[1][0] = 0;
        const cbl_outline stroke = segment(frame, ends[0], ends[1], thickness);
        area += cbl_paint_shape(l->canvas, &stroke, s);
    }
    return area;
}

static double paint_text(const layer *l, const cbl_outline *o)
{
    cbl_random *random = l->random;
    const cbl_surface s = flat_surface(l, o);
    const double size = cbl_random_log_uniform(random, 9, 60),
                 thickness = size * cbl_random_log_uniform(random, 0.08, 0.25);
    const int lines = 1 + (int)cbl_random_below(random, 4), letters = 3 + (int)cbl_random_below(random, 9);
    double area = 0;
    for (int i = 0; i < lines; i++)
        for (int j = 0; j < letters; j++) {
            const cbl_outline frame = moved(*o, i * 1.7 * size, j * (0.75 * size + thickness));
            area += paint_letter(l, &frame, &s, size, thickness);
        }
    return area;
}

static double paint_thing(const layer *l)
{
    const cbl_outline o = draw_outline(l);
    if (cbl_random_chance(l->random, l->line_share)) return paint_line(l, &o);
    if (cbl_random_chance(l->random, l->grid_share)) return paint_grid(l, o);
    if (cbl_random_chance(l->random, l->text_share)) return paint_text(l, &o);
    return paint_object(l, o);
}

static void draw_style(layer *l)
{
    cbl_random *random = l->random;
    l->min_radius = cbl_random_log_uniform(random, 2.5, 32);
    l->size_exponent = 1.3 + 0.9 * cbl_random_uniform(random);
    /* Cameras are often held level, and maps have north up. */
    l->direction = cbl_random_within(random, cbl_random_chance(random, 0.45) ? 0.04 : M_PI);
    l->angular_share = cbl_random_uniform(random);
    l->aligned_share = sqrt(l->angular_share * cbl_random_uniform(random));
    l->shaded_share = 1 - l->angular_share * sqrt(cbl_random_uniform(random));
    l->sparkle_share = fmax(0, cbl_random_within(random, 0.5));
    l->shadow_share = fmax(0, cbl_random_within(random, 1));
    /* The smaller the shapes, the more of them there are for each of the larger things. */
    const double rarity = pow(l->min_radius / 40, 1.3);
    l->line_share = sqrt(rarity) * cbl_random_log_uniform(random, 0.03, 0.6);
    l->grid_share = rarity * cbl_random_log_uniform(random, 0.05, 0.6);
    l->text_share = rarity * cbl_random_log_uniform(random, 0.02, 0.4);
    l->grain = cbl_random_log_uniform(random, 0.015, 0.35);
    l->mottling = l->grain * cbl_random_log_uniform(random, 0.3, 3);
    for (int axis = 0; axis < 2; axis++) l->sun[axis] = cbl_random_within(random, 8);
}

void cbl_paint_layer(cbl_canvas *canvas, cbl_random *random, const cbl_tile fields[CBL_TEXTURE_FIELDS],
                     double coverage, bool opaque)
{
    layer l = {.canvas = canvas, .random = random, .fields = fields};
    draw_style(&l);
    draw_materials(&l);
    const double side = canvas->spectra.window.cols;
    if (opaque) {
        const cbl_outline all = {
            .kind = CBL_SHAPE_BOX, .row = side / 2, .col = side / 2, .length = side, .width = side};
        const cbl_surface s = flat_surface(&l, &all);
        cbl_paint_shape(canvas, &all, &s);
    }
    double area = 0;
    for (int i = 0; i < MAX_THINGS && area < coverage * side * side; i++) area += paint_thing(&l);
}
