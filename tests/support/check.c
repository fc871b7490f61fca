#include "support/check.h"

#include <math.h>
#include <string.h>

cbl_error err;

void check_status(cbl_status got, cbl_status want, const char *words, const char *file, int line)
{
    if (got == want && (got == CBL_OK || strstr(err.message, words))) return;
    print_error("status %d \"%s\", wanted %d \"%s\"\n", got, got ? err.message : "", want, words);
    _fail(file, line);
}

void check_near(double got, double want, double tolerance, const char *file, int line)
{
    if (fabs(got - want) <= tolerance) return;
    print_error("%.9g is not within %g of %.9g\n", got, tolerance, want);
    _fail(file, line);
}

void check_all_near(const float *got, const float *want, size_t count, double tolerance, const char *file,
                    int line)
{
    for (size_t i = 0; i < count; i++) {
        if (fabsf(got[i] - want[i]) <= tolerance || (isnan(got[i]) && isnan(want[i]))) continue;
        print_error("element %zu of %zu: %.9g is not within %g of %.9g\n", i, count, got[i], tolerance,
                    want[i]);
        _fail(file, line);
    }
}
