/* Upscaling and classifying images in memory. Each function gives names to its arguments, and calls the
 * function of its command. */
#include <stdint.h>

#include "api/options.h"

typedef cbl_status command(const char *in, const char *out, const cbl_options *options, cbl_result **result,
                           cbl_error *err);

typedef struct {
    const cbl_image *cube;
    const cbl_image *labels; /* may be NULL */
    const cbl_model *model;  /* may be NULL; with a model, the output goes to `buffer` */
    void *buffer;
    size_t buffer_bytes;
} arguments;

static cbl_status add_arguments(cbl_options *options, const arguments *a, cbl_error *err)
{
    CBL_TRY(cbl_options_add_image(options, "<cube>", a->cube, err));
    if (a->labels) {
        CBL_TRY(cbl_options_add_image(options, "<labels>", a->labels, err));
        CBL_TRY(cbl_options_set(options, "labels", "<labels>", err));
    }
    if (!a->model) return cbl_options_add_output(options, "<output>", err);
    CBL_TRY(cbl_options_add_open_model(options, "<model>", a->model, err));
    CBL_TRY(cbl_options_set(options, "model", "<model>", err));
    return cbl_options_add_output_buffer(options, "<output>", a->buffer, a->buffer_bytes, err);
}

static cbl_status run(command *function, arguments a, const cbl_options *options, cbl_result **result,
                      cbl_error *err)
{
    if (result) *result = NULL;
    cbl_options *own;
    cbl_status status = cbl_options_copy(&own, options, err);
    if (!status) status = add_arguments(own, &a, err);
    if (!status) status = function("<cube>", "<output>", own, result, err);
    cbl_options_free(own);
    return status;
}

static cbl_status run_into_result(command *function, arguments a, const cbl_image **out,
                                  const cbl_options *options, cbl_result **result, cbl_error *err)
{
    if (out) *out = NULL;
    if (result) *result = NULL;
    if (!out || !result)
        return cbl_fail(err, CBL_ERR_USAGE, "give places for both the image and the result, which owns it");
    CBL_TRY(run(function, a, options, result, err));
    *out = cbl_result_image(*result, "<output>");
    return CBL_OK;
}

static cbl_status run_into_buffer(command *function, arguments a, const cbl_options *options,
                                  cbl_result **result, cbl_error *err)
{
    if (result) *result = NULL;
    return a.model ? run(function, a, options, result, err)
                   : cbl_fail(err, CBL_ERR_USAGE, "the model is not open");
}

cbl_status cbl_upscale_image(const cbl_image *in, const cbl_image **out, const cbl_options *options,
                             cbl_result **result, cbl_error *err)
{
    return run_into_result(cbl_upscale, (arguments){.cube = in}, out, options, result, err);
}

cbl_status cbl_classify_image(const cbl_image *cube, const cbl_image *labels, const cbl_image **map,
                              const cbl_options *options, cbl_result **result, cbl_error *err)
{
    return run_into_result(cbl_classify, (arguments){.cube = cube, .labels = labels}, map, options, result,
                           err);
}

cbl_status cbl_model_classify(const cbl_model *model, const cbl_image *cube, uint16_t *map, size_t count,
                              const cbl_options *options, cbl_result **result, cbl_error *err)
{
    const arguments a = {.cube = cube, .model = model, .buffer = map, .buffer_bytes = count * sizeof *map};
    return run_into_buffer(cbl_classify, a, options, result, err);
}

cbl_status cbl_model_upscale(const cbl_model *model, const cbl_image *cube, float *values, size_t count,
                             const cbl_options *options, cbl_result **result, cbl_error *err)
{
    const arguments a = {
        .cube = cube, .model = model, .buffer = values, .buffer_bytes = count * sizeof *values};
    return run_into_buffer(cbl_upscale, a, options, result, err);
}
