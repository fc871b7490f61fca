#include "labels/raw_labels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

cbl_status cbl_raw_labels_add_class(cbl_raw_labels *raw, cbl_legend_entry entry, cbl_error *err)
{
    if (raw->entries == CBL_MAX_CLASSES)
        return cbl_fail(err, CBL_ERR_INPUT, "it has more than %d different values, too many for classes",
                        CBL_MAX_CLASSES);
    cbl_pool *pool = &raw->labels.pool;
    char *name = entry.class.name ? cbl_pool_printf(pool, "%s", entry.class.name) : NULL;
    for (char *c = name; c && *c; c++)
        if ((unsigned char)*c < ' ') *c = ' '; /* names are printed in tables */
    entry.class.name = name;
    cbl_legend_entry *legend = cbl_pool_grow(pool, raw->legend, raw->entries, sizeof entry);
    if (pool->failed) return cbl_out_of_memory(err);
    raw->legend = legend;
    legend[raw->entries++] = entry;
    return CBL_OK;
}

bool cbl_is_missing_value(const char *value)
{
    static const char *const spellings[] = {"",     "-",   "?",   "NA",   "N/A",  "n/a",    "#N/A",
                                            "<NA>", "NaN", "nan", "NULL", "null", "<Null>", "-9999"};
    for (int i = 0; i < CBL_COUNT(spellings); i++)
        if (!strcmp(value, spellings[i])) return true;
    return false;
}

/* Parses a class id written as "7", "07", "7.0" or "7,0". Anything else gives -1 and is taken for a name,
 * even if it is a number. So is "7,000", where the comma may separate thousands. */
static int parse_id(const char *value)
{
    size_t digits = strspn(value, "0123456789");
    const char *rest = value + digits;
    if (*rest == '.' || (*rest == ',' && strlen(rest) != sizeof "000")) rest += 1 + strspn(rest + 1, "0");
    long id = digits && !*rest ? strtol(value, NULL, 10) : -1;
    return id <= CBL_MAX_CLASS_ID ? (int)id : -1;
}

cbl_status cbl_raw_labels_key(int *key, cbl_raw_labels *raw, const char *value, cbl_error *err)
{
    const int id = parse_id(value);
    *key = 0;
    if (id == 0 || cbl_is_missing_value(value)) return CBL_OK;
    for (int exact = 1; exact >= 0; exact--) /* exact matches first, as they are quicker to find */
        for (int e = 0; e < raw->entries; e++) {
            const cbl_class *class = &raw->legend[e].class;
            *key = raw->legend[e].key;
            if (id > 0 ? class->id == id
                       : class->name &&
                             (exact ? !strcmp(class->name, value) : cbl_same_class_name(class->name, value)))
                return CBL_OK;
        }
    *key = raw->entries + 1;
    cbl_class class = id > 0 ? (cbl_class){.id = id} : (cbl_class){.name = value};
    return cbl_raw_labels_add_class(raw, (cbl_legend_entry){.key = *key, .class = class}, err);
}

cbl_status cbl_raw_labels_add_feature(cbl_raw_labels *raw, const cbl_job *job, cbl_vector_feature feature,
                                      int key, cbl_error *err)
{
    CBL_TRY(cbl_require_memory(job, (double)raw->pool.bytes, "the list of features", err));
    cbl_vector_feature *features =
        cbl_pool_grow(&raw->pool, raw->features, raw->feature_count, sizeof feature);
    if (!features) return cbl_out_of_memory(err);
    if (key)
        raw->legend[key - 1].features++;
    else
        feature.outcome = CBL_FEATURE_NO_CLASS;
    raw->features = features;
    features[raw->feature_count++] = feature;
    return CBL_OK;
}

void cbl_raw_labels_resolve(cbl_raw_labels *raw, const cbl_job *job)
{
    cbl_labels *labels = &raw->labels;
    cbl_vector_feature *features = raw->features;
    if (!features) return;
    cbl_labels_sort(labels);
    cbl_label *items = labels->items;
    int64_t first_conflict[2] = {0};
    size_t kept = 0;
    for (size_t first = 0, end; first < labels->count; first = end) {
        cbl_label label = items[first];
        const cbl_vector_feature *own = &features[label.feature - 1], *conflicting = NULL;
        for (end = first; end < labels->count && items[end].row == label.row && items[end].col == label.col;
             end++)
            if (items[end].id != label.id) conflicting = &features[items[end].feature - 1];
        for (size_t i = first; i < end; i++) {
            cbl_feature_outcome *outcome = &features[items[i].feature - 1].outcome;
            *outcome = conflicting ? CBL_MAX(*outcome, CBL_FEATURE_CONFLICTING) : CBL_FEATURE_USED;
        }
        if (own->is_point) label.feature = 0;
        if (!conflicting) {
            items[kept++] = label;
        } else if (!labels->conflicts++) {
            first_conflict[0] = own->number;
            first_conflict[1] = conflicting->number;
        }
    }
    labels->count = kept;
    if (!labels->conflicts) return;
    raw->cause = "different classes claim each of its pixels; check --field, and the coordinates";
    cbl_notice(job,
               "%s: pixels left unlabelled, as different classes conflict on them: %zu (first %ss %" PRId64
               " and %" PRId64 ")",
               labels->name, labels->conflicts, raw->numbered, first_conflict[0], first_conflict[1]);
}

void cbl_raw_labels_merge_outcomes(cbl_raw_labels *original, cbl_raw_labels *repeat)
{
    for (int i = 0; i < CBL_MIN(original->feature_count, repeat->feature_count); i++)
        original->features[i].outcome = CBL_MAX(original->features[i].outcome, repeat->features[i].outcome);
    cbl_pool_free(&repeat->pool);
    repeat->features = NULL;
    repeat->feature_count = 0;
}

void cbl_raw_labels_report_lost(cbl_raw_labels *raw, const cbl_job *job)
{
    enum { MAX_LISTED = 8 };
    static const char *const reasons[CBL_FEATURE_USED] = {"without a class (empty, or 0)",
                                                          "without coordinates", "outside the image",
                                                          "wholly in conflict with other classes"};
    for (cbl_feature_outcome outcome = 0; outcome < CBL_FEATURE_USED; outcome++) {
        char list[MAX_LISTED * 24] = "";
        int count = 0, used = 0;
        for (int i = 0; i < raw->feature_count; i++)
            if (raw->features[i].outcome == outcome && count++ < MAX_LISTED)
                used += snprintf(list + used, sizeof list - used, "%s%" PRId64, used ? ", " : "",
                                 raw->features[i].number);
        raw->labels.lost += count;
        if (count)
            cbl_notice(job, "%s: lost %d of %d features, %s: %s%s %s%s", raw->labels.name, count,
                       raw->feature_count, reasons[outcome], raw->numbered, count > 1 ? "s" : "", list,
                       count > MAX_LISTED ? ", ..." : "");
    }
}

void cbl_raw_labels_free(cbl_raw_labels *raw)
{
    cbl_labels_free(&raw->labels);
    cbl_pool_free(&raw->pool);
    *raw = (cbl_raw_labels){0};
}
