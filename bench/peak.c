/* Measures the processor's float32 peak and, in the same run, how much of it RDCNN's inference reaches.
 * The network has the article's size and random weights, and runs through the upscaling pipeline from memory
 * to memory. Its operations are counted as if every convolution were direct, so with Winograd's algorithm
 * the share can pass 100%. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/progress.h"
#include "fma_rate.h"
#include "imaging/blur.h"
#include "networks.h"
#include "upscale/upscale.h"

enum { BANDS = 31, SCALE = 2 };

typedef struct {
    int side, repeats;
    bool json, peak_only, help;
} settings;

#define SETTING(key, field, kind) .name = (key), .type = CBL_OPT_##kind, .offset = offsetof(settings, field)
static const cbl_option option_table[] = {
    {SETTING("side", side, INT), .initial = "512", .min = 64, .max = 4096},
    {SETTING("repeats", repeats, INT), .initial = "3", .min = 1, .max = 1000},
    {SETTING("peak-only", peak_only, SWITCH)},
    {SETTING("json", json, SWITCH)},
    {SETTING("help", help, SWITCH)},
    {0},
};
static const char usage[] =
    "Usage: peak [--threads N] [--side PIXELS] [--repeats N] [--peak-only] [--json]\n"
    "Measures the float32 peak, and RDCNN's inference against it. CUBELENS_ISA caps both.\n";

static cbl_status parse(char **args, settings *s, cbl_job *job, cbl_error *err)
{
    cbl_option_defaults(option_table, s);
    while (*args) {
        const char *flag = *args++, *name = strncmp(flag, "--", 2) == 0 ? flag + 2 : "";
        const cbl_option *own = cbl_option_find(option_table, name);
        const cbl_option *option = own ? own : cbl_option_find(cbl_job_option_table, name);
        if (!option) return cbl_fail(err, CBL_ERR_USAGE, "%s is not an option; see --help", flag);
        const char *value = option->type == CBL_OPT_SWITCH ? "true" : *args++;
        if (!value) return cbl_fail(err, CBL_ERR_USAGE, "%s needs a value", flag);
        if (cbl_option_parse(option, value, own ? (void *)s : job, err))
            return cbl_context(err, CBL_ERR_USAGE, "%s", flag);
    }
    return CBL_OK;
}

typedef struct {
    cbl_source *source;
    cbl_sink *sink;
    cbl_model *model;
    cbl_pool pool;
    int side;                      /* of the output */
    double multiply_adds, seconds; /* for each output pixel, and for the fastest run */
} inference;

static cbl_status make_cubes(inference *run, int side, cbl_error *err)
{
    cbl_cube_info small = {side / SCALE, side / SCALE, BANDS, .has_nodata = false};
    cbl_cube_info large = cbl_cube_rescaled(&small, SCALE, 1);
    run->side = large.rows;
    size_t count = (size_t)small.rows * small.cols * BANDS;
    float *in = CBL_NEW(&run->pool, float, count), *out = CBL_NEW(&run->pool, float, count, SCALE, SCALE);
    if (!in || !out) return cbl_out_of_memory(err);
    cbl_random random = cbl_random_stream(0, 0);
    for (size_t i = 0; i < count; i++) in[i] = (float)cbl_random_uniform(&random);
    CBL_TRY(cbl_source_of_array(&run->source, &small, in, "the random cube", err));
    return cbl_sink_of_array(&run->sink, &large, out, err);
}

/* Trains for one step, which makes the method build its own network. */
static cbl_status make_model(inference *run, const cbl_job *job, cbl_error *err)
{
    const cbl_upscale_method *rdcnn = &cbl_method_rdcnn;
    const cbl_texts article = {5, {"m=9", "u=24", "c=24", "t=3", "batch=1"}};
    void *options = cbl_pool_alloc(&run->pool, 1, rdcnn->options_size);
    if (!options) return cbl_out_of_memory(err);
    cbl_option_defaults(rdcnn->options, options);
    CBL_TRY(cbl_option_assign(rdcnn->options, &article, rdcnn->name, options, err));
    CBL_TRY(cbl_model_new(&run->model, CBL_TASK_UPSCALE, rdcnn->name, &run->source->info, err));
    run->model->scale = SCALE;
    run->model->blur = CBL_DEFAULT_BLUR;
    const cbl_train_options limits = {.steps = 1, .minutes = NAN};
    CBL_TRY(rdcnn->fit(&(cbl_upscaler_fit){.job = job,
                                           .cubes = &run->source,
                                           .cube_count = 1,
                                           .snr = NAN,
                                           .options = options,
                                           .limits = &limits,
                                           .model = run->model},
                       err));
    bench_perturb(&run->model->params, job->seed);
    const cbl_graph *graph = &run->model->graph;
    run->multiply_adds = bench_multiply_adds(graph) / (double)cbl_positions(cbl_graph_shape(graph, 0));
    return CBL_OK;
}

static cbl_status time_inference(inference *run, const cbl_job *job, const settings *s, cbl_error *err)
{
    CBL_TRY(make_cubes(run, s->side, err));
    CBL_TRY(make_model(run, job, err));
    const cbl_upscale_config upscaling = {.method = &cbl_method_rdcnn, .model = run->model, .scale = SCALE};
    run->seconds = INFINITY;
    for (int i = 0; i < s->repeats; i++) {
        double start = cbl_now(), noise;
        CBL_TRY(cbl_upscale_cube(job, &upscaling, run->source, run->sink, &noise, err));
        run->seconds = fmin(run->seconds, cbl_now() - start);
    }
    return CBL_OK;
}

/* `run` may be NULL. */
static void print(const settings *s, int threads, double peak, const inference *run)
{
    const char *isa = cbl_instruction_set();
    double rate = run ? 2 * run->multiply_adds * run->side * run->side / run->seconds : 0;
    if (s->json) {
        printf("{\"instruction_set\": \"%s\", \"threads\": %d, \"peak_gflops\": %.1f", isa, threads,
               peak / 1e9);
        if (run)
            printf(", \"side\": %d, \"direct_multiply_adds_per_pixel\": %.0f, \"seconds\": %.4f, "
                   "\"gflops\": %.1f, \"share_of_peak\": %.4f",
                   run->side, run->multiply_adds, run->seconds, rate / 1e9, rate / peak);
        puts("}");
        return;
    }
    printf("float32 peak     %7.1f GFLOP/s  (%s, threads: %d)\n", peak / 1e9, isa, threads);
    if (run)
        printf("RDCNN inference  %7.1f GFLOP/s  (%d x %d x %d in %.3f s)\n"
               "share of peak    %7.1f%%\n"
               "The rate counts the operations of direct convolutions: %.0f multiply-adds a pixel.\n"
               "Winograd's algorithm does fewer, so the share can pass 100%%.\n",
               rate / 1e9, run->side, run->side, BANDS, run->seconds, 100 * rate / peak, run->multiply_adds);
}

static cbl_status measure(inference *run, const cbl_job *job, const settings *s, cbl_error *err)
{
    double peak = bench_fma_rate(cbl_isa_select(), job->threads);
    if (!s->peak_only) {
        CBL_TRY(time_inference(run, job, s, err));
        /* A peak measured while the machine was busy would flatter the network. */
        peak = fmax(peak, bench_fma_rate(cbl_isa_select(), job->threads));
    }
    print(s, job->threads, peak, s->peak_only ? NULL : run);
    return CBL_OK;
}

int main(int argc, char **argv)
{
    settings s = {0};
    inference run = {0};
    cbl_job job = cbl_job_default();
    cbl_error err;
    cbl_status status = parse(argv + (argc > 0), &s, &job, &err);
    if (!status && s.help) fputs(usage, stdout);
    if (!status && !s.help) status = measure(&run, &job, &s, &err);
    if (status) fprintf(stderr, "peak: %s\n", err.message);
    cbl_model_free(run.model);
    cbl_sink_free(run.sink);
    cbl_source_free(run.source);
    cbl_pool_free(&run.pool);
    cbl_job_free(&job);
    return status == CBL_ERR_USAGE ? 2 : status != CBL_OK;
}
