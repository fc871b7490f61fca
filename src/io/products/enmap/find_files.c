#include "io/products/enmap/find_files.h"

#include <string.h>
#include <strings.h>

#include "base/numbers.h"

#define METADATA "METADATA.XML"
#define IMAGE "SPECTRAL_IMAGE"

/* The length of NAME- in a path that ends in one of the `endings`, or -1. */
static int stem_length(const char *path, size_t length, const char *const *endings)
{
    for (; *endings; endings++) {
        size_t size = strlen(*endings);
        if (length >= size && !strncasecmp(path + length - size, *endings, size)) return (int)(length - size);
    }
    return -1;
}

static int metadata_stem(const char *path)
{
    return stem_length(path, strlen(path), (const char *const[]){"-" METADATA, NULL});
}

static int image_stem(const char *path)
{
    static const char *const endings[] = {"-" IMAGE, "-" IMAGE "_COG", "-" IMAGE "_VNIR", "-" IMAGE "_SWIR",
                                          NULL};
    static const char *const extensions[] = {".tif", ".tiff", ".geotiff", ".bsq",
                                             ".bil", ".bip",  ".hdr",     NULL};
    return stem_length(path, strlen(path), extensions) < 0
               ? -1
               : stem_length(path, cbl_extension(path) - path, endings);
}

/* Lists the files of one kind, which `stem_of` recognises, in the folder `path` or in the product that the
 * file `path` belongs to. */
static cbl_paths find_files(const char *path, int (*stem_of)(const char *path), cbl_pool *pool)
{
    cbl_paths files = {0};
    bool is_folder = cbl_is_folder(path);
    int stem = CBL_MAX(metadata_stem(path), image_stem(path)), count = 0;
    const char *prefix = is_folder  ? cbl_pool_printf(pool, "%s%s", path, *cbl_base_name(path) ? "/" : "")
                         : stem < 0 ? NULL
                                    : cbl_pool_printf(pool, "%.*s-", stem, path);
    if (!prefix || cbl_list_files(&files, prefix, pool, NULL)) return (cbl_paths){0};
    for (int i = 0; i < files.count; i++) {
        const char *file = files.paths[i];
        bool belongs = is_folder ? stem_of(file) >= 0 && *cbl_base_name(file) != '.' : stem_of(file) == stem;
        if (belongs && !cbl_has_extension(file, ".hdr")) files.paths[count++] = file;
    }
    files.count = count;
    return files;
}

cbl_paths cbl_enmap_metadata(const char *path, cbl_pool *pool)
{
    return find_files(path, metadata_stem, pool);
}

bool cbl_enmap_claims(const char *path)
{
    cbl_pool pool = {0};
    bool claims = cbl_enmap_metadata(path, &pool).count;
    cbl_pool_free(&pool);
    return claims;
}

cbl_status cbl_enmap_image(const char **image, const char *path, cbl_pool *pool, cbl_error *err)
{
    *image = path;
    if (!cbl_is_folder(path) && image_stem(path) >= 0) return CBL_OK;
    cbl_paths images = find_files(path, image_stem, pool);
    if (!images.count)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "EnMAP's " IMAGE " file (.TIF, .BSQ, .BIL or .BIP) is not beside its " METADATA);
    *image = images.paths[0];
    if (images.count == 1) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "it has %d images, such as %s and %s; name one", images.count,
                    cbl_base_name(images.paths[0]), cbl_base_name(images.paths[1]));
}
