/* The two jobs for images in memory, as shorthands for their commands. */
#include "api/options.h"

typedef cbl_status command(const char *in, const char *out, const cbl_options *options, cbl_result **result,
                           cbl_error *err);

static cbl_status add_images(cbl_options *options, const cbl_image *cube, const cbl_image *labels,
                             cbl_error *err)
{
    CBL_TRY(cbl_options_add_image(options, "<cube>", cube, err));
    CBL_TRY(cbl_options_add_output(options, "<output>", err));
    if (!labels) return CBL_OK;
    CBL_TRY(cbl_options_add_image(options, "<labels>", labels, err));
    return cbl_options_set(options, "labels", "<labels>", err);
}

static cbl_status run(command *job, const cbl_image *cube, const cbl_image *labels, const cbl_image **out,
                      const cbl_options *options, cbl_result **result, cbl_error *err)
{
    if (out) *out = NULL;
    if (result) *result = NULL;
    if (!out || !result)
        return cbl_fail(err, CBL_ERR_USAGE, "give places for both the image and the result, which owns it");
    cbl_options *own;
    cbl_status status = cbl_options_copy(&own, options, err);
    if (!status) status = add_images(own, cube, labels, err);
    if (!status) status = job("<cube>", "<output>", own, result, err);
    cbl_options_free(own);
    *out = cbl_result_image(*result, "<output>");
    return status;
}

cbl_status cbl_upscale_image(const cbl_image *in, const cbl_image **out, const cbl_options *options,
                             cbl_result **result, cbl_error *err)
{
    return run(cbl_upscale, in, NULL, out, options, result, err);
}

cbl_status cbl_classify_image(const cbl_image *cube, const cbl_image *labels, const cbl_image **map,
                              const cbl_options *options, cbl_result **result, cbl_error *err)
{
    return run(cbl_classify, cube, labels, map, options, result, err);
}
