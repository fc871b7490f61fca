/* Paints one shape of a generated scene. Lengths count the canvas's pixels. */
#pragma once

#include "base/random.h"
#include "upscale/train/generated.h"

/* The spectra are already multiplied by the opacity. */
typedef struct {
    cbl_tile spectra, opacity;
} cbl_canvas;

typedef enum { CBL_SHAPE_BOX, CBL_SHAPE_ELLIPSE, CBL_SHAPE_POLYGON, CBL_SHAPE_BLOB } cbl_shape_kind;

enum { CBL_SHAPE_TERMS = 6 };

typedef struct {
    cbl_shape_kind kind;
    double row, col, angle;
    double length, width; /* half of each */
    double rounding;      /* the radius of a box's corners */
    double stroke;        /* if not 0, only a line of this width along the outline is painted */
    /* A polygon's sides as their outward normals, or the sine and cosine terms of a blob's radius. */
    float terms[CBL_SHAPE_TERMS][2];
} cbl_outline;

/* A random field with a deviation of about 1, laid over the canvas by a linear map and an offset. */
typedef struct {
    const cbl_tile *field;
    float map[2][3];
} cbl_texture;

typedef struct {
    float spectra[2][CBL_GENERATED_BANDS]; /* mixed by `mixture` */
    cbl_texture mixture, grain;
    float mixture_gain;   /* a high one gives patches with sharp rims */
    float grain_strength; /* this and the rest change the brightness */
    float slope[2];       /* along the shape's two axes */
    float dome;           /* darkens the rim, as on a rounded object */
    float stripe_strength, stripe_hardness, stripe_frequency[2];
    float sparkle,
        sparkle_threshold; /* white glints, wherever the texture of `mixture` is above the threshold */
} cbl_surface;

/* Paints the shape over what is there, and returns the area that it covered. With a NULL surface, it halves
 * the brightness there instead, as a shadow does. */
double cbl_paint_shape(cbl_canvas *canvas, const cbl_outline *outline, const cbl_surface *surface);
