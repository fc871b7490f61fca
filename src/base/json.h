/* Makes JSON values from any number or text. Jansson rejects NaN, and text that is not UTF-8, so anything
 * measured or named by the user goes through these, with "o" in json_pack. Each is NULL when out of memory.
 */
#pragma once

#include <jansson.h>

/* null for NaN and infinity. */
json_t *cbl_json_real(double value);
/* A list of such numbers, or null for NULL. */
json_t *cbl_json_reals(const double *values, size_t count);
/* null for NULL. Bytes that are not UTF-8 are left out. */
json_t *cbl_json_text(const char *text);
/* Appends `item` and returns the list. If either is NULL, it releases the other and returns NULL, so a loop
 * needs no test. */
json_t *cbl_json_append(json_t *list, json_t *item);

/* These return a member of a JSON object, or NaN or an empty text if it is absent or of another type. */
double cbl_number_at(const json_t *object, const char *key);
const char *cbl_text_at(const json_t *object, const char *key);
