#include "upscale/train/generated/shape.h"

#include <math.h>

#include "base/numbers.h"

static float norm(float a, float b)
{
    return sqrtf(a * a + b * b) + 1e-9F;
}

static float blob_radius(const cbl_outline *o, float cosine, float sine)
{
    float radius = 1, c = cosine, s = sine;
    for (int k = 0; k < CBL_SHAPE_TERMS; k++) {
        const float next = c * cosine - s * sine;
        s = s * cosine + c * sine;
        c = next;
        radius += o->terms[k][0] * c + o->terms[k][1] * s;
    }
    return CBL_MAX(radius, 0.1F);
}

/* How far outside the shape a point on its own axes lies, to first order. It is negative inside. */
static float distance(const cbl_outline *o, float u, float v)
{
    const float length = (float)o->length, width = (float)o->width, a = u / length, b = v / width;
    if (o->kind == CBL_SHAPE_BOX) {
        const float rounding = (float)o->rounding, x = fabsf(u) - length + rounding,
                    y = fabsf(v) - width + rounding;
        return (x > 0 && y > 0 ? norm(x, y) : CBL_MAX(x, y)) - rounding;
    }
    if (o->kind == CBL_SHAPE_POLYGON) {
        float outside = CBL_MAX(fabsf(u) - length, fabsf(v) - width);
        for (int k = 0; k < CBL_SHAPE_TERMS; k++) {
            const float side = o->terms[k][0] * u + o->terms[k][1] * v - 0.6F * width;
            outside = CBL_MAX(outside, side);
        }
        return outside;
    }
    const float radius = norm(a, b);
    const float rim = o->kind == CBL_SHAPE_BLOB ? blob_radius(o, a / radius, b / radius) : 1;
    return (radius - rim) * radius / norm(a / length, b / width);
}

/* Interpolates the field, whose side is a power of two and which repeats. */
static float texture_at(const cbl_texture *t, float row, float col)
{
    enum { POSITIVE = 1 << 14 }; /* added so that the casts round down */
    const float y = t->map[0][0] * row + t->map[0][1] * col + t->map[0][2] + POSITIVE,
                x = t->map[1][0] * row + t->map[1][1] * col + t->map[1][2] + POSITIVE;
    const int side = t->field->window.cols, mask = side - 1, top = (int)y, left = (int)x;
    const float *upper = t->field->values + (top & mask) * side,
                *lower = t->field->values + ((top + 1) & mask) * side;
    const float down = y - (float)top, across = x - (float)left;
    const int i = left & mask, j = (left + 1) & mask;
    const float first = upper[i] + across * (upper[j] - upper[i]),
                second = lower[i] + across * (lower[j] - lower[i]);
    return first + down * (second - first);
}

/* A smooth step from -1 to 1. */
static float soft_sign(float x)
{
    return x / norm(x, 1);
}

static float brightness_at(const cbl_surface *s, float row, float col, float u, float v, float depth)
{
    float change = s->grain_strength * texture_at(&s->grain, row, col) + s->slope[0] * u + s->slope[1] * v;
    if (s->stripe_strength > 0)
        change +=
            s->stripe_strength *
            soft_sign(s->stripe_hardness * sinf(s->stripe_frequency[0] * u + s->stripe_frequency[1] * v));
    /* The first factor is like exp(change), and the second is the height of a sphere. */
    return (change + norm(change, 1)) * (1 - s->dome + s->dome * sqrtf(depth * (2 - depth)));
}

static void paint_pixel(float *to, const cbl_surface *s, float cover, float texture, float brightness)
{
    const float mixture = 0.5F + 0.5F * soft_sign(s->mixture_gain * texture),
                glint = s->sparkle * CBL_MIN(1, CBL_MAX(0, texture - s->sparkle_threshold));
    for (int b = 0; b < CBL_GENERATED_BANDS; b++) {
        const float value = s->spectra[0][b] + mixture * (s->spectra[1][b] - s->spectra[0][b]);
        to[b] += cover * (brightness * value + glint - to[b]);
    }
}

double cbl_paint_shape(cbl_canvas *canvas, const cbl_outline *o, const cbl_surface *s)
{
    const float along = (float)cos(o->angle), aside = (float)sin(o->angle);
    const double growth = o->kind == CBL_SHAPE_BLOB ? 1.7 : 1, rim = o->stroke + 1;
    const double rows = growth * (fabsf(along) * o->length + fabsf(aside) * o->width) + rim,
                 cols = growth * (fabsf(aside) * o->length + fabsf(along) * o->width) + rim;
    const cbl_window w = canvas->spectra.window;
    const int bottom = (int)fmin(w.rows, o->row + rows + 1), right = (int)fmin(w.cols, o->col + cols + 1);
    double area = 0;
    for (int row = (int)fmax(0, o->row - rows); row < bottom; row++)
        for (int col = (int)fmax(0, o->col - cols); col < right; col++) {
            const float y = (float)(row - o->row), x = (float)(col - o->col);
            const float u = along * y + aside * x, v = along * x - aside * y, outside = distance(o, u, v);
            const float edge = o->stroke > 0 ? fabsf(outside) - (float)o->stroke / 2 : outside;
            if (edge >= 0.5F) continue;
            const float cover = CBL_MIN(1, 0.5F - edge);
            float *to = cbl_tile_pixel(&canvas->spectra, row, col),
                  *opacity = cbl_tile_pixel(&canvas->opacity, row, col);
            if (!s) {
                for (int b = 0; b < CBL_GENERATED_BANDS; b++) to[b] *= 1 - cover / 2;
                continue;
            }
            const float depth = CBL_MIN(1, CBL_MAX(0, -outside / (float)o->width));
            const float texture = texture_at(&s->mixture, (float)row, (float)col);
            paint_pixel(to, s, cover, texture, brightness_at(s, (float)row, (float)col, u, v, depth));
            *opacity += cover * (1 - *opacity);
            area += cover;
        }
    return area;
}
