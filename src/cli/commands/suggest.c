/* `cubelens suggest`, which picks the pixels to label next. */
#include <stdio.h>

#include "base/json.h"
#include "cli/command.h"
#include "cli/print.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_suggest(call->args[0], call->args[1], call->options, call->result, err);
}

static void print(const json_t *result)
{
    const cbl_text_buffer path = cbl_format_value(json_object_get(result, "output"));
    printf("%s has %.0f of %.0f pixels, picked by --strategy %s with a --spacing of %.1f.\n", path.text,
           cbl_number_at(result, "count"), cbl_number_at(result, "eligible"), cbl_text_at(result, "strategy"),
           cbl_number_at(result, "spacing"));
    printf("Fill in its field 'class', and train again with --labels %s after your other --labels.\n",
           path.text);
}

const cbl_command cbl_command_suggest = {
    .name = "suggest",
    .arguments = "CUBE POINTS",
    .summary = "pick the pixels most worth labelling next",
    .details =
        "Picks the pixels that the model is least sure of, spread over the scene, and writes them as "
        ".gpkg, .shp, .geojson or .csv. Fill in the field 'class' for as many as you can, in a GIS or a "
        "spreadsheet. The field 'guess' is the model's own answer, and is not read back.",
    .example =
        "cubelens suggest scene.hdr next.gpkg --model crops.safetensors --labels fields.gpkg --count 40\n"
        "cubelens train classifier scene.hdr --labels fields.gpkg --labels next.gpkg -o better.safetensors",
    .run = run,
    .print = print,
};
