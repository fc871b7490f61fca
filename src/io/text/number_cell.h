/* Numbers in the cells of a table. */
#pragma once

#include <stdbool.h>

/* Reads a finite number with a decimal point or comma. An empty cell, or one such as NA, gives NaN. */
bool cbl_parse_number_cell(const char *cell, double *value);
/* Whether the number reads as well with its one comma or point between thousands, as 1,234 does. */
bool cbl_may_be_thousands(const char *cell, char mark);
