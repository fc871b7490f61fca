#include "benchmark/data_sets.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/unknown_name.h"
#include "io/paths.h"
#include "io/text/text.h"
#include "report/text.h"

enum { MAX_DEPTH = 4, MAX_PATHS = 200000 };

const cbl_key cbl_data_set_keys[] = {
    {"files", CBL_KEY_TEXTS, .required = true},
    {"variable", .type = CBL_KEY_TEXT},
    {"size", .type = CBL_KEY_REALS},
    {"get", .type = CBL_KEY_TEXT},
    {0},
};

/* A sorted, recursive listing of the data folder. The paths of folders end in a slash. */
typedef struct {
    cbl_bench *bench;
    cbl_paths found;
    char results[PATH_MAX]; /* the benchmark's output folder, which is skipped */
} listing;

static cbl_status list(listing *l, const char *folder, int depth, cbl_error *err);

static cbl_status add_entry(listing *l, const char *folder, const char *name, int depth, cbl_error *err)
{
    const char *path = cbl_bench_text(l->bench, "%s%s", folder, name);
    if (*name == '.' || !strcmp(name, "__MACOSX") || !strcmp(path, l->results)) return CBL_OK;
    if (l->found.count == MAX_PATHS)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "--data has more than %d files; name a folder closer to the data sets", MAX_PATHS);
    bool is_folder = cbl_is_folder(path);
    if (is_folder) path = cbl_bench_text(l->bench, "%s/", path);
    l->found.paths = cbl_pool_grow(&l->bench->pool, l->found.paths, l->found.count, sizeof path);
    if (l->bench->pool.failed) return cbl_out_of_memory(err);
    l->found.paths[l->found.count++] = path;
    return is_folder && depth < MAX_DEPTH ? list(l, path, depth + 1, err) : CBL_OK;
}

static cbl_status list(listing *l, const char *folder, int depth, cbl_error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) {
        cbl_notice(l->bench->job, "cannot list %s: %s", folder, strerror(errno));
        return CBL_OK;
    }
    cbl_status status = CBL_OK;
    for (int i = 0; i < count; i++) {
        if (!status) status = add_entry(l, folder, entries[i]->d_name, depth, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static void copy_in_lower_case(char to[PATH_MAX], const char *from)
{
    snprintf(to, PATH_MAX, "%s", from);
    for (; *to; to++) *to = (char)tolower((unsigned char)*to);
}

/* Whether the last parts of the path fit the pattern, in any letter case. */
static bool matches_tail(const char *path, const char *pattern)
{
    char lower_path[PATH_MAX], lower_pattern[PATH_MAX];
    copy_in_lower_case(lower_path, path);
    copy_in_lower_case(lower_pattern, pattern);
    for (const char *slash = lower_path; slash && slash[1]; slash = strchr(slash + 1, '/'))
        if (fnmatch(lower_pattern, slash + 1, FNM_PATHNAME) == 0 &&
            (*cbl_base_name(path) || !*cbl_base_name(pattern)))
            return true;
    return false;
}

static const char *scene_name(cbl_bench *bench, const json_t *data_set, const char *file, bool is_folder)
{
    const char *base = cbl_base_name(file), *suffix = cbl_text_at(data_set, "suffix");
    size_t length = is_folder ? strlen(base) : (size_t)(cbl_extension(base) - base);
    if (length > strlen(suffix) && !strncasecmp(base + length - strlen(suffix), suffix, strlen(suffix)))
        length -= strlen(suffix);
    char *name = cbl_pool_printf(&bench->pool, "%.*s", (int)length, base);
    if (!name) return "";
    const json_t *names = json_object_get(data_set, "rename");
    const char *key = cbl_find_member(names, name);
    if (key && !(name = cbl_pool_printf(&bench->pool, "%s", cbl_text_at(names, key)))) return "";
    for (char *c = name; *c; c++) *c = (char)(cbl_is_name_character(*c) ? tolower((unsigned char)*c) : '_');
    return name;
}

static cbl_bench_scene *scene_named(const cbl_bench *bench, const char *name)
{
    for (int i = 0; i < bench->scene_count; i++)
        if (!strcasecmp(bench->scenes[i].name, name)) return &bench->scenes[i];
    return NULL;
}

static void append_scene(cbl_bench *bench, cbl_bench_scene scene)
{
    cbl_bench_scene *scenes = cbl_pool_grow(&bench->pool, bench->scenes, bench->scene_count, sizeof scene);
    if (scenes) (bench->scenes = scenes)[bench->scene_count++] = scene;
}

/* Adds a scene, unless one of the same name was found earlier. */
static cbl_status add_scene(cbl_bench *bench, const char *set_name, const json_t *data_set, const char *path,
                            cbl_error *err)
{
    bool is_folder = !*cbl_base_name(path);
    const char *file = cbl_bench_text(bench, "%.*s", (int)strlen(path) - is_folder, path);
    const char *own_name = scene_name(bench, data_set, file, is_folder),
               *variable = cbl_text_at(data_set, "variable");
    cbl_bench_scene scene = {.name = cbl_bench_text(bench, "%s-%s", set_name, own_name),
                             .own_name = own_name,
                             .file = file,
                             .path = *variable ? cbl_bench_text(bench, "%s:%s", file, variable) : file,
                             .data_set = data_set};
    const cbl_bench_scene *earlier = scene_named(bench, scene.name);
    if (earlier && strncmp(earlier->file, file, strlen(file)) != 0)
        cbl_notice(bench->job, "%s is %s, so %s is passed over", scene.name, earlier->file, file);
    if (!earlier) append_scene(bench, scene);
    return bench->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

/* Marks the data set's test scenes, and adds their number to *count. Returns the names of those that are
 * missing, or NULL. */
static const char *mark_tests(cbl_bench *bench, const char *set_name, const json_t *data_set, int *count)
{
    const json_t *tests = json_object_get(data_set, "test");
    char missing[512] = "";
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const char *name = json_string_value(json_array_get(tests, i));
        cbl_bench_scene *scene = scene_named(
            bench, cbl_bench_text(bench, "%s-%s", set_name, scene_name(bench, data_set, name, true)));
        if (scene)
            scene->is_test = true, ++*count;
        else
            cbl_append_item(missing, sizeof missing, "%s", name);
    }
    return *missing ? cbl_bench_text(bench, "%s", missing) : NULL;
}

static cbl_status add_scenes(const listing *l, const char *set_name, const json_t *data_set, cbl_error *err)
{
    const json_t *patterns = json_object_get(data_set, "files");
    for (size_t p = 0; p < json_array_size(patterns); p++)
        for (int i = 0; i < l->found.count; i++)
            if (matches_tail(l->found.paths[i], json_string_value(json_array_get(patterns, p))))
                CBL_TRY(add_scene(l->bench, set_name, data_set, l->found.paths[i], err));
    return CBL_OK;
}

static size_t shared_folders(const char *a, const char *b)
{
    size_t count = 0;
    for (; *a && *a == *b; a++, b++) count += *a == '/';
    return count;
}

/* Finds a file that matches one of the patterns, which may end in :VARIABLE. Among several, it takes the
 * first of those that share the most folders with `near`. */
static cbl_bench_file find_file(const listing *l, const json_t *patterns, const char *near)
{
    cbl_bench_file found = {0};
    for (size_t p = 0; p < json_array_size(patterns); p++) {
        const char *whole = json_string_value(json_array_get(patterns, p)),
                   *variable = whole + strcspn(whole, ":");
        const char *pattern = cbl_bench_text(l->bench, "%.*s", (int)(variable - whole), whole);
        for (int i = 0; i < l->found.count; i++) {
            const char *path = l->found.paths[i];
            if (found.file && shared_folders(path, near) <= shared_folders(found.file, near)) continue;
            if (matches_tail(path, pattern))
                found = (cbl_bench_file){path, cbl_bench_text(l->bench, "%s%s", path, variable)};
        }
    }
    return found;
}

static bool matches_any(const char *path, const json_t *patterns)
{
    for (size_t p = 0; p < json_array_size(patterns); p++)
        if (matches_tail(path, json_string_value(json_array_get(patterns, p)))) return true;
    return false;
}

/* The file that matches a pattern, and has the name of `cube` but for its extension. NULL if there is none.
 */
static const char *labels_of_tile(const listing *l, const json_t *patterns, const char *cube)
{
    const char *name = cbl_base_name(cube);
    const size_t length = cbl_extension(name) - name;
    for (int i = 0; i < l->found.count; i++) {
        const char *path = l->found.paths[i], *other = cbl_base_name(path);
        if (path != cube && !strncasecmp(other, name, length) && other + length == cbl_extension(other) &&
            matches_any(path, patterns))
            return path;
    }
    return NULL;
}

/* Adds a data set of tiles as one scene. Returns a phrase for what is missing, or NULL. */
static const char *add_tiled_scene(const listing *l, const char *name, const json_t *data_set, int *tests)
{
    cbl_bench_scene scene = {.name = name, .own_name = name, .data_set = data_set, .is_test = true};
    for (int i = 0; i < l->found.count; i++) {
        const char *cube = l->found.paths[i];
        if (!matches_any(cube, json_object_get(data_set, "files"))) continue;
        const char *labels = labels_of_tile(l, json_object_get(data_set, "labels"), cube);
        if (!labels) continue;
        scene.tiles = cbl_pool_grow(&l->bench->pool, scene.tiles, scene.tile_count, sizeof *scene.tiles);
        if (!scene.tiles) return NULL; /* the pool has failed */
        scene.tiles[scene.tile_count++] = (cbl_bench_tile){cube, labels};
    }
    if (!scene.tile_count) return "its tiles with their labels";
    append_scene(l->bench, scene);
    ++*tests;
    return NULL;
}

/* Adds a data set that has no "test" list, and so is one scene with its labels. Returns a phrase for what is
 * missing, or NULL. */
static const char *add_labelled_scene(const listing *l, const char *name, const json_t *data_set, int *tests)
{
    if (json_is_true(json_object_get(data_set, "tiles"))) return add_tiled_scene(l, name, data_set, tests);
    cbl_bench *bench = l->bench;
    const cbl_bench_file cube = find_file(l, json_object_get(data_set, "files"), "");
    if (!cube.file) return "its cube";
    const char *variable = cbl_text_at(data_set, "variable");
    const cbl_bench_scene scene = {
        .name = name,
        .own_name = name,
        .file = cube.file,
        .path = *variable ? cbl_bench_text(bench, "%s:%s", cube.file, variable) : cube.path,
        .data_set = data_set,
        .is_test = !json_is_true(json_object_get(data_set, "source_only")),
        .labels = find_file(l, json_object_get(data_set, "labels"), cube.file),
        .train_labels = find_file(l, json_object_get(data_set, "train_labels"), cube.file),
        .test_labels = find_file(l, json_object_get(data_set, "test_labels"), cube.file)};
    if (!scene.labels.file && !(scene.train_labels.file && scene.test_labels.file))
        return scene.train_labels.file && json_object_get(data_set, "test_labels") ? "its test labels"
                                                                                   : "its labels";
    append_scene(bench, scene);
    *tests += scene.is_test;
    return NULL;
}

cbl_status cbl_find_scenes(cbl_bench *bench, const char *folder, cbl_error *err)
{
    char root[PATH_MAX];
    if (!realpath(folder, root))
        return cbl_fail(err, CBL_ERR_INPUT, "cannot read %s: %s", folder, strerror(errno));
    if (!cbl_is_folder(root))
        return cbl_fail(err, CBL_ERR_INPUT, "%s is a file; --data takes the folder of the unpacked data sets",
                        folder);
    listing l = {.bench = bench};
    if (!realpath(bench->folder, l.results)) *l.results = '\0';
    CBL_TRY(list(&l, cbl_bench_text(bench, "%s/", root), 0, err));

    const char *set_name, *all_missing = "";
    json_t *data_set, *notes = cbl_bench_pack(bench, "[]");
    int tests = 0;
    json_object_foreach (json_object_get(bench->recipe, "data"), set_name, data_set) {
        const bool has_many = json_object_get(data_set, "test");
        if (has_many) CBL_TRY(add_scenes(&l, set_name, data_set, err));
        const char *missing = has_many ? mark_tests(bench, set_name, data_set, &tests)
                                       : add_labelled_scene(&l, set_name, data_set, &tests);
        if (!missing) continue;
        bench->lacks_scenes |= !json_is_true(json_object_get(data_set, "source_only"));
        const char *source = cbl_text_at(data_set, "get");
        missing = cbl_bench_text(bench, "Not found, of the data set %s: %s.%s%s", set_name, missing,
                                 *source ? " " : "", source);
        json_array_append_new(notes, cbl_json_text(missing));
        all_missing = cbl_bench_text(bench, "%s\n  %s", all_missing, missing);
    }
    if (bench->pool.failed) return cbl_out_of_memory(err);
    if (!tests)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has none of the recipe's test scenes.%s", folder,
                        all_missing);
    for (size_t i = 0; i < json_array_size(notes); i++)
        cbl_bench_note(bench, json_string_value(json_array_get(notes, i)));
    return CBL_OK;
}

cbl_status cbl_read_size(cbl_bench_size *size, const char *path, cbl_error *err)
{
    cbl_result *facts;
    CBL_TRY(cbl_info(path, NULL, &facts, err));
    *size = (cbl_bench_size){.rows = (int)fmax(1, cbl_result_number(facts, "rows")),
                             .cols = (int)fmax(1, cbl_result_number(facts, "cols")),
                             .bands = (int)fmax(1, cbl_result_number(facts, "bands"))};
    cbl_result_free(facts);
    return CBL_OK;
}

static cbl_status add_file_checksum(const char *path, uint32_t *checksum, cbl_error *err)
{
    unsigned char bytes[1 << 16];
    FILE *file = fopen(path, "rbe");
    while (file && !feof(file) && !ferror(file)) {
        size_t count = fread(bytes, 1, sizeof bytes, file);
        *checksum = crc32_z(*checksum, bytes, count);
    }
    cbl_status status = !file || ferror(file)
                            ? cbl_fail(err, CBL_ERR_INPUT, "cannot read %s: %s", path, strerror(errno))
                            : CBL_OK;
    if (file) fclose(file);
    return status;
}

/* An ENVI header stands for all the files that share its stem. */
cbl_status cbl_add_checksum(cbl_bench *bench, const char *path, uint32_t *checksum, cbl_error *err)
{
    bool is_folder = cbl_is_folder(path);
    if (!is_folder && cbl_file_size(path) < 0)
        return cbl_fail(err, CBL_ERR_INPUT, "there is no file %s", path);
    if (!is_folder && !cbl_has_extension(path, ".hdr")) return add_file_checksum(path, checksum, err);
    const char *stem = is_folder ? cbl_bench_text(bench, "%s/", path)
                                 : cbl_bench_text(bench, "%.*s", (int)(cbl_extension(path) - path), path);
    cbl_paths files;
    CBL_TRY(cbl_list_files(&files, stem, &bench->pool, err));
    for (int i = 0; i < files.count; i++) {
        char next = files.paths[i][strlen(stem)];
        if (is_folder ? next != '.' : !next || next == '.')
            CBL_TRY(add_file_checksum(files.paths[i], checksum, err));
    }
    return CBL_OK;
}

cbl_status cbl_scene_checksum(cbl_bench *bench, cbl_bench_scene *scene, cbl_error *err)
{
    if (scene->has_checksum) return CBL_OK;
    CBL_TRY(cbl_task_report(&bench->progress, bench->done, scene->name, err));
    scene->checksum = 0;
    CBL_TRY(cbl_add_checksum(bench, scene->file, &scene->checksum, err));
    scene->has_checksum = true;
    return CBL_OK;
}

cbl_status cbl_find_external(const char **path, cbl_bench *bench, const char *stem, const char *input,
                             cbl_error *err)
{
    static const char *const endings[] = {"npy", "npz", "mat", "tif", "tiff", "hdr", "h5", "nc"};
    const char *prefix = cbl_bench_text(bench, "%s.", stem);
    cbl_paths files;
    if (cbl_list_files(&files, prefix, &bench->pool, NULL)) files.count = 0;
    *path = NULL;
    for (int i = 0; i < files.count; i++)
        for (int k = 0; k < CBL_COUNT(endings); k++) {
            if (strcasecmp(files.paths[i] + strlen(prefix), endings[k]) != 0) continue;
            if (*path)
                return cbl_fail(err, CBL_ERR_INPUT, "there are both %s and %s; keep one", *path,
                                files.paths[i]);
            *path = files.paths[i];
        }
    if (*path) return CBL_OK;
    char list[128];
    return cbl_fail(err, CBL_ERR_INPUT, "there is no %s%s; make it from %s", prefix,
                    cbl_list_names(list, sizeof list, endings, CBL_COUNT(endings)), input);
}
