/* cbl_preview: draws a cube or a map as a PNG. */
#include "report/preview.h"
#include "api/call.h"
#include "io/io.h"
#include "io/text/text.h"

typedef struct {
    const char *rgb;
    int zoom;
    cbl_read_options read;

    cbl_source *source, *zoomed;
    cbl_sink *sink;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, rgb, TEXT), .placeholder = "R,G,B", .help = "the bands to show as red, green and blue"},
    {CBL_FIELD(state, zoom, INT), .initial = "1", .min = 1, .max = 32, .placeholder = "N",
     .help = "draw each pixel as a block of N x N"},
    {0},
};

static cbl_status parse_rgb(int chosen[3], const char *text, const cbl_source *cube, cbl_error *err)
{
    if (!cbl_parse_whole_numbers(text, chosen, 3) || !chosen[0] || !chosen[1] || !chosen[2])
        return cbl_fail(err, CBL_ERR_USAGE,
                        "--rgb takes three bands that count from 1, such as 29,19,9, not '%s'", text);
    for (int c = 0; c < 3; c++)
        if (--chosen[c] >= cube->info.bands)
            return cbl_fail(err, CBL_ERR_INPUT, "--rgb names band %d, but %s has %d bands", chosen[c] + 1,
                            cube->name, cube->info.bands);
    return CBL_OK;
}

static json_t *describe_channel(const cbl_colour_bands *colours, int c)
{
    json_t *list = json_array();
    for (int i = 0; i < colours->counts[c]; i++)
        list = cbl_json_append(list, json_integer(colours->bands[c][i] + 1));
    return list;
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_classes classes;
    int chosen[3];
    CBL_TRY(cbl_open_cube_or_map(&s->source, &classes, &call->job, call->paths[0], &s->read, err));
    if (s->zoom > 1) CBL_TRY(cbl_view_zoomed(&s->zoomed, s->source, s->zoom, err));
    cbl_source *image = s->zoomed ? s->zoomed : s->source;
    const cbl_cube_info *info = &image->info;
    if (s->rgb) CBL_TRY(parse_rgb(chosen, s->rgb, s->source, err));
    CBL_TRY(cbl_create_picture(&s->sink, &call->job, call->paths[1], info->rows, info->cols, err));
    json_t *shown;
    if (classes.items && !s->rgb) {
        CBL_TRY(cbl_draw_map(&call->job, image, &classes, s->sink, err));
        shown = json_pack("{ss}", "colours", "classes");
    } else {
        cbl_colour_bands colours;
        CBL_TRY(cbl_choose_colour_bands(&colours, info, s->rgb ? chosen : NULL, &call->job.pool, err));
        CBL_TRY(cbl_draw_cube(&call->job, image, &colours, s->sink, err));
        shown = json_pack("{ss so so so}", "colours", colours.scheme, "red_bands",
                          describe_channel(&colours, 0), "green_bands", describe_channel(&colours, 1),
                          "blue_bands", describe_channel(&colours, 2));
    }
    call->result = json_pack("{so si si}", "output", cbl_json_text(call->paths[1]), "rows", info->rows,
                             "cols", info->cols);
    if (json_object_update_new(call->result, shown)) return cbl_out_of_memory(err);
    return s->sink->commit(s->sink, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_sink_free(s->sink);
    cbl_source_free(s->zoomed);
    cbl_source_free(s->source);
}

const cbl_operation cbl_operation_preview = {
    .groups = {{options_table, 0}, {cbl_read_option_table, offsetof(state, read)}},
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_preview(const char *in, const char *png, const cbl_options *options, cbl_result **result,
                       cbl_error *err)
{
    return cbl_call_run(&cbl_operation_preview, (const char *[]){in, png}, 2, options, result, err);
}
