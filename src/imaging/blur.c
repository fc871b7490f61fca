#include "imaging/blur.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/unknown_name.h"

/* In the order of cbl_blur_kind. */
static const char *const names[] = {"gauss", "gauss:SIGMA", "box", "bicubic"};
static const char sigma_prefix[] = "gauss:";
static const double min_sigma = 0.1, max_sigma = 64;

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

double cbl_default_sigma(int scale)
{
    return scale / sqrt(8 * M_LN2);
}

cbl_blur cbl_rounded_gaussian(double sigma)
{
    return (cbl_blur){CBL_BLUR_GAUSS_SIGMA, round(100 * sigma) / 100};
}

cbl_filter cbl_filter_of_blur(cbl_blur blur, int scale)
{
    if (blur.kind == CBL_BLUR_BICUBIC) return cbl_bicubic_shrink(scale);
    if (blur.kind == CBL_BLUR_BOX) return gaussian(scale, INFINITY, 0);
    if (blur.kind == CBL_BLUR_GAUSS_SIGMA)
        return gaussian(scale, blur.sigma, (int)fmax(0, ceil(3 * blur.sigma - (scale - 1) / 2.0)));
    /* This is the point spread function of Yokoya's CNMF toolbox. */
    return gaussian(scale, cbl_default_sigma(scale), scale / 2);
}

static cbl_status parse_sigma(cbl_blur *blur, const char *text, cbl_error *err)
{
    char *end;
    *blur = (cbl_blur){CBL_BLUR_GAUSS_SIGMA, strtod(text, &end)};
    if (!*end && blur->sigma >= min_sigma && blur->sigma <= max_sigma) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE, "the blur gauss:SIGMA needs a number from %g to %g, not '%s'",
                    min_sigma, max_sigma, text);
}

cbl_status cbl_parse_blur(cbl_blur *blur, const char *name, cbl_error *err)
{
    if (strncasecmp(name, sigma_prefix, strlen(sigma_prefix)) == 0)
        return parse_sigma(blur, name + strlen(sigma_prefix), err);
    for (int kind = 0; kind < CBL_COUNT(names); kind++) {
        *blur = (cbl_blur){.kind = (cbl_blur_kind)kind};
        if (strcasecmp(name, names[kind]) == 0) return CBL_OK;
    }
    return cbl_fail_unknown(err, "blur", name, names, CBL_COUNT(names));
}

const char *cbl_blur_name(cbl_pool *pool, cbl_blur blur)
{
    if (blur.kind != CBL_BLUR_GAUSS_SIGMA) return names[blur.kind];
    return cbl_pool_printf(pool, "%s%.2f", sigma_prefix, blur.sigma);
}

cbl_status cbl_parse_blur_filter(cbl_filter *filter, const char *name, int scale, cbl_error *err)
{
    cbl_blur blur;
    CBL_TRY(cbl_parse_blur(&blur, name, err));
    *filter = cbl_filter_of_blur(blur, scale);
    return CBL_OK;
}
