/* Formats numbers and names for a page. Each text belongs to the page's pool, and NaN is shown as a dash. */
#pragma once

#include "cube/cube.h"
#include "labels/classes.h"
#include "report/page.h"

#define cbl_say(page, ...) cbl_pool_printf(&(page)->pool, __VA_ARGS__)

/* Rounded to a whole number, with commas: 21,025. */
const char *cbl_say_count(cbl_page *page, double count);
/* The same with a noun that takes an s: 1 pixel, 21,025 pixels. */
const char *cbl_say_many(cbl_page *page, double count, const char *noun);
/* With three significant digits, or whole from 1,000 on. `unit` follows directly. */
const char *cbl_say_amount(cbl_page *page, double amount, const char *unit);
const char *cbl_say_fixed(cbl_page *page, double value, int decimals, const char *unit);
/* A percentage, such as 87.5%. Only exactly 0 and 1 are shown as 0% and 100%. */
const char *cbl_say_percent(cbl_page *page, double fraction);
/* A file's name with any :VARIABLE. Its folders are left out, since a page may be shared with others. */
const char *cbl_say_file(cbl_page *page, const char *path);
/* A cube's size; and its bands, their range and how many are bad. */
const char *cbl_say_size(cbl_page *page, const cbl_cube_info *info);
const char *cbl_say_bands(cbl_page *page, const cbl_cube_info *info);
/* An object's plain members, as "key = value, ...". NULL when it has none. */
const char *cbl_say_options(cbl_page *page, const json_t *options);
/* A class's name, or its id where it has none. */
const char *cbl_say_class(cbl_page *page, const cbl_class *item);

/* These return a member of a JSON object, or NaN or an empty text if it is absent or of another type. */
double cbl_number_at(const json_t *object, const char *key);
const char *cbl_text_at(const json_t *object, const char *key);
