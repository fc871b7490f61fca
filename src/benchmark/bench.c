#include "benchmark/bench.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file_lock.h"
#include "base/numbers.h"
#include "base/output.h"
#include "io/paths.h"
#include "report/words.h"

static const char settings_file[] = "settings.json";

cbl_status cbl_bench_start(cbl_bench *bench, cbl_job *job, const char *folder, cbl_error *err)
{
    *bench = (cbl_bench){job, folder, .label = "", .kept = json_array(), .lock = -1};
    bench->runs = cbl_bench_pack(bench, "[]");
    bench->notes = cbl_bench_pack(bench, "[]");
    bench->failures = cbl_bench_pack(bench, "{}");
    bench->progress = cbl_task_start(job, "benchmark", 0);
    return bench->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

void cbl_bench_free(cbl_bench *bench)
{
    if (bench->job && bench->lock >= 0) close(bench->lock);
    json_decref(bench->kept);
    cbl_pool_free(&bench->pool);
}

const char *cbl_bench_text(cbl_bench *bench, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = CBL_NEW(&bench->pool, char, size);
    if (!text) return "";
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

json_t *cbl_bench_keep(cbl_bench *bench, json_t *value)
{
    if (json_array_append_new(bench->kept, value) == 0) return value;
    bench->pool.failed = true;
    return NULL;
}

void cbl_bench_note(cbl_bench *bench, const char *text)
{
    json_t *note = cbl_bench_keep(bench, cbl_json_text(text));
    for (size_t i = 0; i < json_array_size(bench->notes); i++)
        if (json_equal(note, json_array_get(bench->notes, i))) return;
    bench->pool.failed |= json_array_append(bench->notes, note) != 0;
    cbl_notice(bench->job, "%s", text);
}

/* NULL where it is absent or damaged. */
static json_t *read_json(cbl_bench *bench, const char *path)
{
    json_t *value = json_load_file(path, 0, NULL);
    return value ? cbl_bench_keep(bench, value) : NULL;
}

static bool has_visible_files(const char *folder)
{
    DIR *listing = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = *entry->d_name != '.';
    if (listing) closedir(listing);
    return found;
}

cbl_status cbl_bench_lock_folder(cbl_bench *bench, cbl_error *err)
{
    const char *folder = bench->folder;
    CBL_TRY(cbl_make_folders(cbl_bench_path(bench, "%s", ""), &bench->pool, err));
    if ((bench->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return cbl_fail(err, CBL_ERR_OUTPUT, "cannot write in the folder %s: %s", folder, strerror(errno));
    if (flock(bench->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return cbl_fail(err, CBL_ERR_OUTPUT, "another benchmark is running in %s", folder);
    const json_t *earlier =
        json_object_get(read_json(bench, cbl_bench_path(bench, "%s", settings_file)), "recipe");
    bool is_ours = json_equal(json_object_get(earlier, "name"), json_object_get(bench->recipe, "name"));
    if (!is_ours && !bench->job->overwrite && has_visible_files(folder))
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s holds %s%s; name a new folder, or add --overwrite", folder,
                        earlier ? "the results of " : "other files", cbl_text_at(earlier, "name"));
    if (is_ours) return CBL_OK;
    return cbl_bench_write(bench, settings_file, cbl_bench_put_json,
                           cbl_bench_pack(bench, "{sO}", "recipe", bench->recipe), err);
}

static cbl_status write_output(cbl_output *output, void (*write)(FILE *, const json_t *), const json_t *value,
                               cbl_error *err)
{
    FILE *file = fopen(output->temporary, "we");
    if (file) write(file, value);
    bool failed = !file || ferror(file);
    if ((file && fclose(file) != 0) || failed)
        return cbl_fail(err, CBL_ERR_OUTPUT, "cannot write %s: %s", output->path, strerror(errno));
    return cbl_output_commit(output, err);
}

cbl_status cbl_bench_write(cbl_bench *bench, const char *name, void (*write)(FILE *file, const json_t *value),
                           const json_t *value, cbl_error *err)
{
    const char *path = cbl_bench_path(bench, "%s", name);
    if (bench->pool.failed) return cbl_out_of_memory(err);
    if (cbl_is_input(bench->job, path))
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s is an input, so it cannot be an output; move it", path);
    cbl_job writer = {.overwrite = true}; /* a job of its own, as a job writes each name only once */
    cbl_output output;
    cbl_status status = cbl_output_open(&output, &writer, path, err);
    if (!status) status = write_output(&output, write, value, err);
    cbl_output_discard(&output);
    cbl_job_free(&writer);
    return status;
}

void cbl_bench_put_json(FILE *file, const json_t *value)
{
    json_dumpf(value, file, JSON_INDENT(2));
    fputc('\n', file);
}

/* The innermost key in which two unequal objects differ. */
static const char *difference(json_t *a, json_t *b)
{
    const char *key;
    json_t *value;
    json_object_foreach (a, key, value) {
        json_t *other = json_object_get(b, key);
        if (json_is_object(value) && json_is_object(other) && !json_equal(value, other))
            return difference(value, other);
        if (!json_equal(value, other)) return key;
    }
    json_object_foreach (b, key, value)
        if (!json_object_get(a, key)) return key;
    return "settings";
}

static cbl_status recall(cbl_bench *bench, cbl_bench_step *step, const char *path, cbl_error *err)
{
    const json_t *record = step->always ? NULL : read_json(bench, path);
    json_t *settings = json_object_get(record, "settings");
    if (settings && !json_equal(settings, step->settings)) {
        if (bench->job->overwrite) return CBL_OK;
        return cbl_fail(err, CBL_ERR_OUTPUT,
                        "%s was made with another '%s'; name a new folder, or add --overwrite to replace "
                        "whatever differs",
                        path, difference(step->settings, settings));
    }
    for (int i = 0; i < CBL_COUNT(step->outputs); i++)
        if (step->outputs[i] && access(step->outputs[i], F_OK) != 0) return CBL_OK;
    if (settings && json_is_object(json_object_get(record, "result")))
        step->result = json_object_get(record, "result");
    return CBL_OK;
}

static cbl_status do_step(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    const char *name = cbl_bench_text(bench, "%s.json", step->name),
               *path = cbl_bench_path(bench, "%s", name);
    const char *failure = json_string_value(json_object_get(bench->failures, name));
    if (failure) return cbl_fail(err, CBL_ERR_INPUT, "%s", failure);
    CBL_TRY(recall(bench, step, path, err));
    if (step->result) return CBL_OK;
    remove(path); /* or an interruption could leave it beside outputs of other settings */
    bench->steps_made++;
    cbl_status status = step->make(bench, step, err);
    if (status) {
        json_object_set_new(bench->failures, name, cbl_json_text(err->message));
        return status;
    }
    return cbl_bench_write(
        bench, name, cbl_bench_put_json,
        cbl_bench_pack(bench, "{sO sO}", "settings", step->settings, "result", step->result), err);
}

/* The members of a ranks may need the same step: one makes it, and the others wait and find it done. */
cbl_status cbl_bench_do(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    const char *lock = cbl_bench_path(bench, "%s.lock", step->name);
    CBL_TRY(cbl_make_folders(lock, &bench->pool, err));
    cbl_file_lock claim;
    CBL_TRY(cbl_file_lock_acquire(&claim, lock, &bench->progress, bench->done, err));
    const cbl_status status = do_step(bench, step, err);
    cbl_file_lock_release(&claim);
    return status;
}
