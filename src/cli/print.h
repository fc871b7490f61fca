/* Prints JSON results on stdout as text for people. */
#pragma once

#include <jansson.h>

#include "base/error.h"

typedef struct {
    char text[4096];
} cbl_text_buffer;

/* Adds to the text, as far as it fits. */
void cbl_text_append(cbl_text_buffer *cell, const char *format, ...) CBL_PRINTF(2);
/* Formats a value on one line: "-" for null, yes or no, a rounded number, or a list whose middle may be left
 * out. */
cbl_text_buffer cbl_format_value(const json_t *value);

/* Prints one member on each line. Objects are indented under their key, and lists of objects or of lists
 * become tables. */
void cbl_print_object(const json_t *object);
/* Prints a list of objects as aligned columns under the first one's keys, or a list of lists as a matrix. */
void cbl_print_table(const json_t *rows, int indent);
