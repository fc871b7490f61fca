/* cubelens: upscale and classify hyperspectral images.
 *
 * Each command of the tool is one function here, with the same options and the same result:
 *
 *     cbl_error err;
 *     cbl_options *options = cbl_options_new();
 *     if (cbl_options_set(options, "scale", "4", &err) ||
 *         cbl_upscale("small.hdr", "large.tif", options, NULL, &err))
 *         fprintf(stderr, "%s\n", err.message);
 *     cbl_options_free(options);
 *
 * The library never prints or exits. A call that fails leaves no output file.
 * `options` may be NULL for the defaults, and `result` may be NULL when it is not wanted. */
#ifndef CUBELENS_H
#define CUBELENS_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CBL_API __attribute__((visibility("default")))

typedef enum {
    CBL_OK,
    CBL_ERR_USAGE,     /* an unknown, missing or ill-formed option */
    CBL_ERR_INPUT,     /* a missing, damaged or unsuitable input */
    CBL_ERR_OUTPUT,    /* an output that cannot or may not be written */
    CBL_ERR_MEMORY,    /* the job does not fit in memory, or in the "ram" option */
    CBL_ERR_CANCELLED, /* the listener asked to stop */
} cbl_status;

/* Filled by a call that fails, with one message for the user. */
typedef struct {
    char message[2048];
} cbl_error;

CBL_API const char *cbl_version(void);
/* "avx512", "avx2", "neon" or "portable": the best that the processor has, capped by CUBELENS_ISA. */
CBL_API const char *cbl_instruction_set(void);

/* ---- Options ---- */

typedef struct {
    const char *task;    /* such as "upscaling" */
    const char *detail;  /* such as "step 120, loss 0.031"; may be empty */
    double fraction;     /* 0 when the task starts, 1 when it ends */
    double seconds_left; /* negative while unknown */
} cbl_progress;

/* Both functions are optional, and run on the calling thread. */
typedef struct {
    bool (*progress)(void *user, const cbl_progress *progress); /* return false to cancel */
    void (*notice)(void *user, const char *message);
    void *user;
} cbl_listener;

typedef struct cbl_options cbl_options;

CBL_API cbl_options *cbl_options_new(void); /* NULL when out of memory */
/* `name` is a flag of the tool without its dashes; a switch takes "true" or "false". Both strings are
 * copied, and checked by the call that uses them. Those that the tool lets you repeat add up; others keep the
 * last value. */
CBL_API cbl_status cbl_options_set(cbl_options *options, const char *name, const char *value, cbl_error *err);
CBL_API void cbl_options_listen(cbl_options *options, const cbl_listener *listener);
CBL_API void cbl_options_free(cbl_options *options);

/* ---- Results ---- */

typedef struct cbl_result cbl_result;

/* The object that the tool prints with --json. The text belongs to the result. */
CBL_API const char *cbl_result_json(const cbl_result *result);
/* A number at the top level of that object, or NaN. */
CBL_API double cbl_result_number(const cbl_result *result, const char *key);
CBL_API void cbl_result_free(cbl_result *result);

/* ---- Files and methods ---- */

CBL_API cbl_status cbl_info(const char *path, const cbl_options *options, cbl_result **result,
                            cbl_error *err);
CBL_API cbl_status cbl_convert(const char *in, const char *out, const cbl_options *options,
                               cbl_result **result, cbl_error *err);
CBL_API cbl_status cbl_preview(const char *in, const char *png, const cbl_options *options,
                               cbl_result **result, cbl_error *err);
/* `name` may be NULL for every method. */
CBL_API cbl_status cbl_methods(const char *name, cbl_result **result, cbl_error *err);

/* ---- Upscaling ---- */

CBL_API cbl_status cbl_upscale(const char *in, const char *out, const cbl_options *options,
                               cbl_result **result, cbl_error *err);
CBL_API cbl_status cbl_train_upscaler(const char *const *cubes, int count, const char *model,
                                      const cbl_options *options, cbl_result **result, cbl_error *err);
CBL_API cbl_status cbl_degrade(const char *in, const char *out, const cbl_options *options,
                               cbl_result **result, cbl_error *err);
CBL_API cbl_status cbl_compare(const char *truth, const char *estimate, const cbl_options *options,
                               cbl_result **result, cbl_error *err);

/* ---- Classification ---- */

/* Needs the option "model", or "labels" to train on. */
CBL_API cbl_status cbl_classify(const char *cube, const char *map, const cbl_options *options,
                                cbl_result **result, cbl_error *err);
/* Needs the option "labels"; or NULL for `cube`, and the option "list". */
CBL_API cbl_status cbl_train_classifier(const char *cube, const char *model, const cbl_options *options,
                                        cbl_result **result, cbl_error *err);
CBL_API cbl_status cbl_split(const char *labels, const char *train, const char *test,
                             const cbl_options *options, cbl_result **result, cbl_error *err);
/* Needs the option "labels". */
CBL_API cbl_status cbl_assess(const char *map, const cbl_options *options, cbl_result **result,
                              cbl_error *err);
/* Needs the option "model". */
CBL_API cbl_status cbl_suggest(const char *cube, const char *points, const cbl_options *options,
                               cbl_result **result, cbl_error *err);

/* ---- Many cubes ---- */

/* Each writes one output for each input into `folder`, with one model, and skips those that are up to date.
 * The option "format" chooses their extension. A cube that fails does not stop the others: the call then
 * returns CBL_ERR_INPUT and, unlike any other, still gives a result, whose "files" say what became of each.
 */
CBL_API cbl_status cbl_upscale_many(const char *const *cubes, int count, const char *folder,
                                    const cbl_options *options, cbl_result **result, cbl_error *err);
/* Needs the option "model". */
CBL_API cbl_status cbl_classify_many(const char *const *cubes, int count, const char *folder,
                                     const cbl_options *options, cbl_result **result, cbl_error *err);

/* ---- Export ---- */

/* Writes a model's network as ONNX. `model` may be NULL, for the shipped weights that the options "method"
 * and "scale" name. */
CBL_API cbl_status cbl_export(const char *model, const char *onnx, const cbl_options *options,
                              cbl_result **result, cbl_error *err);

/* ---- Benchmarks ---- */

/* `recipe` is a shipped one's name, or a path. Needs the option "data". Unlike the other calls, it keeps what
 * it has finished in `folder` when it fails, and goes on from there when called again. Runs that fail are
 * listed in the result's "failures". */
CBL_API cbl_status cbl_benchmark(const char *recipe, const char *folder, const cbl_options *options,
                                 cbl_result **result, cbl_error *err);

#ifdef __cplusplus
}
#endif
#endif
