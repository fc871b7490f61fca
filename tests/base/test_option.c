#include <limits.h>
#include <math.h>

#include "base/json.h"
#include "base/option.h"
#include "base/unknown_name.h"
#include "support/check.h"

typedef struct {
    bool fast;
    int depth, width, loss;
    double rate, limit;
    size_t memory;
    const char *title;
    cbl_texts tags;
} settings;

static const cbl_option table[] = {
    {.name = "fast", .type = CBL_OPT_SWITCH, .offset = offsetof(settings, fast), .initial = "true"},
    {.name = "depth",
     .type = CBL_OPT_INT,
     .offset = offsetof(settings, depth),
     .initial = "3",
     .min = 0,
     .max = 9},
    {.name = "width", .type = CBL_OPT_INT, .offset = offsetof(settings, width), .min = 1, .max = INT_MAX},
    {.name = "loss",
     .type = CBL_OPT_CHOICE,
     .offset = offsetof(settings, loss),
     .initial = "l2",
     .choices = (const char *const[]){"l1", "l2", NULL}},
    {.name = "rate",
     .type = CBL_OPT_REAL,
     .offset = offsetof(settings, rate),
     .initial = "0.1",
     .min = 0,
     .max = 1},
    {.name = "limit", .type = CBL_OPT_REAL, .offset = offsetof(settings, limit), .min = 0, .max = INFINITY},
    {.name = "memory", .type = CBL_OPT_BYTES, .offset = offsetof(settings, memory)},
    {.name = "title", .type = CBL_OPT_TEXT, .offset = offsetof(settings, title)},
    {.name = "tags", .type = CBL_OPT_TEXTS, .offset = offsetof(settings, tags)},
    {0},
};

static settings values;

static cbl_status assign(const char *item)
{
    return cbl_option_assign(table, &(cbl_texts){1, {item}}, "net", &values, &err);
}

static void assert_json(json_t *got, const char *text)
{
    json_t *want = json_loads(text, JSON_DECODE_ANY, NULL);
    if (!json_equal(got, want)) fail_msg("%s is not %s", json_dumps(got, JSON_ENCODE_ANY), text);
    json_decref(got);
    json_decref(want);
}

TEST(defaults_replace_every_field)
{
    values = (settings){.width = 5, .limit = 2, .memory = 9, .title = "old", .tags.count = 2};
    cbl_option_defaults(table, &values);
    assert_true(isnan(values.limit));
    assert_json(cbl_option_values(table, &values),
                "{\"fast\": true, \"depth\": 3, \"loss\": \"l2\", \"rate\": 0.1}");
}

TEST(values_are_read_as_people_type_them)
{
    cbl_option_defaults(table, &values);
    cbl_texts items = {7, {"fast=No", "width=1e3", "loss=L1", "rate=.5", "title=a=b", "tags=x", "tags=y"}};
    assert_ok(cbl_option_assign(table, &items, "net", &values, &err));
    assert_json(cbl_option_values(table, &values),
                "{\"fast\": false, \"depth\": 3, \"width\": 1000, \"loss\": \"l1\", \"rate\": 0.5, "
                "\"title\": \"a=b\", \"tags\": [\"x\", \"y\"]}");
    const char *sizes[] = {"memory=1536M", "memory=1.5g", "memory=1.5 GB", "memory=1.5GiB",
                           "memory=1610612736"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        values.memory = 0;
        assert_ok(assign(sizes[i]));
        assert_int_equal(values.memory, 1610612736);
    }
}

TEST(bad_values_say_what_was_expected)
{
    const char *cases[][2] = {
        {"depth=10", "--set depth: expected a whole number from 0 to 9, not '10'"},
        {"depth=2.5", "a whole number"},
        {"depth=", "empty"},
        {"width=0", "at least 1"},
        {"width=99999999999", "from 1 to 2147483647"},
        {"rate=0,5", "a number, not '0,5'"},
        {"rate=nan", "a number"},
        {"limit=inf", "a number"},
        {"fast=maybe", "true or false"},
        {"loss=huber", "use l1 or l2"},
        {"memory=2X", "512M"},
        {"memory=G", "512M"},
        {"memory=-1G", "512M"},
        {"memory=1e30", "512M"},
        {"depth", "KEY=VALUE"},
        {"dpeth=1", "unknown net option 'dpeth'; did you mean 'depth'?"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(assign(cases[i][0]), CBL_ERR_USAGE, cases[i][1]);
    cbl_option_defaults(table, &values);
    for (int i = 0; i < CBL_MAX_REPEATS; i++) assert_ok(assign("tags=x"));
    assert_fails(assign("tags=x"), CBL_ERR_USAGE, "at most 64");
}

TEST(stored_values_come_back_exactly)
{
    settings saved = {
        .depth = 0, .loss = 0, .rate = 1.0 / 3, .limit = NAN, .memory = 77, .title = "t", .tags = {1, {"x"}}};
    json_t *stored = cbl_option_values(table, &saved);
    assert_ok(cbl_option_load(table, stored, &values, &err));
    assert_true(!values.fast && values.depth == 0 && values.loss == 0 && values.rate == 1.0 / 3 &&
                isnan(values.limit));
    assert_int_equal(values.memory, 77);
    assert_string_equal(values.title, "t");
    assert_string_equal(values.tags.items[0], "x");
    json_decref(stored);
}

TEST(stored_values_are_checked)
{
    const char *cases[][2] = {{"{\"depth\": 10}", "from 0 to 9"}, {"{\"depth\": \"3\"}", "'depth'"},
                              {"{\"fast\": 1}", "'fast'"},        {"{\"loss\": \"l3\"}", "'l3'"},
                              {"{\"title\": null}", "'title'"},   {"{\"tags\": [1]}", "'tags'"},
                              {"{\"other\": 1}", "unknown"},      {"[]", "missing"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        json_t *stored = json_loads(cases[i][0], 0, NULL);
        assert_fails(cbl_option_load(table, stored, &values, &err), CBL_ERR_INPUT, cases[i][1]);
        json_decref(stored);
    }
}

TEST(a_description_has_typed_defaults_and_limits)
{
    json_t *list = cbl_option_describe(table);
    assert_int_equal(json_array_size(list), 9);
    assert_json(json_incref(json_array_get(list, 1)),
                "{\"name\": \"depth\", \"type\": \"integer\", \"required\": false, \"default\": 3, "
                "\"min\": 0, \"max\": 9, \"choices\": null, \"placeholder\": null, \"help\": null}");
    assert_json(json_incref(json_object_get(json_array_get(list, 3), "choices")), "[\"l1\", \"l2\"]");
    json_decref(list);
}

TEST(a_mistyped_name_gets_the_nearest)
{
    const char *names[] = {"svm", "sct", "bicubic", "rdcnn"};
    assert_fails(cbl_fail_unknown(&err, "method", "smv", names, 4), CBL_ERR_USAGE, "did you mean 'svm'?");
    assert_fails(cbl_fail_unknown(&err, "method", "RDCNN", names, 4), CBL_ERR_USAGE, "did you mean 'rdcnn'?");
    assert_fails(cbl_fail_unknown(&err, "method", "bic", names, 4), CBL_ERR_USAGE, "did you mean 'bicubic'?");
    assert_fails(cbl_fail_unknown(&err, "method", "forest", names, 4), CBL_ERR_USAGE,
                 "use svm, sct, bicubic or rdcnn");
}

TEST(any_number_or_name_becomes_json)
{
    assert_json(cbl_json_reals((double[]){1.5, NAN, -INFINITY}, 3), "[1.5, null, null]");
    assert_json(cbl_json_text("bl\xc3\xa9"), "\"bl\\u00e9\"");
    assert_json(cbl_json_text("bl\xe9.tif\xc3"), "\"bl.tif\"");
    assert_json(cbl_json_text(NULL), "null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_replace_every_field),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(bad_values_say_what_was_expected),
        cmocka_unit_test(stored_values_come_back_exactly),
        cmocka_unit_test(stored_values_are_checked),
        cmocka_unit_test(a_description_has_typed_defaults_and_limits),
        cmocka_unit_test(a_mistyped_name_gets_the_nearest),
        cmocka_unit_test(any_number_or_name_becomes_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
