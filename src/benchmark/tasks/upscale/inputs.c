#include "benchmark/tasks/upscale/inputs.h"

#include "base/numbers.h"
#include "benchmark/api_calls.h"
#include "benchmark/data_sets.h"
#include "benchmark/tasks/upscale/real_guide.h"
#include "imaging/blur.h"

CBL_TWO_PATHS(convert)
CBL_TWO_PATHS(degrade)

const char *cbl_blur_of_case(const json_t *conditions)
{
    const char *blur = json_string_value(json_object_get(conditions, "blur"));
    return blur ? blur : CBL_DEFAULT_BLUR;
}

json_t *cbl_scene_setting(const cbl_bench_scene *scene, const char *key)
{
    const json_t *settings = json_object_get(scene->data_set, key);
    const char *name = cbl_find_member(settings, scene->own_name);
    return json_object_get(settings, name ? name : "*");
}

const char *cbl_bench_cube_path(cbl_bench *bench, const char *name)
{
    const char *format = cbl_text_at(bench->recipe, "format");
    return cbl_bench_path(bench, "%s.%s", name, *format ? format + (*format == '.') : "tif");
}

static const char *truth_name(cbl_bench *bench, const cbl_bench_scene *scene)
{
    return cbl_bench_text(bench, "truth/%s", scene->name);
}

const char *cbl_bench_truth_path(cbl_bench *bench, const cbl_bench_scene *scene)
{
    return cbl_bench_cube_path(bench, truth_name(bench, scene));
}

cbl_status cbl_bench_copy_window(cbl_bench *bench, const char *from, const char *to, cbl_window w,
                                 json_t **result, cbl_error *err)
{
    const json_t *flags = cbl_bench_pack(bench, "{ss}", "window",
                                         cbl_bench_text(bench, "%d,%d,%d,%d", w.col, w.row, w.cols, w.rows));
    const cbl_bench_command command = {
        .function = convert, .paths = (const char *[]){from, to}, .count = 2, .flags = flags};
    return cbl_bench_call(bench, &command, result, err);
}

/* The part of a scene that is the truth: the recipe's central crop, or all of it. */
static cbl_window tested_window(const cbl_bench *bench, cbl_bench_size scene)
{
    const int side = cbl_count_at(bench->recipe, "crop"),
              rows = side ? CBL_MIN(side, scene.rows) : scene.rows,
              cols = side ? CBL_MIN(side, scene.cols) : scene.cols;
    return (cbl_window){
        .row = (scene.rows - rows) / 2, .col = (scene.cols - cols) / 2, .rows = rows, .cols = cols};
}

static cbl_status make_truth(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    const cbl_bench_scene *scene = step->context;
    cbl_bench_size size;
    CBL_TRY(cbl_read_size(&size, scene->path, err));
    return cbl_bench_copy_window(bench, scene->path, step->outputs[0], tested_window(bench, size),
                                 &step->result, err);
}

typedef struct {
    const cbl_bench_run *run;
    const char *truth;
    cbl_bench_file real_guide;
} reduction;

static cbl_status write_real_guide(cbl_bench *bench, const reduction *r, const char *path, cbl_error *err)
{
    cbl_bench_size scene;
    CBL_TRY(cbl_read_size(&scene, r->run->scene->path, err));
    const int scale = cbl_count_at(r->run->conditions, "scale");
    cbl_window window = tested_window(bench, scene);
    window.rows -= window.rows % scale;
    window.cols -= window.cols % scale;
    return cbl_write_real_guide(bench, r->real_guide.path, scene, window, path, err);
}

static cbl_status make_reduced(cbl_bench *bench, cbl_bench_step *step, cbl_error *err)
{
    const reduction *r = step->context;
    const char *guide = step->outputs[1];
    const cbl_bench_command command = {.function = degrade,
                                       .paths = (const char *[]){r->truth, step->outputs[0]},
                                       .count = 2,
                                       .flags = json_object_get(step->settings, "degrade"),
                                       .files = {{"guide", r->real_guide.file ? NULL : guide}}};
    CBL_TRY(cbl_bench_call(bench, &command, &step->result, err));
    if (guide) return r->real_guide.file ? write_real_guide(bench, r, guide, err) : CBL_OK;
    /* A guide from other settings must not be taken for this step's by a later run. */
    remove(cbl_bench_cube_path(bench, cbl_bench_text(bench, "%s-guide", step->name)));
    return CBL_OK;
}

static cbl_status prepare_truth(cbl_bench_step *truth, cbl_bench *bench, cbl_bench_scene *scene,
                                cbl_error *err)
{
    CBL_TRY(cbl_scene_checksum(bench, scene, err));
    json_t *settings =
        cbl_bench_pack(bench, "{ss ss sI ss sO?}", "version", cbl_version(), "scene", scene->name, "checksum",
                       (json_int_t)scene->checksum, "variable", cbl_text_at(scene->data_set, "variable"),
                       "crop", json_object_get(bench->recipe, "crop"));
    *truth = (cbl_bench_step){.name = truth_name(bench, scene),
                              .settings = settings,
                              .outputs = {cbl_bench_truth_path(bench, scene)},
                              .make = make_truth,
                              .context = scene};
    return cbl_bench_run_step(bench, truth, err);
}

cbl_status cbl_bench_prepare_inputs(cbl_bench_inputs *inputs, cbl_bench *bench, const cbl_bench_run *run,
                                    bool needs_guide, cbl_error *err)
{
    CBL_TRY(prepare_truth(&inputs->truth, bench, run->scene, err));
    const json_t *setting = cbl_scene_setting(run->scene, "real_guides");
    const reduction r = {run, inputs->truth.outputs[0], cbl_find_real_guide(bench, run->scene, setting)};
    json_t *real_guide = NULL;
    if (r.real_guide.file) {
        uint32_t checksum = 0;
        CBL_TRY(cbl_add_checksum(bench, r.real_guide.file, &checksum, err));
        real_guide = cbl_bench_pack(bench, "[OI]", setting, (json_int_t)checksum);
    }
    json_t *settings = cbl_bench_pack(
        bench, "{sO s{si ss sO? si} sO*}", "truth", inputs->truth.settings, "degrade", "scale",
        cbl_count_at(run->conditions, "scale"), "blur", cbl_blur_of_case(run->conditions), "snr",
        json_object_get(run->conditions, "snr"), "seed", bench->job->seed, "real_guides", real_guide);
    const bool has_guide = needs_guide || json_is_true(json_object_get(bench->recipe, "guides"));
    const char *name = cbl_bench_text(bench, "inputs/%s/%s", run->case_name, run->scene->name);
    inputs->reduced = (cbl_bench_step){
        .name = name,
        .settings = settings,
        .outputs = {cbl_bench_cube_path(bench, name),
                    has_guide ? cbl_bench_cube_path(bench, cbl_bench_text(bench, "%s-guide", name)) : NULL},
        .make = make_reduced,
        .context = &r};
    const cbl_status status = cbl_bench_run_step(bench, &inputs->reduced, err);
    inputs->reduced.context = NULL;
    return status;
}
