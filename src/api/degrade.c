#include "imaging/degrade.h"
#include "api/call.h"
#include "imaging/blur.h"
#include "io/io.h"

typedef struct {
    int scale;
    const char *blur;
    double snr;
    cbl_read_options read;
    cbl_write_options write;

    cbl_source *source;
    cbl_sink *sink;
    cbl_cube_info reduced;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, scale, INT), .required = true, .min = 1, .max = CBL_MAX_SCALE, .placeholder = "R",
     .help = "how many times fewer pixels each way"},
    {CBL_FIELD(state, blur, TEXT), .initial = CBL_DEFAULT_BLUR, .placeholder = "B", .help = CBL_BLUR_NAMES},
    {CBL_FIELD(state, snr, REAL), .min = -20, .max = 200, .placeholder = "DB",
     .help = "add Gaussian noise at this signal-to-noise ratio"},
    {0},
};

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_filter blur;
    double deviation = 0;
    CBL_TRY(cbl_blur_filter(&blur, s->blur, s->scale, err));
    CBL_TRY(cbl_open_cube(&s->source, &call->job, call->paths[0], &s->read, err));
    CBL_TRY(cbl_degraded_info(&s->reduced, s->source, s->scale, err));
    CBL_TRY(cbl_create_cube(&s->sink, &call->job, call->paths[1], &s->reduced, &s->write, err));
    if (cbl_call_has(call, "snr"))
        CBL_TRY(cbl_noise_for_snr(&deviation, &call->job, s->source, &blur, s->snr, err));
    CBL_TRY(cbl_degrade_cube(&call->job, s->source, s->sink, &blur, deviation, err));
    call->result = json_pack("{so si si si si ss so}", "output", cbl_json_text(call->paths[1]), "rows",
                             s->reduced.rows, "cols", s->reduced.cols, "bands", s->reduced.bands, "scale",
                             s->scale, "blur", s->blur, "noise_deviation", cbl_json_real(deviation));
    return s->sink->commit(s->sink, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_sink_free(s->sink);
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
