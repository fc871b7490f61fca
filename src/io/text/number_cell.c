#include "io/text/number_cell.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/text/text.h"
#include "labels/raw_labels.h"

bool cbl_may_be_thousands(const char *cell, char mark)
{
    const char *digits = cell + (*cell == '-'), *at = strchr(digits, mark);
    return at && at > digits && at - digits <= 3 && *digits != '0' && strlen(at) == sizeof "000";
}

bool cbl_parse_number_cell(const char *cell, double *value)
{
    char text[64];
    *value = NAN;
    if (cbl_is_missing_value(cell)) return true;
    if (snprintf(text, sizeof text, "%s", cell) >= (int)sizeof text) return false;
    char *comma = strchr(text, ',');
    if (comma) *comma = '.';
    return cbl_parse_real(text, value) && isfinite(*value) && !strpbrk(text, "xX");
}
