/* Points of the plane, and affine maps between them. On a grid, x counts columns and y rows, and 0, 0 is the
 * outer corner of the first pixel. */
#pragma once

#include <math.h>

typedef struct {
    double x, y;
} cbl_point;

/* The point p goes to origin + p.x across + p.y down. */
typedef struct {
    cbl_point origin, across, down;
} cbl_affine_map;

static inline double cbl_point_distance(cbl_point a, cbl_point b)
{
    return hypot(a.x - b.x, a.y - b.y);
}

static inline cbl_affine_map cbl_affine_scaling(double across, double down)
{
    return (cbl_affine_map){.across.x = across, .down.y = down};
}

/* Where the map takes a difference of points. */
static inline cbl_point cbl_affine_vector(cbl_affine_map a, cbl_point v)
{
    return (cbl_point){v.x * a.across.x + v.y * a.down.x, v.x * a.across.y + v.y * a.down.y};
}

static inline cbl_point cbl_affine_map_point(cbl_affine_map a, cbl_point p)
{
    const cbl_point v = cbl_affine_vector(a, p);
    return (cbl_point){a.origin.x + v.x, a.origin.y + v.y};
}

/* The map with the same linear part that takes `from` to `to`. */
static inline cbl_affine_map cbl_affine_through(cbl_affine_map a, cbl_point from, cbl_point to)
{
    const cbl_point v = cbl_affine_vector(a, from);
    a.origin = (cbl_point){to.x - v.x, to.y - v.y};
    return a;
}

/* The map that applies `first` and then `second`. */
static inline cbl_affine_map cbl_affine_then(cbl_affine_map first, cbl_affine_map second)
{
    return (cbl_affine_map){cbl_affine_map_point(second, first.origin),
                            cbl_affine_vector(second, first.across), cbl_affine_vector(second, first.down)};
}

/* It is negative for a map that mirrors. */
static inline double cbl_affine_determinant(cbl_affine_map a)
{
    return a.across.x * a.down.y - a.across.y * a.down.x;
}

/* How many times longer the map makes things, as the geometric mean of both axes. */
static inline double cbl_affine_zoom(cbl_affine_map a)
{
    return sqrt(fabs(cbl_affine_determinant(a)));
}

/* The width and the height, along the axes of the result, that the map gives to a circle of diameter 1. */
static inline cbl_point cbl_affine_footprint(cbl_affine_map a)
{
    return (cbl_point){hypot(a.across.x, a.down.x), hypot(a.across.y, a.down.y)};
}

static inline cbl_affine_map cbl_affine_inverse(cbl_affine_map a)
{
    const double d = cbl_affine_determinant(a);
    const cbl_affine_map linear = {.across = {a.down.y / d, -a.across.y / d},
                                   .down = {-a.down.x / d, a.across.x / d}};
    return cbl_affine_through(linear, a.origin, (cbl_point){0, 0});
}
