/* `cubelens methods`, which lists the methods by kind, or explains one. */
#include <string.h>

#include "base/numbers.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/print.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_methods(call->args[0], call->result, err);
}

static cbl_text_buffer member(const json_t *method, const char *key)
{
    return cbl_format_value(json_object_get(method, key));
}

static bool is(const json_t *method, const char *key)
{
    return json_is_true(json_object_get(method, key));
}

static bool is_network(const json_t *method)
{
    return json_is_string(json_object_get(method, "article_preset"));
}

static void print_method(const json_t *method)
{
    const json_t *options = json_object_get(method, "options");
    printf("%s (%s%s%s)\n  ", member(method, "name").text, member(method, "task").text,
           is(method, "needs_guide") ? " with --guide" : "", is(method, "default") ? ", the default" : "");
    cbl_print_wrapped(member(method, "summary").text, 2);
    cbl_print_wrapped(member(method, "source").text, printf("  Source: "));
    if (json_array_size(json_object_get(method, "shipped_scales")))
        printf("  Shipped weights for the scales %s\n", member(method, "shipped_scales").text);
    if (is_network(method))
        cbl_print_wrapped(member(method, "article_preset").text, printf("  preset=article sets "));
    if (json_array_size(options)) printf("  Options, as --set KEY=VALUE:\n");
    cbl_print_options(options, false);
}

enum { NAME_COLUMN = 14 };

static void print_briefly(const json_t *method)
{
    const json_t *options = json_object_get(method, "options");
    cbl_text_buffer summary = member(method, "summary"), keys = {""};
    cbl_text_append(&summary, "%s (%s)", is(method, "default") ? "; the default" : "",
                    member(method, "source").text);
    cbl_print_wrapped(summary.text, printf("  %-*s", NAME_COLUMN - 2, member(method, "name").text));
    for (size_t i = 0; i < json_array_size(options); i++)
        cbl_text_append(&keys, "%s %s", i ? "," : "--set", member(json_array_get(options, i), "name").text);
    if (*keys.text) cbl_print_wrapped(keys.text, printf("%*s", NAME_COLUMN, ""));
}

static const char *const groups[] = {"Upscale one image",
                                     "Upscale with --guide",
                                     "Classify without a network",
                                     "Classify with spectral networks",
                                     "Classify with spatial networks",
                                     "Classify with spectral-spatial networks"};

/* Returns the method's index in `groups`. */
static int group_of(const json_t *method)
{
    if (strcmp(member(method, "task").text, "upscale") == 0) return is(method, "needs_guide");
    if (!is_network(method)) return 2;
    const cbl_text_buffer family = member(method, "family");
    return strcmp(family.text, "spectral") == 0 ? 3 : strcmp(family.text, "spatial") == 0 ? 4 : 5;
}

static void print(const json_t *result)
{
    const json_t *methods = json_object_get(result, "methods");
    if (json_array_size(methods) == 1) {
        print_method(json_array_get(methods, 0));
        return;
    }
    for (int group = 0; group < CBL_COUNT(groups); group++) {
        printf("%s\n", groups[group]);
        for (size_t i = 0; i < json_array_size(methods); i++)
            if (group_of(json_array_get(methods, i)) == group) print_briefly(json_array_get(methods, i));
        putchar('\n');
    }
    printf("'cubelens methods NAME' explains a method's options, and gives their defaults.\n");
}

const cbl_command cbl_command_methods = {
    .name = "methods",
    .arguments = "[NAME]",
    .summary = "list the methods, with their sources and options",
    .details = "Lists every method that --method takes, by kind. With NAME, it explains that method's "
               "options, and gives the scales for which trained weights come with cubelens.",
    .example = "cubelens methods rdcnn",
    .run = run,
    .print = print,
};
