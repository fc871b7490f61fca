/* Finds damage in compressed data that a library would return without an error. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether the zlib stream at the file's position inflates to its end, and matches its checksum. */
bool cbl_zlib_stream_is_intact(FILE *file);
