/* `cubelens compare`, which scores an estimated cube against the truth. */
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "cli/command.h"
#include "cli/print.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_compare(call->args[0], call->args[1], call->options, call->result, err);
}

/* Adds the largest of a list's numbers times `sign` to a row of the table, and then its band. */
static json_t *add_extreme(json_t *row, const json_t *scores, double sign)
{
    json_t *extreme = json_null(), *score;
    size_t band = 0, i;
    json_array_foreach (scores, i, score) {
        if (!json_is_number(score)) continue;
        if (band && sign * json_number_value(score) <= sign * json_number_value(extreme)) continue;
        extreme = score;
        band = i + 1;
    }
    row = cbl_json_append(row, json_incref(extreme));
    return cbl_json_append(row, band ? json_integer((json_int_t)band) : json_null());
}

/* A cube may have hundreds of bands, so only the worst and the best by each score are printed. */
static void print(const json_t *result)
{
    json_t *whole_cube = json_copy((json_t *)result), *scores;
    json_object_del(whole_cube, "by_band");
    cbl_print_object(whole_cube);
    json_decref(whole_cube);
    json_t *rows = json_pack("[[sssss]]", "by band", "worst", "in band", "best", "in band");
    const char *name;
    json_object_foreach (json_object_get(result, "by_band"), name, scores) {
        const double better = strcmp(name, "rmse") ? 1 : -1;
        json_t *row = add_extreme(json_pack("[s]", name), scores, -better);
        rows = cbl_json_append(rows, add_extreme(row, scores, better));
    }
    putchar('\n');
    cbl_print_table(rows, 0);
    json_decref(rows);
}

const cbl_command cbl_command_compare = {
    .name = "compare",
    .arguments = "TRUTH ESTIMATE",
    .summary = "score an estimated cube against the truth",
    .details =
        "Prints PSNR in dB over the whole cube and as the mean over bands (mpsnr), RMSE, SSIM, the spectral "
        "angle in degrees (sam), ERGAS and the mean correlation of the bands (cc). It names the worst and "
        "the best band, and --json lists the scores of every band. Bands that are bad and pixels that are "
        "missing in either cube are left out. The flags that describe a cube apply to TRUTH.",
    .example = "cubelens compare scene.hdr restored.tif --scale 4",
    .run = run,
    .print = print,
};
