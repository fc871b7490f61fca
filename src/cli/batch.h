/* The result of a command that fills a folder. */
#pragma once

#include <jansson.h>

void cbl_print_files(const json_t *result);
