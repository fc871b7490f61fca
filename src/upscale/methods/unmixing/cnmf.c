/* CNMF: coupled non-negative matrix factorisation. The cube and the guide are unmixed in turn,
 *
 *     X ~ Hx Wx,    Y ~ Hy Wy,    with Wy = Wx R' and Hx = Dn Hy,
 *
 * and Z = Hy Wx joins the cube's endmembers to the guide's abundances. VCA gives the first endmembers, and
 * the updates are in nmf.h. With three bands or fewer, the guide cannot fix its own endmembers, so Wy
 * and the last Hx stay as the coupling gives them.
 *
 * Source: Yokoya, Yairi and Iwasaki, IEEE Trans. GRS 50(2), 2012, with the defaults of Yokoya's toolbox.
 * Our choices: each loop runs its full count, as the toolbox's threshold of 1e-8 lies below float32's
 * rounding; there are no more endmembers than bands; Dn is the blur that was stated or found. */
#include <math.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "upscale/methods/unmixing/endmembers.h"
#include "upscale/methods/unmixing/nmf.h"

enum { DEFAULT_ENDMEMBERS = 30, FEW_GUIDE_BANDS = 3, UPDATES_PER_REPORT = 20 };
static const double min_entry = 1e-9;
static const double normal_quantile_95 = 1.645;

typedef struct {
    int endmembers, inner, outer;
} options;

static const cbl_option option_table[] = {
    {CBL_FIELD(options, endmembers, INT), .min = 1, .max = 256,
     .help = "unless given, 30 or the cube's virtual dimensionality, if that is more, up to 60"},
    {CBL_FIELD(options, inner, INT), .min = 1, .max = 100000,
     .help = "updates in each loop; unless given, 200, or 75 for a guide with one band"},
    {CBL_FIELD(options, outer, INT), .initial = "1", .min = 1, .max = 100, .help = "rounds of the coupling"},
    {0},
};

typedef struct {
    cbl_fusion *f;
    cbl_nmf cube, guide;
    int inner;
    double done, work; /* in updates of a pixel */
} coupling;

/* The virtual dimensionality of Chang and Du (IEEE Trans. GRS, 2004), at a false-alarm rate of 5%. */
static cbl_status count_endmembers(int *count, cbl_fusion *f, cbl_error *err)
{
    cbl_axes moments, covariance;
    CBL_TRY(cbl_find_axes(&moments, &f->pool, f->job, &f->x, false, err));
    CBL_TRY(cbl_find_axes(&covariance, &f->pool, f->job, &f->x, true, err));
    const double pixels = (double)cbl_window_pixels(f->x.window);
    int signals = 0;
    for (int k = 0; k < f->x.bands; k++) {
        double a = moments.variances[k], b = covariance.variances[k];
        signals += a - b > normal_quantile_95 * sqrt(2 * (a * a + b * b) / pixels) &&
                   b > 1e-12 * covariance.variances[0];
    }
    *count = CBL_MIN(CBL_MAX(signals, DEFAULT_ENDMEMBERS), 2 * DEFAULT_ENDMEMBERS);
    return CBL_OK;
}

/* Updates the factors that are asked for, the endmembers first. */
static cbl_status unmix(coupling *c, cbl_nmf *n, bool endmembers, bool abundances, int times, cbl_error *err)
{
    const int stride = endmembers && abundances ? 1 : UPDATES_PER_REPORT;
    for (int time = 0; time < times; time += stride) {
        const int now = CBL_MIN(stride, times - time);
        if (endmembers) CBL_TRY(cbl_nmf_update_endmembers(n, now, err));
        if (abundances) CBL_TRY(cbl_nmf_update_abundances(n, now, err));
        c->done += now * (double)cbl_window_pixels(n->h.window);
        CBL_TRY(cbl_task_report(&c->f->task, 0.99 * c->done / c->work, "", err));
    }
    return CBL_OK;
}

static void keep_positive(cbl_tile *tile)
{
    for (size_t i = 0; i < cbl_value_count(tile); i++)
        tile->values[i] = CBL_MAX(tile->values[i], (float)min_entry);
}

static cbl_status couple(coupling *c, cbl_error *err)
{
    const cbl_fusion *f = c->f;
    const bool many = f->y.bands > FEW_GUIDE_BANDS;
    cbl_matrix_product(f->job, c->guide.w, c->cube.w, f->response, c->cube.h.bands, f->x.bands, f->y.bands,
                       true);
    CBL_TRY(unmix(c, &c->guide, false, true, c->inner, err));
    CBL_TRY(unmix(c, &c->guide, many, true, c->inner - 1, err));
    CBL_TRY(cbl_resample(f->job, &f->blur, &c->guide.h, &c->cube.h, err));
    keep_positive(&c->cube.h);
    CBL_TRY(unmix(c, &c->cube, true, false, c->inner, err));
    return unmix(c, &c->cube, true, many, c->inner - 1, err);
}

static cbl_status solve(cbl_fusion *f, cbl_error *err)
{
    const options *o = f->options;
    coupling c = {f, .inner = o->inner ? o->inner : f->y.bands == 1 ? 75 : 200};
    const double small = (double)cbl_window_pixels(f->x.window),
                 fine = (double)cbl_window_pixels(f->y.window);
    c.work = c.inner * (4 * small + 2 * o->outer * (small + fine));
    int count = o->endmembers;
    if (!count) CBL_TRY(count_endmembers(&count, f, err));
    count = CBL_MIN(count, f->x.bands);

    double mean = 0;
    keep_positive(&f->y);
    for (size_t i = 0; i < cbl_value_count(&f->y); i++) mean += f->y.values[i] / (fine * f->y.bands);
    /* The weight of the sum-to-one term, by the toolbox's formula. */
    const double delta = 2 * sqrt(mean / 0.7455) / pow(f->y.bands, 3);
    CBL_TRY(cbl_nmf_start(&c.cube, &f->pool, f->job, &f->x, count, delta, err));
    CBL_TRY(cbl_nmf_start(&c.guide, &f->pool, f->job, &f->y, count, delta, err));

    CBL_TRY(cbl_vca(c.cube.w, f, count, false, 1, err));
    for (int i = 0; i < count * f->x.bands; i++) c.cube.w[i] = fmax(c.cube.w[i], min_entry);
    for (size_t i = 0; i < cbl_value_count(&c.cube.h); i++) c.cube.h.values[i] = 1.0F / (float)count;
    CBL_TRY(unmix(&c, &c.cube, false, true, 3 * c.inner, err));
    CBL_TRY(unmix(&c, &c.cube, true, true, c.inner - 1, err));

    const cbl_filter bicubic = cbl_bicubic_enlarge(f->blur.down);
    CBL_TRY(cbl_resample(f->job, &bicubic, &c.cube.h, &c.guide.h, err));
    keep_positive(&c.guide.h);
    for (int round = 0; round < o->outer; round++) CBL_TRY(couple(&c, err));
    return cbl_times(f->job, &f->z, &c.guide.h, c.cube.w, CBL_PLAIN, err);
}

static cbl_status open_method(cbl_upscale_context *ctx, cbl_error *err)
{
    const options *o = ctx->config->options;
    int max_count = CBL_MIN(o->endmembers ? o->endmembers : 2 * DEFAULT_ENDMEMBERS, ctx->info->bands);
    return cbl_fusion_open(ctx, solve, max_count + 1, 3 * max_count, 0, err);
}

const cbl_upscale_method cbl_method_cnmf = {
    .name = "cnmf",
    .summary =
        "unmixes the cube and the guide in turn, and joins the one's spectra to the other's abundances",
    .source =
        "Yokoya, Yairi and Iwasaki, Coupled nonnegative matrix factorization unmixing for hyperspectral and "
        "multispectral data fusion, IEEE Trans. GRS, 2012",
    .run_options = option_table,
    .run_options_size = sizeof(options),
    .open = open_method,
    CBL_FUSION_IN_MEMORY,
};
