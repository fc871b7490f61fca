/* An image inside a page, as a PNG in a data URL. */
#pragma once

#include <stdint.h>

#include "report/page.h"

/* `rgba` is rows x cols x 4. `description` is for readers who cannot see it. */
void cbl_page_image(cbl_page *page, const uint8_t *rgba, int rows, int cols, const char *description);
