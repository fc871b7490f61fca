/* Help, written from the commands' descriptions and option tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "cli/print.h"

void cbl_print_overview(FILE *out);
void cbl_print_help(const cbl_entry *entry);
/* Prints a list from cbl_option_describe: as flags, or else as the KEY=VALUE items of --set. */
void cbl_print_options(const json_t *options, bool as_flags);
/* For an item of such a list: what stands for its value, or NULL for a switch; and its whole help. */
const char *cbl_option_placeholder(const json_t *option);
cbl_table_cell cbl_option_help(const json_t *option);
/* Prints text and a newline, wrapped at spaces. The cursor is at column `indent`, as each new line is. */
void cbl_print_wrapped(const char *text, int indent);
