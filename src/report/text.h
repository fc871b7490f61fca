/* Formats numbers and names for a page. Each text belongs to the page's pool, and NaN is shown as a dash. */
#pragma once

#include "cube/cube.h"
#include "labels/classes.h"
#include "report/page.h"

#define cbl_page_printf(page, ...) cbl_pool_printf(&(page)->pool, __VA_ARGS__)

/* Rounded to a whole number, with commas: 21,025. */
const char *cbl_count_text(cbl_page *page, double count);
/* The same with a noun that takes an s: 1 pixel, 21,025 pixels. */
const char *cbl_plural_text(cbl_page *page, double count, const char *noun);
/* With three significant digits, or whole from 1,000 on. `unit` follows directly. */
const char *cbl_amount_text(cbl_page *page, double amount, const char *unit);
const char *cbl_fixed_text(cbl_page *page, double value, int decimals, const char *unit);
/* A percentage, such as 87.5%. Only exactly 0 and 1 are shown as 0% and 100%. */
const char *cbl_percent_text(cbl_page *page, double fraction);
/* A file's name with any :VARIABLE. Its folders are left out, since a page may be shared with others. */
const char *cbl_file_name_text(cbl_page *page, const char *path);
/* A cube's size; and its bands, their range and how many are bad. */
const char *cbl_size_text(cbl_page *page, const cbl_cube_info *info);
const char *cbl_bands_text(cbl_page *page, const cbl_cube_info *info);
/* An object's plain members, as "key = value, ...". NULL when it has none. */
const char *cbl_options_text(cbl_page *page, const json_t *options);
/* A class's name, or its id where it has none. */
const char *cbl_class_text(cbl_page *page, const cbl_class *item);
