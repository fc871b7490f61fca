/* Finds the header of an ENVI data file, and the data file of a header. NAME.EXT goes with NAME.EXT.hdr, or
 * else with NAME.hdr. */
#include "io/formats/envi/envi.h"

#include <string.h>

#include "base/numbers.h"
#include "io/paths.h"
#include "io/text/text.h"

bool cbl_envi_is_data_name(const char *path)
{
    static const char *const usual[] = {"",     ".img", ".raw", ".dat",    ".bil", ".bip",
                                        ".bsq", ".bin", ".cue", ".hyspex", ".gz",  ".sli"};
    for (int i = 0; i < CBL_COUNT(usual); i++)
        if (cbl_has_extension(path, usual[i])) return true;
    return false;
}

const char *cbl_envi_find_header(const char *data_path, cbl_pool *pool)
{
    static const char *const spellings[] = {"hdr", "HDR", "Hdr"};
    const char *stems[] = {data_path, cbl_without_extension(data_path, pool)};
    for (int s = 0; s < CBL_COUNT(stems) && stems[s]; s++)
        for (int i = 0; i < CBL_COUNT(spellings); i++) {
            const char *path = cbl_pool_printf(pool, "%s.%s", stems[s], spellings[i]);
            if (path && cbl_file_size(path) >= 0) return path;
        }
    return NULL;
}

/* Scores a file as the header's data. The right size counts for more than a usual extension, and 0 rules the
 * file out. */
static int likelihood(const char *path, size_t stem_length, int64_t bytes)
{
    const char *ending = path + stem_length;
    if ((*ending && ending != cbl_extension(path)) || cbl_has_extension(path, ".hdr")) return 0;
    return 2 * (cbl_file_size(path) == bytes) + (!*ending || cbl_envi_is_data_name(path));
}

cbl_status cbl_envi_find_data(const char **data_path, const char *header_path, int64_t bytes, cbl_pool *pool,
                              cbl_error *err)
{
    const char *stem = cbl_without_extension(header_path, pool);
    if (!stem) return cbl_out_of_memory(err);
    cbl_paths files;
    CBL_TRY(cbl_list_files(&files, stem, pool, err));
    int best = 1, ties = 0;
    char names[512] = "";
    for (int i = 0; i < files.count; i++) {
        int score = likelihood(files.paths[i], strlen(stem), bytes);
        if (score < best) continue;
        if (score > best) *names = '\0';
        ties = score > best ? 1 : ties + 1;
        best = score;
        *data_path = files.paths[i];
        cbl_append_item(names, sizeof names, "%s", cbl_base_name(*data_path));
    }
    if (ties > 1)
        return cbl_fail(err, CBL_ERR_INPUT, "the header fits several files (%s); name the data file instead",
                        names);
    if (ties) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "its data file is missing: no %s.img, .raw, .dat or the like lies beside it",
                    cbl_base_name(stem));
}
