#include "imaging/blur.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/unknown_name.h"

/* In the order of cbl_blur_kind. */
static const char *const names[] = {"gauss", "gauss:SIGMA", "box", "bicubic", "sensor:OPTICS"};
static const char sigma_prefix[] = "gauss:", sensor_prefix[] = "sensor:";
static const double min_sigma = 0.1, max_sigma = 64, max_optics = 1, max_sharpening = 0.5;

/* Reads `reach` pixels beyond each side of a block. An infinite sigma gives equal weights. */
static cbl_filter gaussian(int scale, double sigma, int reach)
{
    cbl_filter filter = {.up = 1, .down = scale, .first = -reach, .taps = scale + 2 * reach};
    double weights[CBL_MAX_FILTER_WEIGHTS], sum = 0;
    for (int t = 0; t < filter.taps; t++) {
        double distance = (t - (filter.taps - 1) / 2.0) / sigma;
        sum += weights[t] = exp(-0.5 * distance * distance);
    }
    for (int t = 0; t < filter.taps; t++) filter.weights[t] = (float)(weights[t] / sum);
    return filter;
}

/* The share of a point's light that falls on a detector of unit width, whose centre is `distance` away. */
static double detected_share(double distance, double optics)
{
    if (optics == 0) return fabs(distance) < 0.5;
    return (erf((distance + 0.5) / (M_SQRT2 * optics)) - erf((distance - 0.5) / (M_SQRT2 * optics))) / 2;
}

static cbl_filter sensor(int scale, double optics, double sharpening)
{
    const int reach = (int)ceil(3 * optics * scale), neighbour = sharpening > 0 ? scale : 0;
    cbl_filter filter = {
        .up = 1, .down = scale, .first = -reach - neighbour, .taps = scale + 2 * (reach + neighbour)};
    double weights[CBL_MAX_FILTER_WEIGHTS] = {0}, sum = 0;
    for (int t = neighbour; t < filter.taps - neighbour; t++) {
        const double share = detected_share((t - (filter.taps - 1) / 2.0) / scale, optics);
        weights[t - neighbour] -= sharpening * share;
        weights[t] += (1 + 2 * sharpening) * share;
        weights[t + neighbour] -= sharpening * share;
        sum += share;
    }
    for (int t = 0; t < filter.taps; t++) filter.weights[t] = (float)(weights[t] / sum);
    return filter;
}

static double two_decimals(double x)
{
    return round(100 * x) / 100;
}

double cbl_default_sigma(int scale)
{
    return scale / sqrt(8 * M_LN2);
}

cbl_blur cbl_rounded_gaussian(double sigma)
{
    return (cbl_blur){.kind = CBL_BLUR_GAUSS_SIGMA, .sigma = two_decimals(sigma)};
}

cbl_blur cbl_rounded_sensor(double optics, double sharpening)
{
    return (cbl_blur){
        .kind = CBL_BLUR_SENSOR, .optics = two_decimals(optics), .sharpening = two_decimals(sharpening)};
}

cbl_filter cbl_filter_of_blur(cbl_blur blur, int scale)
{
    if (blur.kind == CBL_BLUR_BICUBIC) return cbl_bicubic_shrink(scale);
    if (blur.kind == CBL_BLUR_BOX) return gaussian(scale, INFINITY, 0);
    if (blur.kind == CBL_BLUR_SENSOR) return sensor(scale, blur.optics, blur.sharpening);
    if (blur.kind == CBL_BLUR_GAUSS_SIGMA)
        return gaussian(scale, blur.sigma, (int)fmax(0, ceil(3 * blur.sigma - (scale - 1) / 2.0)));
    /* This is the point spread function of Yokoya's CNMF toolbox. */
    return gaussian(scale, cbl_default_sigma(scale), scale / 2);
}

static cbl_status parse_sigma(cbl_blur *blur, const char *text, cbl_error *err)
{
    char *end;
    *blur = (cbl_blur){.kind = CBL_BLUR_GAUSS_SIGMA, .sigma = strtod(text, &end)};
    if (!*end && blur->sigma >= min_sigma && blur->sigma <= max_sigma) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE, "the blur gauss:SIGMA needs a number from %g to %g, not '%s'",
                    min_sigma, max_sigma, text);
}

static cbl_status parse_sensor(cbl_blur *blur, const char *text, cbl_error *err)
{
    char *end;
    *blur = (cbl_blur){.kind = CBL_BLUR_SENSOR, .optics = strtod(text, &end)};
    if (end > text && end[0] == ':' && end[1]) blur->sharpening = strtod(end + 1, &end);
    if (end > text && !*end && blur->optics >= 0 && blur->optics <= max_optics && blur->sharpening >= 0 &&
        blur->sharpening <= max_sharpening)
        return CBL_OK;
    return cbl_fail(
        err, CBL_ERR_USAGE,
        "the blur sensor:OPTICS[:SHARPENING] needs a number from 0 to %g, and perhaps another from "
        "0 to %g, not '%s'",
        max_optics, max_sharpening, text);
}

cbl_status cbl_parse_blur(cbl_blur *blur, const char *name, cbl_error *err)
{
    if (strncasecmp(name, sigma_prefix, strlen(sigma_prefix)) == 0)
        return parse_sigma(blur, name + strlen(sigma_prefix), err);
    if (strncasecmp(name, sensor_prefix, strlen(sensor_prefix)) == 0)
        return parse_sensor(blur, name + strlen(sensor_prefix), err);
    for (int kind = 0; kind < CBL_COUNT(names); kind++) {
        *blur = (cbl_blur){.kind = (cbl_blur_kind)kind};
        if (strcasecmp(name, names[kind]) == 0) return CBL_OK;
    }
    return cbl_fail_unknown(err, "blur", name, names, CBL_COUNT(names));
}

const char *cbl_blur_name(cbl_pool *pool, cbl_blur blur)
{
    if (blur.kind == CBL_BLUR_GAUSS_SIGMA) return cbl_pool_printf(pool, "%s%.2f", sigma_prefix, blur.sigma);
    if (blur.kind != CBL_BLUR_SENSOR) return names[blur.kind];
    if (blur.sharpening == 0) return cbl_pool_printf(pool, "%s%.2f", sensor_prefix, blur.optics);
    return cbl_pool_printf(pool, "%s%.2f:%.2f", sensor_prefix, blur.optics, blur.sharpening);
}

cbl_status cbl_parse_blur_filter(cbl_filter *filter, const char *name, int scale, cbl_error *err)
{
    cbl_blur blur;
    CBL_TRY(cbl_parse_blur(&blur, name, err));
    *filter = cbl_filter_of_blur(blur, scale);
    return CBL_OK;
}
