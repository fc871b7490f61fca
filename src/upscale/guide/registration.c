#include "upscale/guide/registration.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "cube/symmetry.h"
#include "upscale/guide/agreement.h"
#include "upscale/guide/merged_bands.h"

enum {
    REACH = 4,          /* of the search for a shift, in the cube's pixels */
    MARGIN = REACH + 4, /* the blur and the Laplacian read further */
    MIN_PIXELS = 64,
    PIXELS_PER_BAND = 40,
    MAX_STEPS = 60,
};
static const double finest_step = 0.02;                /* in the guide's pixels */
static const double min_sigma = 0.15, max_sigma = 1.1; /* in the cube's pixels */
/* Explained shares of the normalised detail. Above the first, the guide is surely in the right place and the
 * right way round. Any guide may reach the second by chance. */
static const double surely_upright = 0.6, min_explained = 0.02;
/* A misfit is clearly lower if it falls by min_improvement + chance_improvement / pixels. */
static const double min_improvement = 0.02, chance_improvement = 40;

/* A candidate: a shift from the sample's position, in the guide's pixels, and a blur. */
typedef struct {
    double row, col;
    cbl_blur blur;
    cbl_agreement agreement;
} trial;

typedef struct {
    const cbl_job *job;
    cbl_registration *registration;
    cbl_source *cube; /* with merged bands */
    cbl_source *guide;
    cbl_pair_sample sample;
    cbl_tile linear[CBL_MAX_PAIR_WINDOWS]; /* the sample's guide, under the tone that is being tried */
    cbl_comparison comparison;
    cbl_task task;
    double progress;
    cbl_pool pool;
} search;

static cbl_status reduce(search *m, const trial *t, cbl_error *err)
{
    CBL_TRY(cbl_task_report(&m->task, m->progress += (1 - m->progress) / 50, "", err));
    const cbl_filter blur = cbl_filter_of_blur(t->blur, m->registration->placement.scale);
    cbl_filter down = cbl_filter_shifted(&blur, t->row), across = cbl_filter_shifted(&blur, t->col);
    return cbl_comparison_reduce(&m->comparison, m->linear, &down, &across, err);
}

static cbl_status score(search *m, trial *t, cbl_error *err)
{
    CBL_TRY(reduce(m, t, err));
    t->agreement = cbl_agreement_at(&m->comparison, 0, 0, false);
    return CBL_OK;
}

/* The misfit is twice a log-likelihood for each pixel. A few edges carry most of it, so the threshold is far
 * above that of a likelihood-ratio test. */
static bool is_clearly_better(const trial *t, const trial *other)
{
    return other->agreement.misfit - t->agreement.misfit >
           min_improvement + chance_improvement / t->agreement.pixels;
}

/* Tries every shift by whole pixels of the cube, on the last reduction of the guide, and moves `t` to the
 * best. Returns the share that this explains. */
static double search_widely(const search *m, trial *t)
{
    const trial start = *t;
    double best = -1;
    for (int row = -REACH; row <= REACH; row++)
        for (int col = -REACH; col <= REACH; col++) {
            double explained = cbl_agreement_at(&m->comparison, row, col, true).explained;
            if (explained <= best) continue;
            best = explained;
            t->row = start.row + row * m->registration->placement.scale;
            t->col = start.col + col * m->registration->placement.scale;
        }
    return best;
}

/* A compass search over the shift and a Gaussian's width. Moves 0 to 3 change the shift, and 4 and 5 the
 * width. The step halves whenever no move helps. */
static cbl_status refine(search *m, trial *best, double *sigma, double step, cbl_error *err)
{
    const int scale = m->registration->placement.scale;
    const int first = m->registration->no_align ? 4 : 0, last = m->registration->finds_blur ? 6 : 4;
    const trial start = *best;
    for (int steps = 0; step >= finest_step && steps < MAX_STEPS; steps++) {
        bool moved = false;
        for (int move = first; move < last; move++) {
            trial t = *best;
            double width = *sigma, *moving[] = {&t.row, &t.col, &width};
            *moving[move / 2] += (move % 2 ? step : -step) * (move < 4 ? 1 : 0.5);
            if (fmax(fabs(t.row - start.row), fabs(t.col - start.col)) > scale || width < min_sigma * scale ||
                width > max_sigma * scale)
                continue;
            if (move >= 4) t.blur = cbl_rounded_gaussian(width);
            CBL_TRY(score(m, &t, err));
            if (t.agreement.misfit >= best->agreement.misfit) continue;
            *best = t, *sigma = width, moved = true;
            move |= 1; /* skip the opposite move, which would lead back */
        }
        if (!moved) step /= 2;
    }
    return CBL_OK;
}

static void set_tone(search *m, cbl_tone tone)
{
    m->registration->placement.tone = tone;
    for (int s = 0; s < m->sample.count; s++)
        cbl_linearise(&m->registration->placement, m->sample.guide[s].values, m->linear[s].values,
                      cbl_window_pixels(m->linear[s].window) * m->linear[s].bands);
}

/* The value of white in a photograph with the sample's values: 1, 255 or 65535. It is 0 if they cannot be a
 * photograph's. */
static double find_white(const cbl_pair_sample *sample)
{
    float min = 0, max = 0;
    for (int s = 0; s < sample->count; s++)
        for (size_t i = 0; i < cbl_window_pixels(sample->guide[s].window) * sample->guide[s].bands; i++) {
            float value = sample->guide[s].values[i];
            if (value < min) min = value;
            if (value > max) max = value;
        }
    return min < 0 || max > UINT16_MAX ? 0 : max > UINT8_MAX ? UINT16_MAX : max > 1 ? UINT8_MAX : 1;
}

static cbl_status choose_tone(search *m, trial *best, cbl_error *err)
{
    cbl_tone chosen = CBL_TONE_LINEAR;
    m->registration->placement.white = find_white(&m->sample);
    if (m->registration->placement.white == 0) return CBL_OK;
    for (cbl_tone tone = CBL_TONE_SRGB; tone < CBL_TONE_COUNT; tone++) {
        trial t = *best;
        set_tone(m, tone);
        CBL_TRY(score(m, &t, err));
        if (is_clearly_better(&t, best)) *best = t, chosen = tone;
    }
    set_tone(m, chosen);
    return CBL_OK;
}

/* Takes the simpler trial, unless the best so far is clearly better. */
static cbl_status prefer(search *m, trial *best, trial simpler, cbl_error *err)
{
    CBL_TRY(score(m, &simpler, err));
    if (!is_clearly_better(best, &simpler)) *best = simpler;
    return CBL_OK;
}

/* Bicubic or the box wins if it is clearly better than the fitted Gaussian. The given blur wins unless it is
 * clearly worse. */
static cbl_status try_named_blurs(search *m, trial *best, cbl_blur given, cbl_error *err)
{
    static const cbl_blur_kind kinds[] = {CBL_BLUR_BICUBIC, CBL_BLUR_BOX};
    trial t = *best;
    for (int i = 0; i < CBL_COUNT(kinds); i++) {
        t.blur = (cbl_blur){.kind = kinds[i]};
        CBL_TRY(score(m, &t, err));
        if (is_clearly_better(&t, best)) *best = t;
    }
    t.blur = given;
    return prefer(m, best, t, err);
}

static cbl_status fit(search *m, trial *best, const trial *given, cbl_error *err)
{
    const int scale = m->registration->placement.scale;
    double sigma = cbl_default_sigma(scale);
    /* Trials are comparable only on the same pixels. So those that a wide blur loses to gaps and edges are
     * left out of all. */
    trial wide = *best;
    wide.blur = cbl_rounded_gaussian(2 * sigma);
    CBL_TRY(reduce(m, &wide, err));
    cbl_comparison_exclude(&m->comparison);
    CBL_TRY(score(m, best, err));
    if (best->agreement.pixels < MIN_PIXELS) return CBL_OK;
    CBL_TRY(refine(m, best, &sigma, scale / 4.0, err));
    CBL_TRY(choose_tone(m, best, err));
    if (m->registration->placement.tone != CBL_TONE_LINEAR)
        CBL_TRY(refine(m, best, &sigma, scale / 16.0, err));

    /* A shift this close to whole pixels is rounded: the search cannot tell the two apart, and a named blur
     * may fit only the exact shift. */
    if (fmax(fabs(best->row - round(best->row)), fabs(best->col - round(best->col))) < 2 * finest_step &&
        !m->registration->no_align) {
        best->row = round(best->row), best->col = round(best->col);
        CBL_TRY(score(m, best, err));
    }
    if (m->registration->finds_blur) CBL_TRY(try_named_blurs(m, best, given->blur, err));
    trial t = *best;
    t.row = round(t.row), t.col = round(t.col);
    if (!m->registration->no_align) CBL_TRY(prefer(m, best, t, err));
    t.row = given->row, t.col = given->col;
    return prefer(m, best, t, err);
}

/* Fills `to` with its window of the cube, as that would be under the symmetry. */
static cbl_status read_transformed(cbl_tile *to, cbl_tile *scratch, cbl_source *cube, cbl_symmetry symmetry,
                                   cbl_error *err)
{
    /* Only a square cube is transposed, so the transformed cube has the same size. */
    const cbl_window from =
        cbl_symmetry_window(cbl_symmetry_inverse(symmetry), cube->info.rows, cube->info.cols, to->window);
    scratch->window = from;
    CBL_TRY(cube->read(cube, scratch, err));
    cbl_symmetry_copy(to->values, scratch->values, (size_t)from.cols * to->bands, from.rows, from.cols,
                      to->bands, symmetry);
    return CBL_OK;
}

/* Fails if the guide agrees far better with a flipped or turned cube than with the cube as it is, or if it
 * agrees no better than by chance. */
static cbl_status check_scene(search *m, const trial *given, cbl_agreement upright, cbl_error *err)
{
    static const char *const descriptions[CBL_SYMMETRY_COUNT] = {"",
                                                                 "flipped top to bottom",
                                                                 "flipped left to right",
                                                                 "upside down",
                                                                 "transposed",
                                                                 "turned a quarter clockwise",
                                                                 "turned a quarter anticlockwise",
                                                                 "transposed and upside down"};
    const cbl_cube_info *info = &m->cube->info;
    cbl_tile scratch;
    double best = 0;
    cbl_symmetry best_symmetry = 0;
    CBL_TRY(cbl_tile_alloc(&scratch, &m->pool, m->sample.cube->window, info->bands, err));
    CBL_TRY(reduce(m, given, err));
    const cbl_symmetry count = info->rows == info->cols ? CBL_SYMMETRY_COUNT : CBL_TRANSPOSE;
    for (cbl_symmetry symmetry = 1; symmetry < count; symmetry++) {
        for (int s = 0; s < m->sample.count; s++)
            CBL_TRY(read_transformed(&m->sample.cube[s], &scratch, m->cube, symmetry, err));
        cbl_comparison_reset(&m->comparison);
        double explained = search_widely(m, &(trial){0});
        if (explained > best) best = explained, best_symmetry = symmetry;
    }
    double chance = min_explained + 6 * sqrt(2.0 * info->bands) / upright.pixels;
    if (best > 2 * (upright.explained + chance))
        return cbl_fail(err, CBL_ERR_INPUT, "%s shows the scene of %s %s; put it the same way round",
                        m->guide->name, m->cube->name, descriptions[best_symmetry]);
    if (upright.explained > chance) return CBL_OK;
    return cbl_fail(
        err, CBL_ERR_INPUT,
        "%s shares no detail with %s: it shows another scene, or lies over %d of the cube's pixels off; "
        "register it first",
        m->guide->name, m->cube->name, REACH);
}

static cbl_status start(search *m, cbl_source *cube, cbl_error *err)
{
    size_t supported = cbl_window_pixels(cbl_whole_window(&cube->info)) / PIXELS_PER_BAND;
    CBL_TRY(cbl_view_merged(&m->cube, cube, (int)CBL_MIN(supported + 1, CBL_MAX_COMPARED_BANDS), err));
    CBL_TRY(cbl_sample_pair(&m->sample, &m->pool, m->job, m->cube, m->guide, &m->registration->placement,
                            MARGIN, err));
    for (int s = 0; s < m->sample.count; s++)
        CBL_TRY(
            cbl_tile_alloc(&m->linear[s], &m->pool, m->sample.guide[s].window, m->guide->info.bands, err));
    set_tone(m, CBL_TONE_LINEAR);
    m->task = cbl_task_start(m->job, "matching the guide", 0);
    return cbl_comparison_start(&m->comparison, &m->pool, m->job, &m->sample, REACH, err);
}

static cbl_status run(search *m, cbl_error *err)
{
    cbl_registration *registration = m->registration;
    cbl_guide_placement *placement = &registration->placement;
    trial given = {placement->row - round(placement->row), placement->col - round(placement->col),
                   .blur = registration->blur};
    if (!m->sample.count && cbl_sample_is_whole(&m->cube->info, placement->scale))
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no data where %s has; check their no-data values",
                        m->guide->name, m->cube->name);
    if (!m->sample.count) return CBL_OK;
    CBL_TRY(score(m, &given, err));
    if (given.agreement.pixels < MIN_PIXELS || !given.agreement.cube_varies) return CBL_OK;

    trial best = given;
    if (!registration->no_align && cbl_agreement_at(&m->comparison, 0, 0, true).explained < surely_upright)
        search_widely(m, &best);
    CBL_TRY(fit(m, &best, &given, err));
    if (best.agreement.pixels < MIN_PIXELS) return CBL_OK;
    CBL_TRY(reduce(m, &best, err));
    cbl_agreement normalised = cbl_agreement_at(&m->comparison, 0, 0, true);
    if (!registration->no_align && normalised.explained < surely_upright)
        CBL_TRY(check_scene(m, &given, normalised, err));

    registration->explained = best.agreement.explained;
    placement->row = round(placement->row) + best.row;
    placement->col = round(placement->col) + best.col;
    registration->blur = best.blur;
    return CBL_OK;
}

cbl_status cbl_register_guide(cbl_registration *registration, const cbl_job *job, cbl_source *cube,
                              cbl_source *guide, cbl_error *err)
{
    search m = {job, registration, .guide = guide};
    registration->explained = NAN;
    cbl_status status = start(&m, cube, err);
    if (!status) status = run(&m, err);
    if (!status) status = cbl_task_report(&m.task, 1, "", err);
    cbl_source_free(m.cube);
    cbl_pool_free(&m.pool);
    return status;
}
