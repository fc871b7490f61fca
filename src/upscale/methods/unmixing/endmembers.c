#include "upscale/methods/unmixing/endmembers.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "upscale/methods/unmixing/algebra.h"

static const double rounding = 1e-9;
static const double dark_share = 0.01; /* of the mean squared norm; AVMAX leaves darker pixels out */

/* Pixels as points in as many dimensions as there are corners to find. */
typedef struct {
    int size;
    size_t count, *corners;
    double *points, *basis, *direction;
    cbl_axes axes;
    bool centred;
} cloud;

static double dot(const double *a, const double *b, int size)
{
    double sum = 0;
    for (int i = 0; i < size; i++) sum += a[i] * b[i];
    return sum;
}

/* Makes `vector` a unit vector orthogonal to the first `rank` rows of the basis. Returns its length before it
 * was normalised. */
static double orthogonalise(double *vector, const double *basis, int rank, int size)
{
    for (int k = 0; k < rank; k++) {
        double along = dot(vector, basis + k * size, size);
        for (int i = 0; i < size; i++) vector[i] -= along * basis[k * size + i];
    }
    double length = sqrt(dot(vector, vector, size));
    for (int i = 0; i < size; i++) vector[i] = length > rounding ? vector[i] / length : 0;
    return length;
}

/* Projects the pixels on the leading axes. Centred points use one axis fewer, and their last coordinate is a
 * constant: the largest norm. */
static void project(cloud *c, const cbl_tile *x)
{
    const int axes = c->size - c->centred;
    double largest = rounding;
    for (size_t p = 0; p < c->count; p++) {
        double *point = c->points + p * c->size;
        for (int k = 0; k < axes; k++) {
            point[k] = 0;
            for (int b = 0; b < x->bands; b++)
                point[k] += c->axes.axes[k * x->bands + b] *
                            (x->values[p * x->bands + b] - (c->centred ? c->axes.mean[b] : 0));
        }
        largest = fmax(largest, dot(point, point, axes));
    }
    if (!c->centred) return;
    for (size_t p = 0; p < c->count; p++) c->points[p * c->size + axes] = sqrt(largest);
}

static cbl_status start(cloud *c, cbl_pool *pool, size_t count, int size, cbl_error *err)
{
    *c = (cloud){.size = size,
                 .count = count,
                 .corners = CBL_NEW(pool, size_t, size),
                 .points = CBL_NEW(pool, double, count, size),
                 .basis = CBL_NEW(pool, double, size, size),
                 .direction = CBL_NEW(pool, double, size)};
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

/* The point furthest along a random direction that is orthogonal to `rank` rows of the basis. */
static size_t furthest(const cloud *c, int rank, cbl_random *random)
{
    size_t best = 0;
    double max_distance = -1;
    for (int i = 0; i < c->size; i++) c->direction[i] = cbl_random_uniform(random);
    orthogonalise(c->direction, c->basis, rank, c->size);
    for (size_t p = 0; p < c->count; p++) {
        double distance = fabs(dot(c->direction, c->points + p * c->size, c->size));
        if (distance > max_distance) max_distance = distance, best = p;
    }
    return best;
}

static double add_to_basis(const cloud *c, int rank, size_t point)
{
    memcpy(c->basis + rank * c->size, c->points + point * c->size, c->size * sizeof(double));
    return orthogonalise(c->basis + rank * c->size, c->basis, rank, c->size);
}

/* Returns the logarithm of the volume that the corners span. */
static double pick_vertices(const cloud *c, cbl_random *random)
{
    double volume = 0;
    for (int i = 0; i < c->size; i++) c->basis[i] = i == c->size - 1;
    for (int k = 0; k < c->size; k++) {
        c->corners[k] = furthest(c, CBL_MAX(k, 1), random);
        volume += log(add_to_basis(c, k, c->corners[k]) + rounding);
    }
    return volume;
}

/* VCA's test: whether the signal-to-noise ratio is below 15 + 10 log10(count) dB. */
static bool is_noisy(const cbl_axes *moments, int count, int bands)
{
    double kept = 0, rest = 0;
    for (int k = 0; k < bands; k++) *(k < count ? &kept : &rest) += moments->variances[k];
    return count < bands && kept * (1 - (double)count / bands) < rest * count * pow(10, 1.5);
}

/* Scales each point to the plane through the mean point, which removes shading. */
static void remove_brightness(const cloud *c, int bands)
{
    for (int k = 0; k < c->size; k++) c->direction[k] = dot(c->axes.axes + k * bands, c->axes.mean, bands);
    const double min_brightness = 1e-3 * dot(c->direction, c->direction, c->size);
    for (size_t p = 0; p < c->count; p++) {
        double *point = c->points + p * c->size, brightness = dot(point, c->direction, c->size);
        for (int k = 0; k < c->size; k++) point[k] = brightness > min_brightness ? point[k] / brightness : 0;
    }
}

/* A pixel without what lies outside the cloud's subspace. */
static void denoise(double *to, const cloud *c, const float *pixel, int bands)
{
    for (int b = 0; b < bands; b++) to[b] = c->centred ? c->axes.mean[b] : 0;
    for (int k = 0; k < c->size - c->centred; k++) {
        const double *axis = c->axes.axes + k * bands;
        double along = 0;
        for (int b = 0; b < bands; b++) along += axis[b] * (pixel[b] - (c->centred ? c->axes.mean[b] : 0));
        for (int b = 0; b < bands; b++) to[b] += along * axis[b];
    }
}

cbl_status cbl_vca(double *endmembers, cbl_fusion *f, int count, bool noisy, int tries, cbl_error *err)
{
    const cbl_tile *x = &f->x;
    cloud c;
    CBL_TRY(start(&c, &f->pool, cbl_window_pixels(x->window), count, err));
    if (!noisy) CBL_TRY(cbl_find_axes(&c.axes, &f->pool, f->job, x, false, err));
    c.centred = noisy || is_noisy(&c.axes, count, x->bands);
    if (c.centred) CBL_TRY(cbl_find_axes(&c.axes, &f->pool, f->job, x, true, err));
    project(&c, x);
    if (!c.centred) remove_brightness(&c, x->bands);
    double largest = -INFINITY;
    for (int attempt = 0; attempt < tries; attempt++) {
        double volume = pick_vertices(&c, &f->random);
        if (!(volume > largest)) continue;
        largest = volume;
        for (int k = 0; k < count; k++)
            denoise(endmembers + k * x->bands, &c, x->values + c.corners[k] * x->bands, x->bands);
    }
    return CBL_OK;
}

/* The pixels that are not dark, each scaled to a sum of 1, and where they came from. */
static void gather_bright(cbl_tile *bright, size_t *origins, const cbl_tile *x)
{
    const size_t pixels = cbl_window_pixels(x->window);
    double total = 0;
    size_t count = 0;
    for (size_t i = 0; i < cbl_value_count(x); i++) total += (double)x->values[i] * x->values[i];
    for (size_t p = 0; p < pixels; p++) {
        const float *pixel = x->values + p * x->bands;
        double sum = 0, squares = 0;
        for (int b = 0; b < x->bands; b++) sum += pixel[b], squares += (double)pixel[b] * pixel[b];
        if (squares <= dark_share * total / (double)pixels) continue;
        for (int b = 0; b < x->bands; b++) bright->values[count * x->bands + b] = (float)(pixel[b] / sum);
        origins[count++] = p;
    }
    bright->window = (cbl_window){0, 0, 1, (int)count};
}

/* Returns whether a corner moved. */
static bool sweep(const cloud *c, cbl_random *random)
{
    bool moved = false;
    for (int k = 0; k < c->size; k++) {
        for (int other = 0, rank = 0; other < c->size; other++)
            if (other != k) add_to_basis(c, rank++, c->corners[other]);
        size_t corner = furthest(c, c->size - 1, random);
        moved |= corner != c->corners[k];
        c->corners[k] = corner;
    }
    return moved;
}

cbl_status cbl_avmax(double *endmembers, cbl_fusion *f, int count, cbl_error *err)
{
    const cbl_tile *x = &f->x;
    size_t *origins = CBL_NEW(&f->pool, size_t, cbl_window_pixels(x->window));
    cbl_tile bright;
    cloud c;
    if (!origins) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&bright, &f->pool, x->window, x->bands, err));
    gather_bright(&bright, origins, x);
    CBL_TRY(start(&c, &f->pool, cbl_window_pixels(bright.window), count, err));
    c.centred = true;
    CBL_TRY(cbl_find_axes(&c.axes, &f->pool, f->job, &bright, true, err));
    project(&c, &bright);
    for (int k = 0; k < count; k++) c.corners[k] = cbl_random_below(&f->random, c.count);
    for (int sweeps = 0; sweeps < 10 * count; sweeps++)
        if (!sweep(&c, &f->random)) break;
    for (int i = 0; i < count * x->bands; i++)
        endmembers[i] = x->values[origins[c.corners[i / x->bands]] * x->bands + i % x->bands];
    return CBL_OK;
}
