/* Files for tests. What these functions return lasts until the test ends. */
#pragma once

#include "base/pool.h"
#include "support/check.h"

/* Lists a test that gets its own empty scratch folder, in place of cmocka_unit_test. */
#define SCRATCH_TEST(name) cmocka_unit_test_teardown(name, scratch_clear)

#define INDIAN_PINES SOURCE_DIR "/data/indian_pines"

/* Freed with the scratch folder. */
extern cbl_pool scratch_pool;

/* The path of `name` in the scratch folder. */
const char *scratch(const char *name);
/* How many entries the scratch folder has, hidden ones included: shows that nothing was left behind. */
int scratch_count(void);
int scratch_clear(void **state);

/* Each writes a file in the scratch folder, and returns its path. */
const char *scratch_bytes(const char *name, const void *bytes, size_t size);
const char *scratch_text(const char *name, const char *text);

/* A file's bytes, with a zero after them. `size` may be NULL. */
char *file_contents(const char *path, size_t *size);
bool file_exists(const char *path);
bool files_equal(const char *a, const char *b);

/* The path of `name` under $CUBELENS_DATA. Skips the test when there is no such file. */
const char *data_or_skip(const char *name);
