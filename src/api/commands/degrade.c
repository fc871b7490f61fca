/* The command `degrade`: reduces a cube as a coarser sensor would, and can also write a guide for it. */
#include "imaging/degrade.h"
#include "api/call.h"
#include "imaging/blur.h"
#include "io/io.h"
#include "upscale/guide/merged_bands.h"

typedef struct {
    int scale;
    const char *blur, *guide_path;
    double snr;
    cbl_read_options read;
    cbl_write_options write;

    cbl_source *source, *blocks, *rendering;
    cbl_sink *sink, *guide;
    cbl_cube_info reduced;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, scale, INT), .required = true, .min = 1, .max = CBL_MAX_SCALE, .placeholder = "R",
     .help = "how many times fewer pixels each way"},
    {CBL_FIELD(state, blur, TEXT), .initial = CBL_DEFAULT_BLUR, .placeholder = "B", .help = CBL_BLUR_NAMES},
    {CBL_FIELD(state, snr, REAL), .min = -20, .max = 200, .placeholder = "DB",
     .help = "add Gaussian noise at this signal-to-noise ratio"},
    {CBL_FLAG("guide", state, guide_path, TEXT), .placeholder = "OUT2",
     .help = "also write the sharp cube as red, green and blue, for 'upscale --guide'"},
    {0},
};

static cbl_status create_guide(cbl_job *job, state *s, cbl_error *err)
{
    bool is_visible;
    CBL_TRY(cbl_view_window(&s->blocks, s->source, cbl_whole_blocks(&s->source->info, s->scale), err));
    CBL_TRY(cbl_view_rendering(&s->rendering, &is_visible, s->blocks, err));
    if (!is_visible && s->source->info.wavelengths)
        cbl_notice(job, "%s does not cover the visible, so %s has false colours", s->source->name,
                   s->guide_path);
    return cbl_create_cube(&s->guide, job, s->guide_path, &s->rendering->info, &s->write, err);
}

static cbl_status write_guide(cbl_call *call, state *s, cbl_error *err)
{
    CBL_TRY(cbl_copy_cube(&call->job, s->rendering, s->guide, "rendering", err));
    if (json_object_set_new(call->result, "guide", cbl_json_text(s->guide_path)))
        return cbl_out_of_memory(err);
    CBL_TRY(s->sink->flush(s->sink, err));
    return s->guide->commit(s->guide, err);
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_filter blur;
    double deviation = 0;
    CBL_TRY(cbl_parse_blur_filter(&blur, s->blur, s->scale, err));
    CBL_TRY(cbl_open_cube(&s->source, &call->job, call->paths[0], &s->read, err));
    CBL_TRY(cbl_degraded_info(&s->reduced, s->source, s->scale, err));
    CBL_TRY(cbl_create_cube(&s->sink, &call->job, call->paths[1], &s->reduced, &s->write, err));
    if (s->guide_path) CBL_TRY(create_guide(&call->job, s, err));
    if (cbl_call_has(call, "snr"))
        CBL_TRY(cbl_noise_for_snr(&deviation, &call->job, s->source, &blur, s->snr, err));
    CBL_TRY(cbl_degrade_cube(&call->job, s->source, s->sink, &blur, deviation, err));
    call->result = json_pack("{so si si si si ss so}", "output", cbl_json_text(call->paths[1]), "rows",
                             s->reduced.rows, "cols", s->reduced.cols, "bands", s->reduced.bands, "scale",
                             s->scale, "blur", s->blur, "noise_deviation", cbl_json_real(deviation));
    if (s->guide) CBL_TRY(write_guide(call, s, err));
    return s->sink->commit(s->sink, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_sink_free(s->sink);
    cbl_sink_free(s->guide);
    cbl_source_free(s->rendering);
    cbl_source_free(s->blocks);
    cbl_source_free(s->source);
}

const cbl_operation cbl_operation_degrade = {
    .groups = {{options_table, 0},
               {cbl_read_option_table, offsetof(state, read)},
               {cbl_write_option_table, offsetof(state, write)}},
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_degrade(const char *in, const char *out, const cbl_options *options, cbl_result **result,
                       cbl_error *err)
{
    return cbl_call_run(&cbl_operation_degrade, (const char *[]){in, out}, 2, options, result, err);
}
