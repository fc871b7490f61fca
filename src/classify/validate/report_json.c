#include "classify/validate/report_json.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

static const char record_key[] = "validation", spectra_name[] = "spectra";
static const char *const held_out_names[] = {[CBL_HOLD_CUBES] = "cubes",
                                             [CBL_HOLD_REGIONS] = "regions",
                                             [CBL_HOLD_BLOCKS] = "blocks",
                                             [CBL_HOLD_PIXELS] = "pixels"};

json_t *cbl_validation_json(const cbl_model *model)
{
    return json_object_get(model->training, record_key);
}

/* ---- Writing ---- */

json_t *cbl_confusion_json(const cbl_accuracy *accuracy)
{
    const int count = accuracy->classes.count;
    json_t *rows = json_array();
    for (int k = 0; k < count; k++) {
        json_t *row = json_array();
        for (int j = 0; j < count; j++)
            row = cbl_json_append(row, json_integer(accuracy->confusion[k * count + j]));
        rows = cbl_json_append(rows, row);
    }
    return rows;
}

static json_t *classes_json(const cbl_validation_report *report)
{
    const cbl_classes *classes = &report->accuracy.classes;
    const bool has_names = cbl_count_named_classes(classes) > 0;
    json_t *rows = json_array();
    for (int k = 0; k < classes->count; k++) {
        const cbl_class_accuracy *own = &report->accuracy.of_class[k];
        // clang-format off
        rows = cbl_json_append(rows, json_pack("{si so* si sb sI so so}",
            "id", classes->items[k].id,
            "name", has_names ? cbl_json_text(classes->items[k].name) : NULL,
            "regions", report->of_class[k].regions,
            "judged", report->of_class[k].is_reliable,
            "pixels", (json_int_t)own->labelled,
            "producers", cbl_json_real(own->producers),
            "users", cbl_json_real(own->users)));
        // clang-format on
    }
    return rows;
}

static json_t *near_labels_json(const cbl_near_labels *near)
{
    if (isnan(near->oa)) return json_null();
    return json_pack("{sf sI so}", "oa", near->oa, "pixels", (json_int_t)near->pixels, "share",
                     cbl_json_real(near->share));
}

cbl_status cbl_validation_report_store(cbl_model *model, const cbl_validation_report *report, cbl_error *err)
{
    const cbl_accuracy *accuracy = &report->accuracy;
    json_t *notes = json_array();
    for (int i = 0; i < report->note_count; i++)
        notes = cbl_json_append(notes, cbl_json_text(report->notes[i]));
    // clang-format off
    json_t *record = json_pack("{ss ss so so so so so so si si si sI sI so so so}",
        "scheme", report->held_out == CBL_HOLD_PIXELS ? "random" : "regions",
        "held_out", report->are_spectra ? spectra_name : held_out_names[report->held_out],
        "oa", cbl_json_real(accuracy->oa),
        "aa", cbl_json_real(accuracy->aa),
        "kappa", cbl_json_real(accuracy->kappa),
        "interval", cbl_json_reals(isnan(report->interval[0]) ? NULL : report->interval, 2),
        "near_labels", near_labels_json(&report->near),
        "map_oa", cbl_json_real(report->map_oa),
        "folds", report->folds,
        "buffer", report->buffer,
        "regions", report->regions,
        "pixels", (json_int_t)accuracy->pixels,
        "unknown", (json_int_t)accuracy->unclassified,
        "classes", classes_json(report),
        "confusion", cbl_confusion_json(accuracy),
        "notes", notes);
    // clang-format on
    return json_object_set_new(model->training, record_key, record) ? cbl_out_of_memory(err) : CBL_OK;
}

/* ---- Reading. Jansson's getters return NULL or 0 for NULL, and for a value of another type. ---- */

/* A number from `min` to 1, or else NaN. */
static double read_ratio(const json_t *value, double min)
{
    const double number = json_number_value(value);
    return json_is_number(value) && number >= min && number <= 1 ? number : NAN;
}

/* A whole number from 0 to INT_MAX, which also bounds the labels of a training set; or else 0. */
static int read_count(const json_t *value)
{
    const json_int_t number = json_integer_value(value);
    return number >= 0 && number <= INT_MAX ? (int)number : 0;
}

/* An unknown name reads as single pixels, which claims the least for the figures. */
static cbl_holdout_kind read_held_out(const char *name)
{
    if (!name) return CBL_HOLD_PIXELS;
    for (int i = 0; i < CBL_COUNT(held_out_names); i++)
        if (!strcmp(name, held_out_names[i])) return (cbl_holdout_kind)i;
    return CBL_HOLD_PIXELS;
}

/* The rows are those of the model's classes, in their order. */
static cbl_status read_classes(cbl_validation_report *report, cbl_pool *pool, const json_t *record,
                               const cbl_classes *classes, cbl_error *err)
{
    const json_t *rows = json_object_get(record, "classes"), *matrix = json_object_get(record, "confusion");
    const int count = CBL_MIN(classes->count, CBL_MAX_CLASSES);
    cbl_accuracy *accuracy = &report->accuracy;
    CBL_TRY(cbl_accuracy_start(accuracy, pool, &(cbl_classes){count, classes->items}, err));
    report->of_class = CBL_NEW(pool, cbl_class_validation, count);
    if (!report->of_class) return cbl_out_of_memory(err);
    for (int k = 0; k < count; k++) {
        const json_t *row = json_array_get(rows, k), *cells = json_array_get(matrix, k);
        report->of_class[k].regions = read_count(json_object_get(row, "regions"));
        report->of_class[k].is_reliable = json_is_true(json_object_get(row, "judged"));
        accuracy->of_class[k].labelled = read_count(json_object_get(row, "pixels"));
        accuracy->of_class[k].producers = read_ratio(json_object_get(row, "producers"), 0);
        accuracy->of_class[k].users = read_ratio(json_object_get(row, "users"), 0);
        for (int j = 0; j < count; j++)
            accuracy->confusion[k * count + j] = read_count(json_array_get(cells, j));
    }
    return CBL_OK;
}

static cbl_status read_notes(cbl_validation_report *report, cbl_pool *pool, const json_t *notes,
                             cbl_error *err)
{
    report->notes = CBL_NEW(pool, const char *, json_array_size(notes));
    if (!report->notes) return cbl_out_of_memory(err);
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        if (note) report->notes[report->note_count++] = note;
    }
    return CBL_OK;
}

cbl_status cbl_validation_report_load(cbl_validation_report **report, cbl_pool *pool, const cbl_model *model,
                                      cbl_error *err)
{
    const json_t *record = cbl_validation_json(model);
    *report = NULL;
    if (!json_is_object(record)) return CBL_OK;
    cbl_validation_report *r = *report = CBL_NEW(pool, cbl_validation_report, 1);
    if (!r) return cbl_out_of_memory(err);
    CBL_TRY(read_classes(r, pool, record, &model->classes, err));
    const char *held_out = json_string_value(json_object_get(record, "held_out"));
    r->held_out = read_held_out(held_out);
    r->are_spectra = held_out && !strcmp(held_out, spectra_name);
    r->accuracy.oa = read_ratio(json_object_get(record, "oa"), 0);
    r->accuracy.aa = read_ratio(json_object_get(record, "aa"), 0);
    r->accuracy.kappa = read_ratio(json_object_get(record, "kappa"), -1);
    for (int i = 0; i < 2; i++)
        r->interval[i] = read_ratio(json_array_get(json_object_get(record, "interval"), i), 0);
    r->folds = read_count(json_object_get(record, "folds"));
    r->buffer = read_count(json_object_get(record, "buffer"));
    r->regions = read_count(json_object_get(record, "regions"));
    r->accuracy.pixels = read_count(json_object_get(record, "pixels"));
    r->accuracy.unclassified = read_count(json_object_get(record, "unknown"));
    const json_t *near = json_object_get(record, "near_labels");
    r->near = (cbl_near_labels){.oa = read_ratio(json_object_get(near, "oa"), 0),
                                .pixels = read_count(json_object_get(near, "pixels")),
                                .share = read_ratio(json_object_get(near, "share"), 0)};
    r->map_oa = read_ratio(json_object_get(record, "map_oa"), 0);
    return read_notes(r, pool, json_object_get(record, "notes"), err);
}
