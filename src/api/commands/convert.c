/* The command `convert`, which copies a cube or a map to another format, whole or cut to a window and some
 * bands. */
#include <math.h>

#include "api/call.h"
#include "base/numbers.h"
#include "cube/tiling.h"
#include "io/io.h"
#include "io/text/text.h"

typedef struct {
    const char *bands, *wavelengths, *window;
    cbl_read_options read;
    cbl_write_options write;

    cbl_source *file, *window_view, *band_view;
    cbl_classes classes;
    cbl_sink *sink;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, bands, TEXT), .placeholder = "LIST", .help = "keep only these bands, such as 1..50,60"},
    {CBL_FIELD(state, wavelengths, TEXT), .placeholder = "RANGES",
     .help = "keep only the bands in these ranges of nm, such as 430..950"},
    {CBL_FIELD(state, window, TEXT), .placeholder = "X,Y,W,H",
     .help = "keep only W x H pixels, from column X and row Y, counting from 0"},
    {0},
};

/* Clears the flags of the bands that lie outside the ranges. */
static cbl_status keep_wavelengths(bool *keep, const cbl_source *cube, const char *text, cbl_pool *pool,
                                   cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    cbl_ranges ranges;
    CBL_TRY(cbl_parse_ranges(&ranges, text, "wavelengths", pool, err));
    if (!info->wavelengths)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has no wavelengths; give --wavelength-file, or choose with --bands", cube->name);
    bool any = false;
    double shortest = INFINITY, longest = 0;
    for (int b = 0; b < info->bands; b++) {
        if (!keep[b]) continue;
        double nm = info->wavelengths[b];
        shortest = fmin(shortest, nm);
        longest = fmax(longest, nm);
        keep[b] = false;
        for (int i = 0; i < ranges.count; i++)
            keep[b] |= nm >= ranges.items[i].first && nm <= ranges.items[i].last;
        any |= keep[b];
    }
    if (any) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "no band of %s lies in %s nm; those to choose from span %g..%g nm",
                    cube->name, text, shortest, longest);
}

static cbl_status select_bands(state *s, cbl_source *cube, cbl_pool *pool, cbl_error *err)
{
    int bands = cube->info.bands, count = 0, *kept = CBL_NEW(pool, int, bands);
    bool *keep = CBL_NEW(pool, bool, bands);
    if (!kept || !keep) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) keep[b] = !s->bands;
    if (s->bands) CBL_TRY(cbl_parse_bands(keep, bands, s->bands, "bands", pool, err));
    if (s->wavelengths) CBL_TRY(keep_wavelengths(keep, cube, s->wavelengths, pool, err));
    for (int b = 0; b < bands; b++)
        if (keep[b]) kept[count++] = b;
    return cbl_view_bands(&s->band_view, cube, kept, count, err);
}

static cbl_status select_window(state *s, cbl_error *err)
{
    int xywh[4];
    if (!cbl_parse_whole_numbers(s->window, xywh, 4) || !xywh[2] || !xywh[3])
        return cbl_fail(err, CBL_ERR_USAGE, "--window takes X,Y,W,H in pixels, such as 0,0,100,80, not '%s'",
                        s->window);
    return cbl_view_window(&s->window_view, s->file,
                           (cbl_window){.row = xywh[1], .col = xywh[0], .rows = xywh[3], .cols = xywh[2]},
                           err);
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_job *job = &call->job;
    const char *out = call->paths[1];
    CBL_TRY(cbl_open_cube_or_map(&s->file, &s->classes, job, call->paths[0], &s->read, err));
    if (s->window) CBL_TRY(select_window(s, err));
    cbl_source *source = s->window_view ? s->window_view : s->file;
    if (s->bands || s->wavelengths) {
        CBL_TRY(select_bands(s, source, &job->pool, err));
        source = s->band_view;
    }

    const cbl_cube_info *info = &source->info;
    CBL_TRY(s->classes.items ? cbl_create_map(&s->sink, job, out, info, &s->classes, &s->write, err)
                             : cbl_create_cube(&s->sink, job, out, info, &s->write, err));
    source->info.block_rows = CBL_MAX(info->block_rows, s->sink->block_rows);
    CBL_TRY(cbl_copy_cube(job, source, s->sink, "converting", err));
    call->result =
        json_pack("{so ss si si si}", "output", cbl_json_text(out), "kind", s->classes.items ? "map" : "cube",
                  "rows", info->rows, "cols", info->cols, "bands", info->bands);
    return s->sink->commit(s->sink, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_sink_free(s->sink);
    cbl_source_free(s->band_view);
    cbl_source_free(s->window_view);
    cbl_source_free(s->file);
}

const cbl_operation cbl_operation_convert = {
    .groups = {{options_table, 0},
               {cbl_read_option_table, offsetof(state, read)},
               {cbl_write_option_table, offsetof(state, write)}},
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_convert(const char *in, const char *out, const cbl_options *options, cbl_result **result,
                       cbl_error *err)
{
    return cbl_call_run(&cbl_operation_convert, (const char *[]){in, out}, 2, options, result, err);
}
