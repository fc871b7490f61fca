#include "classify/validate/report.h"

#include <math.h>

#include "labels/accuracy.h"
#include "labels/interval.h"

/* With fewer regions, a class's figure tells which of them happen to be alike. */
enum { FEWEST_REGIONS = 3 };

typedef struct {
    const cbl_evidence *e;
    cbl_accuracy accuracy;
    cbl_pool pool;
} judge;

static bool measure(judge *j)
{
    const cbl_evidence *e = j->e;
    cbl_labels truth = {.name = "the labels", .count = e->count, .classes = *e->classes};
    truth.items = CBL_NEW(&j->pool, cbl_label, e->count);
    int *given = CBL_NEW(&j->pool, int, e->count);
    if (j->pool.failed) return false;
    for (size_t i = 0; i < e->count; i++) {
        truth.items[i].id = e->classes->items[e->votes[i].truth].id;
        given[i] = e->classes->items[e->votes[i].given].id;
    }
    return !cbl_accuracy_of_ids(&j->accuracy, &truth, given, e->classes, &(cbl_error){0});
}

/* The place in the accuracy, which lists only the classes that occur, of the model's class `k`; or -1. */
static int place_of(const judge *j, int k)
{
    return cbl_class_index(&j->accuracy.classes, j->e->classes->items[k].id);
}

static cbl_class_accuracy accuracy_of(const judge *j, int k)
{
    const int place = place_of(j, k);
    return place < 0 ? (cbl_class_accuracy){.producers = NAN, .users = NAN} : j->accuracy.of_class[place];
}

static bool has_regions(const judge *j, int k)
{
    return j->e->plan->held_out == CBL_HOLD_PIXELS || j->e->plan->class_regions[k] >= FEWEST_REGIONS;
}

static json_t *list_classes(const judge *j)
{
    const cbl_classes *classes = j->e->classes;
    bool named = false;
    for (int k = 0; k < classes->count; k++) named |= classes->items[k].name != NULL;
    json_t *rows = json_array();
    for (int k = 0; k < classes->count; k++) {
        const cbl_class_accuracy own = accuracy_of(j, k);
        rows = cbl_json_append(
            rows, json_pack("{si so* si sb sI so so}", "id", classes->items[k].id, "name",
                            named ? cbl_json_text(classes->items[k].name) : NULL, "regions",
                            j->e->plan->class_regions[k], "judged", own.labelled && has_regions(j, k),
                            "pixels", (json_int_t)own.labelled, "producers", cbl_json_real(own.producers),
                            "users", cbl_json_real(own.labelled ? own.users : NAN)));
    }
    return rows;
}

static json_t *list_confusion(const judge *j)
{
    json_t *rows = json_array();
    for (int k = 0; k < j->e->classes->count; k++) {
        json_t *row = json_array();
        for (int other = 0, truth = place_of(j, k); other < j->e->classes->count; other++) {
            const int given = place_of(j, other), width = j->accuracy.classes.count;
            const bool occurs = truth >= 0 && given >= 0;
            row =
                cbl_json_append(row, json_integer(occurs ? j->accuracy.confusion[truth * width + given] : 0));
        }
        rows = cbl_json_append(rows, row);
    }
    return rows;
}

/* Names the classes that were, or were not, scored, and yet cannot be judged. */
static json_t *note_classes(json_t *notes, judge *j, bool scored, const char *consequence)
{
    const char *list = "";
    int count = 0;
    for (int k = 0; k < j->e->classes->count && list; k++) {
        if ((accuracy_of(j, k).labelled > 0) != scored || (scored && has_regions(j, k))) continue;
        const cbl_class *item = &j->e->classes->items[k];
        const char *name = item->name ? item->name : cbl_pool_printf(&j->pool, "%d", item->id);
        list = name ? cbl_pool_printf(&j->pool, "%s%s%s", list, count++ ? ", " : "", name) : NULL;
    }
    if (!count || !list) return notes;
    return cbl_json_append(notes, cbl_json_text(cbl_pool_printf(&j->pool, "%s: class%s %s.", consequence,
                                                                count > 1 ? "es" : "", list)));
}

static const char *caveat(const cbl_evidence *e)
{
    if (!e->count && e->out_of_time) return "--minutes left no time to validate.";
    if (!e->count)
        return e->plan->held_out == CBL_HOLD_PIXELS ? "No class has enough labels to be judged."
                                                    : "Every class has too few regions to be judged. Label "
                                                      "each in three or more separate places.";
    if (e->plan->held_out == CBL_HOLD_PIXELS)
        return "Held-out pixels lie beside training pixels, so accuracy on new ground may be far lower.";
    if (e->plan->held_out == CBL_HOLD_BLOCKS)
        return "Most classes lie in one region, so parts of it were held out. Accuracy on new ground may be "
               "far lower.";
    return NULL;
}

static json_t *list_notes(judge *j)
{
    const cbl_evidence *e = j->e;
    json_t *notes = json_array();
    if (caveat(e)) notes = cbl_json_append(notes, json_string(caveat(e)));
    if (!e->count) return notes;
    if (e->out_of_time)
        notes = cbl_json_append(notes, json_sprintf("--minutes left time for only %d of the %d folds.",
                                                    e->folds, e->plan->count));
    notes = note_classes(notes, j, false,
                         e->folds < e->plan->count
                             ? "Not held out, or too few regions to be judged, and so not in these figures"
                             : "Too few regions to be held out, and so not in these figures");
    return note_classes(notes, j, true, "Too few regions to be judged");
}

static json_t *describe(judge *j)
{
    const cbl_evidence *e = j->e;
    cbl_unit_score *units = CBL_NEW(&j->pool, cbl_unit_score, e->plan->units);
    if (!units || !measure(j)) return NULL;
    for (const cbl_holdout_prediction *vote = e->votes; vote < e->votes + e->count; vote++) {
        units[vote->unit].pixels++;
        units[vote->unit].right += vote->truth == vote->given;
    }
    int scored = 0;
    for (int unit = 0; unit < e->plan->units; unit++)
        if (units[unit].pixels > 0) units[scored++] = units[unit];
    double interval[2];
    if (scored) cbl_accuracy_interval(interval, units, scored, e->seed);

    static const char *const holds[] = {"cubes", "regions", "blocks", "pixels"};
    const cbl_accuracy *a = &j->accuracy;
    return json_pack("{ss ss so so so so si si si sI so so so}", "scheme",
                     e->plan->held_out == CBL_HOLD_PIXELS ? "random" : "regions", "held_out",
                     holds[e->plan->held_out], "oa", cbl_json_real(a->oa), "aa", cbl_json_real(a->aa),
                     "kappa", cbl_json_real(a->kappa), "interval",
                     cbl_json_reals(scored ? interval : NULL, 2), "folds", e->folds, "buffer",
                     e->plan->buffer, "regions", scored, "pixels", (json_int_t)e->count, "classes",
                     list_classes(j), "confusion", list_confusion(j), "notes", list_notes(j));
}

json_t *cbl_verdict(const cbl_evidence *evidence)
{
    judge j = {.e = evidence};
    json_t *record = describe(&j);
    cbl_accuracy_free(&j.accuracy);
    cbl_pool_free(&j.pool);
    return record;
}
