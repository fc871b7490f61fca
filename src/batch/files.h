/* Paths and fingerprints of files, by which a batch tells whether an input or an output has changed. The
 * returned texts belong to the pool, and are empty if it runs out of memory. */
#pragma once

#include "base/progress.h"
#include "io/paths.h"

/* The subfolder of an output folder that holds the records of batch/record.h. */
#define CBL_RECORD_FOLDER ".cubelens"

/* Like cbl_pool_printf, but gives an empty string in place of NULL. */
#define cbl_text(pool, ...) cbl_text_or_empty(cbl_pool_printf(pool, __VA_ARGS__))
const char *cbl_text_or_empty(const char *text);

/* Returns the absolute path, with links among its folders resolved. The file itself may be a link, or
 * missing. */
const char *cbl_full_path(cbl_pool *pool, const char *path);
/* Returns the path without its extension. */
const char *cbl_stem(cbl_pool *pool, const char *path);
/* Returns the FILE of FILE:NAME, or the whole path if that exists. */
const char *cbl_file_part(cbl_pool *pool, const char *path);
/* Lists the existing files that a reader may read along with `path`, such as an ENVI header or a world
 * file. */
cbl_paths cbl_side_files(cbl_pool *pool, const char *path);

/* Makes a fingerprint, {size, crc32}, of a file's first `max_bytes`, or of the names in a folder. It is JSON
 * null if the file cannot be read. Its "stamp" records the file's last change, so that an untouched file is
 * not read again when its earlier fingerprint is passed as `known`. While reading, it reports `fraction` of
 * `task`. */
cbl_status cbl_fingerprint(json_t **fingerprint, const char *path, int64_t max_bytes, json_t *known,
                           const cbl_task *task, double fraction, cbl_error *err);
/* Whether two fingerprints match. False if either is JSON null or NULL. */
bool cbl_same_content(const json_t *a, const json_t *b);
