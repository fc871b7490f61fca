/* Opens a file as a source: the one place where stored samples become values. */
#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/slot.h"
#include "io/calibration/calibrated_source.h"
#include "io/missing/painted_mask.h"
#include "io/paths.h"
#include "io/text/text.h"
#include "io/visit.h"

const cbl_option cbl_read_option_table[] = {
    {CBL_FIELD(cbl_read_options, axes, TEXT), .placeholder = "ORDER",
     .help = "the axes of a bare array, if not rows,cols,bands"},
    {CBL_FLAG("wavelength-file", cbl_read_options, wavelength_file, TEXT), .placeholder = "FILE",
     .help = "a text file with the centre of each band"},
    {CBL_FLAG("bad-bands", cbl_read_options, bad_bands, TEXT), .placeholder = "LIST",
     .help = "bands to flag as bad, such as 104..108,220"},
    {CBL_FIELD(cbl_read_options, nodata, TEXT), .placeholder = "V",
     .help = "the stored value that marks missing data"},
    {CBL_FIELD(cbl_read_options, mask, TEXT), .placeholder = "FILE",
     .help = "a raster on the cube's grid; pixels where it is 0 are left out"},
    {CBL_FIELD(cbl_read_options, dark, TEXT), .placeholder = "D",
     .help = "a dark frame, to subtract from the cube and the white frame"},
    {CBL_FIELD(cbl_read_options, white, TEXT), .placeholder = "W",
     .help = "a white frame, to divide by: values become reflectance"},
    {0},
};

static const cbl_read_options no_options;

static void apply_gains(const cbl_reader *reader, cbl_tile *tile, cbl_window piece)
{
    for (int row = piece.row; row < piece.row + piece.rows; row++)
        for (int col = piece.col; col < piece.col + piece.cols; col++) {
            float *spectrum = cbl_tile_pixel(tile, row, col);
            for (int b = 0; b < tile->bands; b++) {
                float value = (float)(spectrum[b] * reader->gains[b] + reader->offsets[b]);
                spectrum[b] = fabsf(value) > FLT_MAX ? NAN : value;
            }
        }
}

static void hide_transparent(cbl_tile *tile)
{
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++) {
        float *pixel = tile->values + p * tile->bands;
        for (int b = 0; pixel[tile->bands - 1] == 0 && b < tile->bands; b++) pixel[b] = NAN;
    }
}

static cbl_status read_file(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    cbl_reader *reader = (cbl_reader *)source;
    const cbl_staging *staging = &reader->staging;
    double nodata = source->info.has_nodata ? source->info.nodata : NAN;
    for (cbl_window piece = {0}; cbl_staging_next(staging, &piece, tile->window);) {
        cbl_status status = reader->fetch(reader, piece, staging->samples, err);
        if (status) return cbl_context(err, status, "%s", source->name);
        cbl_staging_decode(staging, tile, piece, nodata);
        if (reader->gains) apply_gains(reader, tile, piece);
        if (reader->hide && (status = reader->hide(reader, tile, piece, err)))
            return cbl_context(err, status, "%s", source->name);
    }
    if (reader->has_alpha) hide_transparent(tile);
    return CBL_OK;
}

static cbl_status parse_axes(cbl_request *request, const char *text, cbl_error *err)
{
    static const char *const names[3][4] = {{"rows", "row", "lines", "y"},
                                            {"cols", "columns", "samples", "x"},
                                            {"bands", "band", "channels", "wavelengths"}};
    char *rest = cbl_pool_printf(&request->job->pool, "%s", text);
    if (!rest) return cbl_out_of_memory(err);
    unsigned seen = 0;
    for (int i = 0; i < 3 && rest; i++) {
        const char *word = cbl_next_piece(&rest, ",");
        for (int axis = 0; axis < 3; axis++)
            for (int n = 0; n < CBL_COUNT(names[axis]); n++)
                if (!strcasecmp(word, names[axis][n])) {
                    request->axes.axes[i] = (cbl_axis)axis;
                    seen |= 1U << axis;
                }
    }
    request->axes_given = true;
    if (seen == 7 && !rest) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE,
                    "--axes takes rows, cols and bands in the array's order, such as "
                    "bands,rows,cols, not '%s'",
                    text);
}

static cbl_status open_format(cbl_reader **opened, const cbl_request *request, const char *name,
                              cbl_error *err)
{
    const cbl_format *format = &cbl_format_memory;
    if (!cbl_find_slot(request->job, request->path)) CBL_TRY(cbl_format_to_read(&format, request->path, err));
    if (request->variable && !format->has_variables)
        return cbl_fail(err, CBL_ERR_INPUT, "it has no variables to pick from; leave out ':%s'",
                        request->variable);
    if (request->axes_given && !format->has_bare_arrays)
        cbl_notice(request->job, "%s states its own axes, so --axes does not apply to it", name);

    CBL_TRY(cbl_reader_open(opened, format, request, name, err));
    cbl_reader *reader = *opened;
    reader->source.read = read_file;
    if (request->want == CBL_WANT_MAP && reader->source.info.bands != 1)
        return cbl_fail(err, CBL_ERR_INPUT, "it has %d bands, but a map has one band of class ids",
                        reader->source.info.bands);
    return cbl_staging_alloc(&reader->staging, &reader->source.info, &reader->source.pool, err);
}

/* The request has its job and what is wanted. On failure, *reader may still need to be freed. */
static cbl_status open_reader(cbl_reader **reader, cbl_request request, const char *path,
                              const cbl_read_options *options, cbl_error *err)
{
    request.axes = CBL_BY_PIXEL;
    request.wavelengths_given = options->wavelength_file;
    if (options->axes) CBL_TRY(parse_axes(&request, options->axes, err));
    CBL_TRY(cbl_locate_input(&request.path, &request.variable, request.job, path, err));
    cbl_status status = open_format(reader, &request, path, err);
    if (status) return cbl_context(err, status, "%s", path);
    if (request.want != CBL_WANT_MAP) return cbl_settle(*reader, request.job, options, err);
    (*reader)->gains = (*reader)->offsets = NULL;
    return CBL_OK;
}

static cbl_status open_mask(cbl_source **mask, cbl_job *job, const char *path, cbl_error *err)
{
    CBL_TRY(cbl_open_painted_mask(mask, job, path, err));
    if (*mask) return CBL_OK;
    cbl_reader *map = NULL;
    const cbl_status status =
        open_reader(&map, (cbl_request){.job = job, .want = CBL_WANT_MAP}, path, &no_options, err);
    *mask = (cbl_source *)map;
    return status;
}

static cbl_status open_corrections(cbl_corrections *files, cbl_job *job, const cbl_read_options *options,
                                   cbl_error *err)
{
    const cbl_request frame = {.job = job, .want = CBL_WANT_CUBE, .is_frame = true};
    cbl_read_options inherited = {.axes = options->axes, .wavelength_file = options->wavelength_file};
    if (options->dark) CBL_TRY(open_reader(&files->dark, frame, options->dark, &inherited, err));
    inherited.nodata = options->nodata; /* but not for the dark frame, where a 0 is a true value */
    if (options->white) CBL_TRY(open_reader(&files->white, frame, options->white, &inherited, err));
    if (!options->mask) return CBL_OK;
    cbl_status status = open_mask(&files->mask, job, options->mask, err);
    return status ? cbl_context(err, status, "--mask") : CBL_OK;
}

/* Takes the reader, and the status of opening it. */
static cbl_status hand_over(cbl_source **source, cbl_reader *reader, cbl_job *job,
                            const cbl_read_options *options, cbl_status status, cbl_error *err)
{
    cbl_corrections files = {0};
    *source = (cbl_source *)reader;
    if (!status) status = open_corrections(&files, job, options, err);
    if (!status && (files.dark || files.white || files.mask))
        status = cbl_correct(source, reader, files, job, err);
    cbl_source_free((cbl_source *)files.dark);
    cbl_source_free((cbl_source *)files.white);
    if (!status) return CBL_OK;
    cbl_source_free(files.mask);
    cbl_source_free((cbl_source *)reader);
    *source = NULL;
    return status;
}

cbl_status cbl_source_of_reader(cbl_source **source, cbl_reader *reader, cbl_job *job,
                                const cbl_read_options *options, cbl_error *err)
{
    reader->source.read = read_file;
    return hand_over(source, reader, job, options, cbl_settle(reader, job, options, err), err);
}

cbl_status cbl_open_cube(cbl_source **source, cbl_job *job, const char *path, const cbl_read_options *options,
                         cbl_error *err)
{
    if (!options) options = &no_options;
    cbl_reader *reader = NULL;
    cbl_status status =
        open_reader(&reader, (cbl_request){.job = job, .want = CBL_WANT_CUBE}, path, options, err);
    return hand_over(source, reader, job, options, status, err);
}

cbl_status cbl_open_guide(cbl_source **source, cbl_job *job, const char *path, cbl_error *err)
{
    cbl_reader *reader = NULL;
    cbl_status status =
        open_reader(&reader, (cbl_request){.job = job, .want = CBL_WANT_EITHER, .is_guide = true}, path,
                    &no_options, err);
    if (!status && reader->has_alpha) {
        cbl_cube_info *info = &reader->source.info;
        bool *bad = CBL_NEW(&reader->source.pool, bool, info->bands);
        for (int b = 0; bad && b < info->bands; b++)
            bad[b] = b == info->bands - 1 || cbl_band_is_bad(info, b);
        if (!(info->bad_bands = bad)) status = cbl_out_of_memory(err);
    }
    return hand_over(source, reader, job, &no_options, status, err);
}

cbl_status cbl_open_map(cbl_source **source, cbl_classes *classes, cbl_job *job, const char *path,
                        cbl_error *err)
{
    cbl_reader *reader = NULL;
    cbl_status status =
        open_reader(&reader, (cbl_request){.job = job, .want = CBL_WANT_MAP}, path, &no_options, err);
    if (!status && classes) *classes = reader->classes;
    return hand_over(source, reader, job, &no_options, status, err);
}

cbl_status cbl_open_cube_or_map(cbl_source **source, cbl_classes *classes, cbl_job *job, const char *path,
                                const cbl_read_options *options, cbl_error *err)
{
    if (!options) options = &no_options;
    cbl_reader *reader = NULL;
    *classes = (cbl_classes){0};
    cbl_status status =
        open_reader(&reader, (cbl_request){.job = job, .want = CBL_WANT_EITHER}, path, options, err);
    if (!status && !options->dark && !options->white) status = cbl_survey_classes(classes, reader, job, err);
    return hand_over(source, reader, job, options, status, err);
}
