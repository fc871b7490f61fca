/* The validation report: its figures, its way through a model's JSON, and its page after damage. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "classify/validate/report_json.h"
#include "report/pages/accuracy.h"
#include "support/tool.h"

static const cbl_class class_items[] = {{.id = 2, .name = "wheat"}, {.id = 5}, {.id = 9, .name = "rye"}};

/* The first class has enough regions and the second too few. The third is predicted, but never tested. */
static cbl_model *validated_model(cbl_validation_report **report)
{
    static const cbl_holdout_prediction predictions[] = {{0, 0, 0}, {0, 0, 0}, {0, 1, 1},
                                                         {0, 2, 2}, {1, 1, 3}, {1, 1, 4}};
    cbl_model *model;
    assert_ok(cbl_model_new(&model, CBL_TASK_CLASSIFY, "svm", &(cbl_cube_info){.bands = 2}, &err));
    assert_ok(cbl_model_set_classes(model, &(cbl_classes){3, class_items}, &err));
    const cbl_folds plan = {
        .held_out = CBL_HOLD_REGIONS, .count = 3, .buffer = 4, .units = 6, .class_regions = (int[]){3, 2, 1}};
    const cbl_holdout_results results = {.plan = &plan,
                                         .classes = &model->classes,
                                         .predictions = predictions,
                                         .count = CBL_COUNT(predictions),
                                         .folds = 3,
                                         .near = &(cbl_near_labels){.oa = 0.9, .pixels = 40, .share = 0.25}};
    assert_ok(cbl_validation_report_new(report, &model->pool, &results, &err));
    assert_ok(cbl_validation_report_store(model, *report, &err));
    return model;
}

static const cbl_validation_report *load(const cbl_model *model)
{
    cbl_validation_report *report;
    assert_ok(cbl_validation_report_load(&report, &scratch_pool, model, &err));
    return report;
}

static const char *page_of(const cbl_validation_report *report)
{
    cbl_job job = cbl_job_default();
    cbl_page page = {.path = scratch("page.html")};
    remove(page.path);
    assert_ok(cbl_page_open(&page, &job, &err));
    cbl_page_begin(&page, "Test", "validation");
    cbl_page_headlines(&page, (cbl_fact[]){cbl_validation_headline(&page, report, false), {0}});
    cbl_page_map_estimate(&page, report);
    cbl_page_validation(&page, report, true);
    assert_ok(cbl_page_finish(&page, &err));
    json_t *result = json_object();
    assert_ok(cbl_page_commit(&page, result, &err));
    json_decref(result);
    cbl_page_close(&page);
    cbl_job_free(&job);
    return file_contents(scratch("page.html"), NULL);
}

TEST(the_figures_match_a_case_worked_by_hand)
{
    cbl_validation_report *report;
    cbl_model *model = validated_model(&report);
    assert_near(report->accuracy.oa, 4.0 / 6, 1e-12);
    assert_near(report->map_oa, 0.725, 1e-12);
    assert_near(report->accuracy.aa, 0.75, 1e-12);
    assert_true(isnan(report->accuracy.of_class[2].users));
    assert_int_equal(report->regions, 5);
    for (int k = 0; k < 3; k++) assert_int_equal(report->of_class[k].is_reliable, k == 0);
    assert_int_equal(report->note_count, 2);
    assert_contains(report->notes[0], "not in these figures: class rye.");
    assert_contains(report->notes[1], "to be judged: class 5.");
    cbl_model_free(model);
}

TEST(a_loaded_report_gives_the_same_record_and_the_same_page)
{
    cbl_validation_report *report;
    cbl_model *model = validated_model(&report);
    assert_string_equal(page_of(load(model)), page_of(report));
    json_t *first = json_incref(cbl_validation_json(model));
    assert_ok(cbl_validation_report_store(model, load(model), &err));
    assert_true(json_equal(first, cbl_validation_json(model)));
    json_decref(first);
    cbl_model_free(model);
}

/* Replaces each value inside `parent` in turn, at any depth, by `wrong`, and writes the model's page. */
static void damage_each_value(const cbl_model *model, json_t *parent, json_t *wrong)
{
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach (parent, key, value) {
        json_incref(value);
        json_object_set(parent, key, wrong);
        assert_contains(page_of(load(model)), "</html>");
        json_object_set_new(parent, key, value);
        damage_each_value(model, value, wrong);
    }
    json_array_foreach (parent, index, value) {
        json_incref(value);
        json_array_set(parent, index, wrong);
        assert_contains(page_of(load(model)), "</html>");
        json_array_set_new(parent, index, value);
        damage_each_value(model, value, wrong);
    }
}

TEST(a_damaged_record_still_gives_a_page)
{
    cbl_validation_report *report;
    cbl_model *model = validated_model(&report);
    json_t *wrong =
        json_loads("[null, \"x\", -1, 9223372036854775807, 1e308, {}, [[], 1, 2, 3, 4]]", 0, NULL);
    assert_non_null(wrong);
    for (size_t i = 0; i < json_array_size(wrong); i++)
        damage_each_value(model, model->training, json_array_get(wrong, i));
    json_decref(wrong);

    json_object_set_new(cbl_validation_json(model), "oa", json_real(7));
    assert_contains(page_of(load(model)), "Accuracy was not measured");
    json_object_clear(model->training);
    assert_null(load(model));
    cbl_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_figures_match_a_case_worked_by_hand),
        SCRATCH_TEST(a_loaded_report_gives_the_same_record_and_the_same_page),
        SCRATCH_TEST(a_damaged_record_still_gives_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
