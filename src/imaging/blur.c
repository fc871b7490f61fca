#include "imaging/blur.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/unknown_name.h"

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

static cbl_status gaussian_of_sigma(cbl_filter *filter, const char *text, int scale, cbl_error *err)
{
    char *end;
    double sigma = strtod(text, &end);
    if (*end || !(sigma >= min_sigma && sigma <= max_sigma))
        return cbl_fail(err, CBL_ERR_USAGE, "the blur gauss:SIGMA needs a number from %g to %g, not '%s'",
                        min_sigma, max_sigma, text);
    *filter = gaussian(scale, sigma, (int)fmax(0, ceil(3 * sigma - (scale - 1) / 2.0)));
    return CBL_OK;
}

cbl_status cbl_blur_filter(cbl_filter *filter, const char *name, int scale, cbl_error *err)
{
    static const char *const names[] = {"gauss", "gauss:SIGMA", "box", "bicubic"};
    static const char with_sigma[] = "gauss:";
    if (strncasecmp(name, with_sigma, strlen(with_sigma)) == 0)
        return gaussian_of_sigma(filter, name + strlen(with_sigma), scale, err);
    if (strcasecmp(name, "gauss") == 0) /* the point spread function of Yokoya's CNMF toolbox */
        *filter = gaussian(scale, scale / sqrt(8 * M_LN2), scale / 2);
    else if (strcasecmp(name, "box") == 0)
        *filter = gaussian(scale, INFINITY, 0);
    else if (strcasecmp(name, "bicubic") == 0)
        *filter = cbl_bicubic_shrink(scale);
    else
        return cbl_fail_unknown(err, "blur", name, names, CBL_COUNT(names));
    return CBL_OK;
}
