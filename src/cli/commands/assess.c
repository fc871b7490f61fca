/* `cubelens assess`, which prints a map's accuracy, its accuracy by class and its confusion matrix. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/print.h"

/* A wider confusion matrix is unreadable, and is left to --json. */
enum { MAX_PRINTED_CLASSES = 32 };

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_assess(call->args[0], call->options, call->result, err);
}

static json_int_t count_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_percent(const json_t *object, const char *key, int width)
{
    const json_t *fraction = json_object_get(object, key);
    if (json_is_number(fraction))
        printf("%*.2f%%", width - 1, 100 * json_number_value(fraction));
    else
        printf("%*s", width, "-");
}

static void print_classes(const json_t *classes)
{
    printf("\nclass     pixels  producer's    user's\n");
    for (size_t k = 0; k < json_array_size(classes); k++) {
        const json_t *row = json_array_get(classes, k);
        printf("%5lld %10lld", count_of(row, "id"), count_of(row, "pixels"));
        print_percent(row, "producers", 12);
        print_percent(row, "users", 10);
        const char *name = json_string_value(json_object_get(row, "name"));
        if (name) printf("  %s", name);
        putchar('\n');
    }
}

static void print_confusion(const json_t *classes, const json_t *confusion)
{
    json_t *ids = json_pack("[s]", ""), *rows = json_pack("[O]", ids);
    for (size_t k = 0; k < json_array_size(classes); k++) {
        json_t *id = json_object_get(json_array_get(classes, k), "id");
        json_t *row = json_pack("[o]", json_sprintf("%5lld:", json_integer_value(id)));
        json_array_append(ids, id);
        json_array_extend(row, json_array_get(confusion, k));
        json_array_append_new(rows, row);
    }
    printf("\nconfusion (a row for each true class, a column for each mapped one)\n");
    cbl_print_table(rows, 0);
    json_decref(ids);
    json_decref(rows);
}

static void print(const json_t *result)
{
    printf("overall accuracy  ");
    print_percent(result, "oa", 1);
    printf("\naverage accuracy  ");
    print_percent(result, "aa", 1);
    const json_t *kappa = json_object_get(result, "kappa");
    printf(json_is_number(kappa) ? "\nkappa             %.4f" : "\nkappa             -",
           json_number_value(kappa));
    printf("\npixels            %lld\n", count_of(result, "pixels"));
    if (count_of(result, "unclassified")) {
        printf("unclassified      %lld of them, counted as wrong; without them, overall accuracy is ",
               count_of(result, "unclassified"));
        print_percent(result, "oa_where_classified", 1);
        putchar('\n');
    }
    if (count_of(result, "excluded")) printf("excluded          %lld more\n", count_of(result, "excluded"));

    const json_t *classes = json_object_get(result, "classes");
    print_classes(classes);
    if (json_array_size(classes) <= MAX_PRINTED_CLASSES)
        print_confusion(classes, json_object_get(result, "confusion"));
}

const cbl_command cbl_command_assess = {
    .name = "assess",
    .arguments = "MAP",
    .summary = "measure a map's accuracy against labels",
    .details = "Compares MAP with --labels at every labelled pixel. Classes are matched by name where both "
               "have names, and else by id. Producer's accuracy is the share of a class that the map finds; "
               "user's accuracy is the share of what the map calls a class that is right. A labelled pixel "
               "that the map leaves at 0 counts as wrong.",
    .example = "cubelens assess map.tif --labels test.tif\n"
               "cubelens assess map.tif --labels all.tif --exclude train.tif\n"
               "cubelens assess map.tif --labels fields.gpkg --field crop",
    .run = run,
    .print = print,
};
