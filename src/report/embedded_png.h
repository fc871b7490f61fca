/* Embeds an image in a page, as a PNG in a data URL. */
#pragma once

#include <stdint.h>

#include "report/page.h"

/* `rgba` is rows x cols x 4. `description` is the image's alternative text. */
void cbl_page_image(cbl_page *page, const uint8_t *rgba, int rows, int cols, const char *description);
