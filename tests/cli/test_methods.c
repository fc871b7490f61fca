/* The list of methods, and the commands of two words. */
#include <stdio.h>
#include <string.h>

#include "support/tool.h"

static const char *text(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    assert_non_null(value);
    return value;
}

TEST(every_method_is_described_and_each_task_has_one_default)
{
    const json_t *methods = json_object_get(run_ok("methods", "--json").json, "methods");
    assert_true(json_array_size(methods) >= 5);
    char defaults[256] = "";
    for (size_t i = 0; i < json_array_size(methods); i++) {
        const json_t *method = json_array_get(methods, i), *options = json_object_get(method, "options");
        assert_true(*text(method, "summary") && *text(method, "source"));
        for (size_t k = 0; k < json_array_size(options); k++)
            assert_true(*text(json_array_get(options, k), "help"));
        size_t used = strlen(defaults);
        if (json_is_true(json_object_get(method, "default")))
            snprintf(defaults + used, sizeof defaults - used, "%s=%s ", text(method, "task"),
                     text(method, "name"));
    }
    assert_string_equal(defaults, "upscale=eigen upscale=regress classify=cascade ");
}

TEST(networks_are_grouped_as_in_the_survey)
{
    static const char *const order[] = {"without a network",
                                        "\n  svm ",
                                        "with spectral networks",
                                        "with spatial networks",
                                        "\n  cnn2d ",
                                        "with spectral-spatial networks",
                                        "\n  dffn ",
                                        NULL};
    const char *rest = run_ok("methods").out;
    for (const char *const *words = order; *words; words++) {
        assert_contains(rest, *words);
        rest = strstr(rest, *words);
    }
    assert_contains(run_ok("methods", "dffn").out, "preset=article sets pcs=3 patch=25");
}

TEST(a_name_picks_one_method)
{
    tool_run run = run_ok("methods", "RDCNN");
    assert_contains(run.out, "rdcnn (upscale)");
    assert_contains(run.out, "bottleneck=N");
    assert_null(strstr(run.out, "svm"));
    run_fails(2, "did you mean 'dffn'?", "methods", "dfnn");
}

TEST(train_needs_its_second_word_and_an_output)
{
    run_fails(2, "upscaler or classifier", "train");
    run_fails(2, "upscaler or classifier", "train", "upscalr", "a.npy");
    run_fails(2, "-o MODEL is missing", "train", "upscaler", "a.npy", "b.npy", "--scale", "2");
    run_fails(2, "at least one cube", "train", "upscaler", "-o", scratch("m.safetensors"), "--scale", "2");
    run_fails(1, "none.npy", "train", "--scale", "2", "upscaler", "-o", scratch("m.safetensors"),
              (INDIAN_PINES "/cube.npy"), scratch("none.npy"));
    assert_int_equal(scratch_count(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_method_is_described_and_each_task_has_one_default),
        SCRATCH_TEST(networks_are_grouped_as_in_the_survey),
        SCRATCH_TEST(a_name_picks_one_method),
        SCRATCH_TEST(train_needs_its_second_word_and_an_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
