/* PNG files, which can only be decoded from the start, and so are held in memory. */
#pragma once

#include "io/raw.h"

/* Reads a PNG whole, band after band, without its alpha channel. Equal red, green and blue make one band.
 * The samples belong to the reader's pool. */
cbl_status cbl_png_open(cbl_reader *reader, const cbl_request *request, cbl_error *err);
