/* Telling files apart, and telling whether they have changed. Texts belong to the pool, and are empty when it
 * fails. */
#pragma once

#include "base/progress.h"
#include "io/paths.h"

#define cbl_text(pool, ...) cbl_text_or_empty(cbl_pool_printf(pool, __VA_ARGS__))
const char *cbl_text_or_empty(const char *text);

/* From the root, with no link among its folders. The file itself may be a link, or missing. */
const char *cbl_full_path(cbl_pool *pool, const char *path);
/* Without its extension. */
const char *cbl_stem(cbl_pool *pool, const char *path);
/* The file in FILE:NAME. */
const char *cbl_file_part(cbl_pool *pool, const char *path);
/* Those that exist, and that a reader may take with `path`: an ENVI header too. */
cbl_paths cbl_side_files(cbl_pool *pool, const char *path);

/* {size, crc32} of a file's first `most` bytes, or of a folder's list of files; null where it cannot be read.
 * Its "stamp" tells of the file's last change, so that with an earlier fingerprint as `known`, a file that
 * has not been touched is not read again. Reports `fraction` of `task` as it reads. */
cbl_status cbl_fingerprint(json_t **print, const char *path, int64_t most, json_t *known,
                           const cbl_task *task, double fraction, cbl_error *err);
/* False where either is null or NULL. */
bool cbl_same_content(const json_t *a, const json_t *b);
