/* `cubelens info`, which describes a cube, a label file or a model. */
#include <string.h>

#include "cli/command.h"
#include "cli/print.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_info(call->args[0], call->options, call->result, err);
}

/* Leaves out unknown values, and shortens the CRS to its name, which is the first quoted text in WKT. */
static void print(const json_t *result)
{
    json_t *shown = json_object(), *value;
    const char *key;
    json_object_foreach ((json_t *)result, key, value)
        if (!json_is_null(value)) json_object_set(shown, key, value);
    const char *crs = json_string_value(json_object_get(result, "crs"));
    const char *quote = crs ? strchr(crs, '"') : NULL;
    if (quote) json_object_set_new(shown, "crs", json_stringn(quote + 1, strcspn(quote + 1, "\"")));
    cbl_print_object(shown ? shown : result);
    json_decref(shown);
}

const cbl_command cbl_command_info = {
    .name = "info",
    .arguments = "FILE",
    .summary = "describe a cube, a label file or a model",
    .details = "Shows a cube's size, bands and map position, the classes of a label file or map with their "
               "pixel counts, or a model's method and training. With --json, what is unknown is null and the "
               "CRS is whole WKT.",
    .example = "cubelens info scene.hdr\ncubelens info scene.mat --labels scene.mat:gt",
    .run = run,
    .print = print,
};
