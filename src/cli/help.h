/* Help, written from the commands' descriptions and option tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void cbl_print_overview(FILE *out);
void cbl_print_help(const cbl_entry *entry);
/* Prints a list from cbl_option_describe: as flags, or else as the KEY=VALUE items of --set. */
void cbl_print_options(const json_t *options, bool as_flags);
/* Prints text and a newline, wrapped at spaces. The cursor is at column `indent`, as each new line is. */
void cbl_print_wrapped(const char *text, int indent);
