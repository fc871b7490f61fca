/* The tables and plots of a benchmark. */
#pragma once

#include "report/page.h"

/* Begins the page, and fills it from the result of cbl_benchmark. The caller may add to it, and must finish
 * it. */
void cbl_page_benchmark(cbl_page *page, const json_t *summary);
