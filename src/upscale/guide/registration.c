#include "upscale/guide/registration.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "cube/symmetry.h"
#include "upscale/guide/agreement.h"
#include "upscale/guide/merged_bands.h"

enum {
    REACH = 4,          /* of the search for a shift, in the cube's pixels */
    MARGIN = REACH + 4, /* with room for the blur and the detail */
    MIN_PIXELS = 64,
    PIXELS_PER_BAND = 40,
    MAX_STEPS = 60,

};
static const double finest_step = 0.02;                           /* in the guide's pixels */
static const double least_sigma = 0.15, most_sigma = 1.1;         /* in the cube's pixels */
static const double surely_upright = 0.6, least_explained = 0.02; /* as levelled shares */

/* A shift from the sample, in the guide's pixels, and a blur. */
typedef struct {
    double row, col;
    cbl_blur blur;
    cbl_agreement agreement;
} trial;

typedef struct {
    const cbl_job *job;
    cbl_match *match;
    cbl_source *cube, *guide; /* the cube with merged bands */
    cbl_pair_sample sample;
    cbl_tile linear[CBL_MAX_SITES]; /* the sample's guide, under the tone that is being tried */
    cbl_comparison comparison;
    cbl_task task;
    double progress;
    cbl_pool pool;
} matcher;

static cbl_status reduce(matcher *m, const trial *t, cbl_error *err)
{
    CBL_TRY(cbl_task_report(&m->task, m->progress += (1 - m->progress) / 50, "", err));
    const cbl_filter blur = cbl_filter_of_blur(t->blur, m->match->pose.scale);
    cbl_filter down = cbl_filter_shifted(&blur, t->row), across = cbl_filter_shifted(&blur, t->col);
    return cbl_comparison_reduce(&m->comparison, m->linear, &down, &across, err);
}

static cbl_status score(matcher *m, trial *t, cbl_error *err)
{
    CBL_TRY(reduce(m, t, err));
    t->agreement = cbl_agreement_at(&m->comparison, 0, 0, false);
    return CBL_OK;
}

/* The misfit is twice a log-likelihood for each pixel, but a few edges carry most of it. */
static bool is_clearly_better(const trial *t, const trial *other)
{
    return other->agreement.misfit - t->agreement.misfit > 0.02 + 40 / t->agreement.pixels;
}

/* Over whole pixels of the cube, after a reduction. Returns the share that is explained. */
static double search_widely(const matcher *m, trial *t)
{
    const trial start = *t;
    double best = -1;
    for (int row = -REACH; row <= REACH; row++)
        for (int col = -REACH; col <= REACH; col++) {
            double explained = cbl_agreement_at(&m->comparison, row, col, true).explained;
            if (explained <= best) continue;
            best = explained;
            t->row = start.row + row * m->match->pose.scale;
            t->col = start.col + col * m->match->pose.scale;
        }
    return best;
}

/* A compass search over the shift and a Gaussian's width. */
static cbl_status refine(matcher *m, trial *best, double *sigma, double step, cbl_error *err)
{
    const int scale = m->match->pose.scale;
    const int first = m->match->keeps_place ? 4 : 0, last = m->match->finds_blur ? 6 : 4;
    const trial start = *best;
    for (int steps = 0; step >= finest_step && steps < MAX_STEPS; steps++) {
        bool moved = false;
        for (int move = first; move < last; move++) {
            trial t = *best;
            double width = *sigma, *moving[] = {&t.row, &t.col, &width};
            *moving[move / 2] += (move % 2 ? step : -step) * (move < 4 ? 1 : 0.5);
            if (fmax(fabs(t.row - start.row), fabs(t.col - start.col)) > scale ||
                width < least_sigma * scale || width > most_sigma * scale)
                continue;
            if (move >= 4) t.blur = cbl_rounded_gaussian(width);
            CBL_TRY(score(m, &t, err));
            if (t.agreement.misfit >= best->agreement.misfit) continue;
            *best = t, *sigma = width, moved = true;
            move |= 1; /* the other way leads back */
        }
        if (!moved) step /= 2;
    }
    return CBL_OK;
}

static void set_tone(matcher *m, cbl_tone tone)
{
    m->match->pose.tone = tone;
    for (int s = 0; s < m->sample.count; s++)
        cbl_linearise(&m->match->pose, m->sample.guide[s].values, m->linear[s].values,
                      cbl_window_pixels(m->linear[s].window) * m->linear[s].bands);
}

/* The end of the range of a photograph that has the sample's values; 0 if none has. */
static double find_white(const cbl_pair_sample *sample)
{
    float least = 0, most = 0;
    for (int s = 0; s < sample->count; s++)
        for (size_t i = 0; i < cbl_window_pixels(sample->guide[s].window) * sample->guide[s].bands; i++) {
            float value = sample->guide[s].values[i];
            if (value < least) least = value;
            if (value > most) most = value;
        }
    return least < 0 || most > UINT16_MAX ? 0 : most > UINT8_MAX ? UINT16_MAX : most > 1 ? UINT8_MAX : 1;
}

static cbl_status choose_tone(matcher *m, trial *best, cbl_error *err)
{
    cbl_tone chosen = CBL_TONE_LINEAR;
    m->match->pose.white = find_white(&m->sample);
    for (cbl_tone tone = CBL_TONE_SRGB; m->match->pose.white > 0 && tone < CBL_TONE_COUNT; tone++) {
        trial t = *best;
        set_tone(m, tone);
        CBL_TRY(score(m, &t, err));
        if (is_clearly_better(&t, best)) *best = t, chosen = tone;
    }
    set_tone(m, chosen);
    return CBL_OK;
}

/* Takes the plainer trial, unless the best so far is clearly better. */
static cbl_status prefer(matcher *m, trial *best, trial plainer, cbl_error *err)
{
    CBL_TRY(score(m, &plainer, err));
    if (!is_clearly_better(best, &plainer)) *best = plainer;
    return CBL_OK;
}

/* Bicubic or the box wins if it is clearly better than the fitted Gaussian. The given blur wins unless it is
 * clearly worse. */
static cbl_status try_named_blurs(matcher *m, trial *best, cbl_blur given, cbl_error *err)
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

static cbl_status fit(matcher *m, trial *best, const trial *given, cbl_error *err)
{
    const int scale = m->match->pose.scale;
    double sigma = cbl_default_sigma(scale);
    /* Nearly all trials should see the same pixels, so a wide one rules out those near gaps and edges. */
    trial wide = *best;
    wide.blur = cbl_rounded_gaussian(2 * sigma);
    CBL_TRY(reduce(m, &wide, err));
    cbl_comparison_exclude(&m->comparison);
    CBL_TRY(score(m, best, err));
    if (best->agreement.pixels < MIN_PIXELS) return CBL_OK;
    CBL_TRY(refine(m, best, &sigma, scale / 4.0, err));
    CBL_TRY(choose_tone(m, best, err));
    if (m->match->pose.tone != CBL_TONE_LINEAR) CBL_TRY(refine(m, best, &sigma, scale / 16.0, err));

    /* The search cannot tell these apart, and a named blur may fit only the exact shift. */
    if (fmax(fabs(best->row - round(best->row)), fabs(best->col - round(best->col))) < 2 * finest_step &&
        !m->match->keeps_place) {
        best->row = round(best->row), best->col = round(best->col);
        CBL_TRY(score(m, best, err));
    }
    if (m->match->finds_blur) CBL_TRY(try_named_blurs(m, best, given->blur, err));
    trial t = *best;
    t.row = round(t.row), t.col = round(t.col);
    if (!m->match->keeps_place) CBL_TRY(prefer(m, best, t, err));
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

/* Fails if the guide agrees far better with the cube turned than as it is, or no better than by chance. */
static cbl_status check_scene(matcher *m, const trial *given, cbl_agreement upright, cbl_error *err)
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
    double chance = least_explained + 6 * sqrt(2.0 * info->bands) / upright.pixels;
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

static cbl_status start(matcher *m, cbl_source *cube, cbl_error *err)
{
    size_t supported = cbl_window_pixels(cbl_whole_window(&cube->info)) / PIXELS_PER_BAND;
    CBL_TRY(cbl_view_merged(&m->cube, cube, (int)CBL_MIN(supported + 1, CBL_MAX_COMPARED_BANDS), err));
    CBL_TRY(cbl_sample_pair(&m->sample, &m->pool, m->job, m->cube, m->guide, &m->match->pose, MARGIN, err));
    for (int s = 0; s < m->sample.count; s++)
        CBL_TRY(
            cbl_tile_alloc(&m->linear[s], &m->pool, m->sample.guide[s].window, m->guide->info.bands, err));
    set_tone(m, CBL_TONE_LINEAR);
    m->task = cbl_task_start(m->job, "matching the guide", 0);
    return cbl_comparison_start(&m->comparison, &m->pool, m->job, &m->sample, REACH, err);
}

static cbl_status run(matcher *m, cbl_error *err)
{
    cbl_match *match = m->match;
    cbl_pose *pose = &match->pose;
    trial given = {pose->row - round(pose->row), pose->col - round(pose->col), .blur = match->blur};
    if (!m->sample.count && cbl_sample_is_whole(&m->cube->info, pose->scale))
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no data where %s has; check their no-data values",
                        m->guide->name, m->cube->name);
    if (!m->sample.count) return CBL_OK;
    CBL_TRY(score(m, &given, err));
    if (given.agreement.pixels < MIN_PIXELS || !given.agreement.cube_varies) return CBL_OK;

    trial best = given;
    if (!match->keeps_place && cbl_agreement_at(&m->comparison, 0, 0, true).explained < surely_upright)
        search_widely(m, &best);
    CBL_TRY(fit(m, &best, &given, err));
    if (best.agreement.pixels < MIN_PIXELS) return CBL_OK;
    CBL_TRY(reduce(m, &best, err));
    cbl_agreement levelled = cbl_agreement_at(&m->comparison, 0, 0, true);
    if (!match->keeps_place && levelled.explained < surely_upright)
        CBL_TRY(check_scene(m, &given, levelled, err));

    match->explained = best.agreement.explained;
    pose->row = round(pose->row) + best.row;
    pose->col = round(pose->col) + best.col;
    match->blur = best.blur;
    return CBL_OK;
}

cbl_status cbl_match_guide(cbl_match *match, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                           cbl_error *err)
{
    matcher m = {job, match, .guide = guide};
    match->explained = NAN;
    cbl_status status = start(&m, cube, err);
    if (!status) status = run(&m, err);
    if (!status) status = cbl_task_report(&m.task, 1, "", err);
    cbl_source_free(m.cube);
    cbl_pool_free(&m.pool);
    return status;
}
