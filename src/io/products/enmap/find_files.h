/* The files of an EnMAP product. `path` is one of them, or their folder. */
#pragma once

#include "io/paths.h"

bool cbl_enmap_claims(const char *path);
cbl_paths cbl_enmap_metadata(const char *path, cbl_pool *pool);
cbl_status cbl_enmap_image(const char **image, const char *path, cbl_pool *pool, cbl_error *err);
