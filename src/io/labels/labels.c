#include "io/labels/labels.h"

#include <string.h>

#include "base/json.h"
#include "io/labels/format.h"
#include "io/text/text.h"
#include "labels/merge.h"
#include "labels/numbering.h"

/* The caller leaves the reader's path and raw unset. */
static cbl_status read_draft(cbl_raw_labels *raw, cbl_label_reader reader, const char *path, cbl_error *err)
{
    static const cbl_label_options none;
    cbl_labels *labels = &raw->labels;
    const char *name = cbl_pool_printf(&labels->pool, "%s", path);
    if (!name) return cbl_out_of_memory(err);
    labels->name = name;
    if (reader.target) {
        labels->grid =
            (cbl_cube_info){.rows = reader.target->info.rows, .cols = reader.target->info.cols, .bands = 1};
        cbl_copy_position(&labels->grid, &reader.target->info, &labels->pool);
    }
    if (!reader.options) reader.options = &none;
    reader.raw = raw;
    cbl_status status = cbl_read_label_format(&reader, err);
    if (!status && (reader.pool.failed || labels->pool.failed)) status = cbl_out_of_memory(err);
    cbl_pool_free(&reader.pool);
    if (status) return status;
    if (!labels->grid.rows && !reader.description)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has coordinates but no pixels of its own; give a raster here, or save its "
                        "features as two files. "
                        "Training on it needs no split: it holds out whole polygons by itself",
                        path);
    cbl_raw_labels_resolve(raw, reader.job);
    return CBL_OK;
}

/* The first raw that was read from the same file. */
static cbl_raw_labels *original_of(const cbl_label_set *set, const char *path)
{
    for (int i = 0; i < set->count; i++)
        if (!strcmp(set->files[i].labels.name, path)) return &set->files[i];
    return NULL;
}

cbl_status cbl_label_set_add(cbl_label_set *set, cbl_job *job, const char *path, const cbl_source *target,
                             const cbl_label_options *options, cbl_error *err)
{
    cbl_raw_labels *files = cbl_pool_grow(&set->pool, set->files, set->count, sizeof *files);
    if (!files) return cbl_out_of_memory(err);
    set->files = files;
    cbl_raw_labels *original = original_of(set, path), *raw = &files[set->count++];
    raw->labels.name = ""; /* in case reading fails before the name is set */
    CBL_TRY(read_draft(
        raw, (cbl_label_reader){.job = job, .target = target, .options = options, .is_repeat = original},
        path, err));
    if (original) cbl_raw_labels_merge_outcomes(original, raw);
    return CBL_OK;
}

static const char *cause_of_emptiness(const cbl_raw_labels *raw)
{
    return raw->feature_count && !raw->entries
               ? "no feature has a class, and 0 means unlabelled; check --field"
               : raw->cause;
}

static void report_losses(cbl_label_set *set, cbl_raw_labels *raw, const cbl_job *job)
{
    cbl_raw_labels_report_lost(raw, job);
    if (original_of(set, raw->labels.name) != raw) return;
    char list[512] = "";
    for (int e = 0; e < raw->entries; e++) {
        const cbl_class *class = &raw->legend[e].class;
        if (cbl_class_index(&set->classes, class->id) >= 0) continue;
        if (class->name)
            cbl_append_item(list, sizeof list, "%s", class->name);
        else
            cbl_append_item(list, sizeof list, "%d", class->id);
    }
    if (*list) cbl_notice(job, "%s: classes left without a pixel: %s", raw->labels.name, list);
}

/* Numbers the classes, and moves the labels out of the files. */
static cbl_status assign_class_ids(cbl_label_set *set, const cbl_job *job, cbl_error *err)
{
    cbl_labels *items = CBL_NEW(&set->pool, cbl_labels, set->count);
    if (!items) return cbl_out_of_memory(err);
    CBL_TRY(cbl_number_classes(&set->classes, set->files, set->count, job, &set->pool, err));
    set->items = items;
    if (set->classes.count)
        for (int i = 0; i < set->count; i++) report_losses(set, &set->files[i], job);
    for (int i = 0; i < set->count; i++) {
        items[i] = set->files[i].labels;
        set->files[i].labels = (cbl_labels){0};
    }
    return CBL_OK;
}

cbl_status cbl_label_set_finish(cbl_label_set *set, const cbl_job *job, cbl_error *err)
{
    if (!set->count) return cbl_fail(err, CBL_ERR_INPUT, "there are no label files");
    CBL_TRY(assign_class_ids(set, job, err));
    if (set->classes.count) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "%s%s has no labelled pixel: %s",
                    set->count > 1 ? "no cube has labels; " : "", set->items[0].name,
                    cause_of_emptiness(&set->files[0]));
}

void cbl_label_set_free(cbl_label_set *set)
{
    for (int i = 0; i < set->count; i++) {
        if (set->items) cbl_labels_free(&set->items[i]);
        cbl_raw_labels_free(&set->files[i]);
    }
    cbl_pool_free(&set->pool);
    *set = (cbl_label_set){0};
}

cbl_status cbl_read_labels(cbl_labels *labels, cbl_job *job, const char *path, const cbl_source *target,
                           const cbl_label_options *options, cbl_error *err)
{
    cbl_label_set set = {0};
    cbl_status status = cbl_label_set_add(&set, job, path, target, options, err);
    if (!status) status = cbl_label_set_finish(&set, job, err);
    if (!status) {
        *labels = set.items[0];
        set.items[0] = (cbl_labels){0};
    }
    cbl_label_set_free(&set);
    return status;
}

/* Makes all classes one. */
static cbl_status merge_all_classes(cbl_labels *labels, cbl_error *err)
{
    for (size_t i = 0; i < labels->count; i++) labels->items[i].id = 1;
    labels->made_up_ids = false;
    return cbl_labels_complete(labels, labels->name, &labels->grid, &(cbl_classes){0}, err);
}

cbl_status cbl_read_label_files(cbl_labels *labels, cbl_job *job, const cbl_texts *paths,
                                const cbl_source *target, const cbl_label_options *options, cbl_error *err)
{
    cbl_label_options shared = *options;
    shared.are_shared |= paths->count > 1;
    cbl_status status = CBL_OK;
    for (int i = 0; i < paths->count && !status; i++) {
        cbl_labels more = {0}, *own = i ? &more : labels;
        status = cbl_read_labels(own, job, paths->items[i], target, &shared, err);
        if (!status && options->ignores_classes) status = merge_all_classes(own, err);
        if (!status && i) status = cbl_labels_merge(labels, &more, job, err);
        cbl_labels_free(&more);
    }
    return status;
}

static json_t *count_features(const cbl_raw_labels *raw)
{
    json_t *classes = json_array();
    for (int e = 0; e < raw->entries; e++) {
        const cbl_legend_entry *entry = &raw->legend[e];
        json_t *row = json_pack("{si so sI}", "id", entry->class.id, "name", cbl_json_text(entry->class.name),
                                "features", (json_int_t)entry->features);
        size_t at = 0;
        for (int other = 0; other < e; other++) at += raw->legend[other].class.id < entry->class.id;
        if (json_array_insert_new(classes, at, row)) {
            json_decref(classes);
            return NULL;
        }
    }
    return classes;
}

static cbl_status describe(json_t *description, cbl_raw_labels *raw, cbl_label_reader reader,
                           const char *path, cbl_error *err)
{
    cbl_classes classes;
    CBL_TRY(read_draft(raw, reader, path, err));
    CBL_TRY(cbl_number_classes(&classes, raw, 1, reader.job, &raw->pool, err));
    if (raw->labels.grid.rows || !raw->numbered) return CBL_OK;
    json_t *counts =
        json_pack("{si so}", "features", raw->feature_count, "classes",
                  json_is_string(json_object_get(description, "field")) ? count_features(raw) : json_null());
    return json_object_update_new(description, counts) ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_describe_labels(json_t **description, cbl_labels *labels, cbl_job *job, const char *path,
                               const cbl_label_options *options, cbl_error *err)
{
    if (!(*description = json_pack("{ss}", "kind", "labels"))) return cbl_out_of_memory(err);
    cbl_raw_labels raw = {0};
    cbl_status status =
        describe(*description, &raw,
                 (cbl_label_reader){.job = job, .options = options, .description = *description}, path, err);
    if (status || (!raw.numbered && !raw.labels.count)) {
        json_decref(*description);
        *description = NULL;
    } else {
        *labels = raw.labels;
        raw.labels = (cbl_labels){0};
    }
    cbl_raw_labels_free(&raw);
    return status;
}

cbl_status cbl_write_labels(cbl_sink **sink, cbl_job *job, const char *path, const cbl_labels *labels,
                            const cbl_write_options *options, cbl_error *err)
{
    CBL_TRY(cbl_create_map(sink, job, path, &labels->grid, &labels->classes, options, err));
    CBL_TRY(cbl_labels_to_sink(labels, job, *sink, err));
    return (*sink)->flush(*sink, err);
}
