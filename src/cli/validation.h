/* Prints the result of a command that may have trained a classifier. The tool is a client of the public
 * API, so it reads that result's JSON. */
#pragma once

#include <jansson.h>

/* Like cbl_print_object, but with "validation" as a few lines of text, and beside the classes. */
void cbl_print_with_validation(const json_t *result);
