/* Fusion by local regression. With G the guide and g = Dn G, each leading component x of the cube becomes
 *
 *     z = Up(x) + Up(a) . (G - Up(g)),
 *
 * and SCT then corrects it. The other components get bicubic interpolation and SCT alone.
 *
 * The slopes a are fitted on the small grid, to the Laplacian taken twice: the finest detail there is the
 * best witness for the detail beyond it. With C = <g g'> and e = x - a0 . g in a Gaussian window,
 *
 *     a = (C + N)^-1 C (a0 + t (C + R)^-1 <g e>).
 *
 * a0 is the least-squares fit to a sample of the whole scene, and the ridge R draws the local fit towards it.
 * Both fits keep only the share t = max(0, 1 - what chance would explain / what they explain), after James
 * and Stein, so an unrelated guide adds nothing. N is the guide's noise, measured in its quietest places, and
 * bounded by what the cube does not show too.
 * SCT is damped by the noise in what the guide leaves unexplained.
 *
 * Sources: injecting a guide's detail with local gains is the GLP-CBD of Aiazzi, Alparone, Baronti and
 * Garzelli, IEEE Trans. GRS, 2002; with several bands, the hypersharpening of Selva et al., IEEE JSTARS,
 * 2015. */
#include <math.h>

#include "base/numbers.h"
#include "upscale/method.h"
#include "upscale/methods/regress/slopes.h"

enum { COMPONENTS = CBL_MAX_FITTED_COMPONENTS, GAP_REACH = 2, MAX_RINGS = 16 };

typedef struct {
    int components;
    double window;
} options;

static const cbl_option option_table[] = {
    {CBL_FIELD(options, components, INT), .initial = "12", .min = 1, .max = COMPONENTS,
     .help = "principal components that the guide sharpens"},
    {CBL_FIELD(options, window, REAL), .initial = "1.5", .min = 0, .max = 16,
     .help = "deviation of the local fits' window, in the cube's pixels; 0 for one fit to the whole scene"},
    {0},
};

typedef struct {
    cbl_slopes fit;
    float shares[COMPONENTS]; /* of SCT's correction */
    const float *to_components, *to_bands;
    cbl_tile sharp; /* the components of the present tile */
    cbl_pool pool;
} regressor;

static int blur_reach(const cbl_upscaling *u)
{
    return (int)cbl_divide_up(cbl_filter_margin(&u->blur), u->scale);
}

static cbl_status fit_scene(regressor *r, const cbl_enlarger *e, cbl_source *source, cbl_error *err)
{
    const cbl_upscaling *u = e->upscaling;
    cbl_pool pool = {0};
    cbl_source *components = NULL;
    cbl_pair_sample sample;
    /* Without a margin the guide is mirrored, so that a small scene keeps the pixels at its edges. */
    const int margin = cbl_sample_is_whole(e->info, u->scale) ? 0 : blur_reach(u);
    cbl_status status =
        cbl_view_components(&components, e->job, source, &e->components, r->fit.components, err);
    if (!status)
        status = cbl_sample_pair(&sample, &pool, e->job, components, u->guide, &(cbl_pose){.scale = u->scale},
                                 margin, err);
    if (!status) status = cbl_slopes_fit(&r->fit, &pool, e->job, &sample, &u->blur, err);
    cbl_source_free(components);
    cbl_pool_free(&pool);
    return status;
}

static void find_shares(regressor *r, const cbl_components *components)
{
    double variances[COMPONENTS];
    cbl_components unexplained = *components;
    unexplained.variances = variances;
    for (int k = 0; k < r->fit.components; k++) {
        variances[k] = components->variances[k] * r->fit.unexplained[k];
        r->shares[k] = (float)cbl_component_share(&unexplained, k);
    }
}

static cbl_status survey(cbl_enlarger *e, cbl_source *source, cbl_error *err)
{
    const cbl_upscaling *u = e->upscaling;
    const options *o = u->options;
    if (e->info->bands > CBL_MAX_COMPONENT_BANDS)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has %d bands, and regress takes up to %d", source->name,
                        e->info->bands, CBL_MAX_COMPONENT_BANDS);
    if (!e->components.count) return CBL_OK; /* a cube without detail leaves nothing to fit */
    cbl_pool pool = {0};
    regressor *r = e->state = CBL_NEW(&pool, regressor, 1);
    if (!r) return cbl_out_of_memory(err);
    r->pool = pool;
    const int guides = u->guide->info.bands, count = CBL_MIN(o->components, e->components.count);
    r->fit = (cbl_slopes){guides, count, .width = o->window};
    r->to_components = cbl_components_pack(&e->components, &r->pool, count, false);
    r->to_bands = cbl_components_pack(&e->components, &r->pool, count, true);
    if (r->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(fit_scene(r, e, source, err));
    find_shares(r, &e->components);

    const cbl_filter bicubic = cbl_bicubic_enlarge(u->scale);
    const size_t block = (size_t)u->scale * u->scale;
    e->margin =
        e->sct.margin + cbl_filter_margin(&bicubic) + cbl_slopes_reach(&r->fit) + blur_reach(u) + GAP_REACH;
    e->pixel_bytes = block * ((count + guides) * sizeof(float) + guides + 2) + cbl_slopes_bytes(&r->fit) +
                     (3 * count + guides + 1) * sizeof(float);
    e->column_bytes = (block + e->job->threads) * (guides + 1) * (count + 1) * sizeof(float);
    return CBL_OK;
}

/* Gives g, and leaves G - Up(g) in `fine`. Small gaps are filled first; near larger ones, both are NaN. */
static cbl_status split_guide(cbl_tile *small, cbl_tile *fine, const cbl_enlarger *e, cbl_pool *pool,
                              cbl_window window, cbl_error *err)
{
    const cbl_upscaling *u = e->upscaling;
    const int guides = u->guide->info.bands;
    CBL_TRY(cbl_tile_alloc(small, pool, window, guides, err));
    CBL_TRY(cbl_tile_alloc(fine, pool, cbl_window_enlarged(window, u->scale), guides, err));
    uint8_t *ring = cbl_pool_alloc(pool, cbl_window_pixels(fine->window), guides);
    if (!ring) return cbl_out_of_memory(err);
    CBL_TRY(u->guide->read(u->guide, fine, err));
    cbl_fill_guide_gaps(fine, ring, CBL_MIN(GAP_REACH * u->scale, MAX_RINGS), e->job->threads);
    CBL_TRY(cbl_resample(e->job, &u->blur, fine, small, err));

    cbl_filter bicubic = cbl_bicubic_enlarge(u->scale);
    const size_t count = cbl_window_pixels(window) * guides;
    for (size_t i = 0; i < count; i++) small->values[i] = -small->values[i];
    CBL_TRY(cbl_resample_add(e->job, &bicubic, small, fine, err));
    for (size_t i = 0; i < count; i++) small->values[i] = -small->values[i];
    return CBL_OK;
}

/* sharp += Up(slopes) . detail, a row of the small grid at a time. */
static cbl_status inject(cbl_tile *sharp, const cbl_enlarger *e, cbl_pool *pool, const cbl_tile *slopes,
                         const cbl_tile *detail, cbl_error *err)
{
    const int scale = e->upscaling->scale, count = sharp->bands, cols = sharp->window.cols;
    const cbl_filter bicubic = cbl_bicubic_enlarge(scale);
    cbl_tile strip;
    CBL_TRY(cbl_tile_alloc(&strip, pool, (cbl_window){0, 0, scale, cols}, slopes->bands, err));
    for (strip.window = (cbl_window){0}; cbl_window_next(&strip.window, sharp->window, scale, cols);) {
        CBL_TRY(cbl_resample(e->job, &bicubic, slopes, &strip, err));
#pragma omp parallel for num_threads(e->job->threads) schedule(static)
        for (int row = strip.window.row; row < strip.window.row + scale; row++) {
            const float *a = cbl_tile_pixel(&strip, row, strip.window.col),
                        *d = cbl_tile_pixel(detail, row, strip.window.col);
            float *z = cbl_tile_pixel(sharp, row, strip.window.col);
            for (int col = 0; col < cols; col++, a += strip.bands, d += detail->bands, z += count) {
                if (!cbl_all_present(d, detail->bands)) continue;
                for (int g = 0; g < detail->bands; g++)
                    for (int k = 0; k < count; k++) z[k] += a[g * count + k] * d[g];
            }
        }
    }
    return CBL_OK;
}

/* SCT, with a share for each component. What merely fills a gap is no constraint. */
static cbl_status correct(regressor *r, const cbl_enlarger *e, cbl_pool *pool, const cbl_tile *x,
                          const cbl_tile *in, cbl_error *err)
{
    cbl_tile error, correction;
    cbl_window w = cbl_window_reduced(r->sharp.window, e->upscaling->scale);
    CBL_TRY(cbl_tile_alloc(&error, pool, w, x->bands, err));
    CBL_TRY(cbl_tile_alloc(&correction, pool, w, x->bands, err));
    CBL_TRY(cbl_resample(e->job, &e->sct.down, &r->sharp, &error, err));
    float *value = error.values;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            const float *wanted = cbl_tile_pixel(x, row, col);
            bool valid = in->valid[cbl_tile_index(in, row, col)];
            for (int k = 0; k < x->bands; k++, value++)
                *value = valid ? r->shares[k] * (wanted[k] - *value) : 0;
        }
    CBL_TRY(cbl_resample(e->job, &e->sct.inverse, &error, &correction, err));
    return cbl_resample_add(e->job, &e->sct.up, &correction, &r->sharp, err);
}

static cbl_status prepare(const cbl_enlarger *e, cbl_pool *pool, cbl_tile *in, cbl_window core,
                          cbl_error *err)
{
    regressor *r = e->state;
    if (!r) return CBL_OK;
    const cbl_upscaling *u = e->upscaling;
    const cbl_filter bicubic = cbl_bicubic_enlarge(u->scale);
    cbl_window needed = cbl_window_enlarged(cbl_window_grow(core, e->sct.margin, in->window), u->scale);
    cbl_tile x, reduced, detail, slopes;
    CBL_TRY(cbl_tile_alloc(&x, pool, in->window, r->fit.components, err));
    CBL_TRY(cbl_tile_alloc(&r->sharp, pool, needed, x.bands, err));
    cbl_mix_bands(e->job, r->to_components, in, NULL, &x);
    CBL_TRY(split_guide(&reduced, &detail, e, pool, in->window, err));
    CBL_TRY(cbl_slopes_localise(&slopes, pool, e->job, &r->fit, &x, in->valid, &reduced, err));
    CBL_TRY(cbl_resample(e->job, &bicubic, &x, &r->sharp, err));
    CBL_TRY(inject(&r->sharp, e, pool, &slopes, &detail, err));
    if (u->sct) CBL_TRY(correct(r, e, pool, &x, in, err));

    for (size_t i = 0; i < cbl_window_pixels(x.window) * x.bands; i++) x.values[i] = -x.values[i];
    cbl_mix_bands(e->job, r->to_bands, &x, in, in);
    return CBL_OK;
}

static void add(const cbl_enlarger *e, cbl_tile *out)
{
    const regressor *r = e->state;
    if (r) cbl_mix_bands(e->job, r->to_bands, &r->sharp, out, out);
}

static void release(cbl_enlarger *e)
{
    if (!e->state) return;
    cbl_pool pool = ((regressor *)e->state)->pool;
    cbl_pool_free(&pool);
}

const cbl_upscale_method cbl_method_regress = {
    .name = "regress",
    .summary =
        "takes the guide's detail, by local fits to the cube's components; fast, and for scenes of any size",
    .source =
        "cubelens, after Aiazzi, Alparone, Baronti and Garzelli, Context-driven fusion of high spatial and "
        "spectral resolution images, IEEE Trans. GRS, 2002",
    .run_options = option_table,
    .run_options_size = sizeof(options),
    .needs_guide = true,
    .survey = survey,
    .prepare = prepare,
    .add = add,
    .close = release,
};
