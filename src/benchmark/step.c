#include "benchmark/step.h"

#include <unistd.h>

#include "base/file_lock.h"
#include "base/numbers.h"
#include "io/paths.h"

/* Returns the innermost key in which two unequal objects differ. */
static const char *differing_key(json_t *a, json_t *b)
{
    const char *key;
    json_t *value;
    json_object_foreach (a, key, value) {
        json_t *other = json_object_get(b, key);
        if (json_is_object(value) && json_is_object(other) && !json_equal(value, other))
            return differing_key(value, other);
        if (!json_equal(value, other)) return key;
    }
    json_object_foreach (b, key, value)
        if (!json_object_get(a, key)) return key;
    return "settings";
}

/* Sets step->result if the record at `path` has the same settings and all of the outputs still exist. */
static cbl_status load_saved_result(cbl_bench *bench, cbl_bench_step *step, const char *path, cbl_error *err)
{
    const json_t *record = step->always ? NULL : cbl_bench_read_json(bench, path);
    json_t *settings = json_object_get(record, "settings");
    if (settings && !json_equal(settings, step->settings)) {
        if (bench->job->overwrite) return CBL_OK;
        return cbl_fail(err, CBL_ERR_OUTPUT,
                        "%s was made with another '%s'; name a new folder, or add --overwrite to replace "
                        "whatever differs",
                        path, differing_key(step->settings, settings));
    }
    for (int i = 0; i < CBL_COUNT(step->outputs); i++)
        if (step->outputs[i] && access(step->outputs[i], F_OK) != 0) return CBL_OK;
    if (settings && json_is_object(json_object_get(record, "result")))
        step->result = json_object_get(record, "result");
    return CBL_OK;
}

static cbl_status load_or_make(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    const char *name = cbl_bench_text(bench, "%s.json", step->name),
               *path = cbl_bench_path(bench, "%s", name);
    const char *failure = json_string_value(json_object_get(bench->failures, name));
    if (failure) return cbl_fail(err, CBL_ERR_INPUT, "%s", failure);
    CBL_TRY(load_saved_result(bench, step, path, err));
    if (step->result) return CBL_OK;
    /* Remove the old record first, or an interruption could leave it beside outputs of other settings. */
    remove(path);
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

/* Several ranks may need the same step. One takes the lock and makes it, while the others wait and then find
 * it done. */
cbl_status cbl_bench_run_step(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    const char *lock_path = cbl_bench_path(bench, "%s.lock", step->name);
    CBL_TRY(cbl_make_folders(lock_path, &bench->pool, err));
    cbl_file_lock lock;
    CBL_TRY(cbl_file_lock_acquire(&lock, lock_path, &bench->progress, bench->done, err));
    const cbl_status status = load_or_make(bench, step, err);
    cbl_file_lock_release(&lock);
    return status;
}
