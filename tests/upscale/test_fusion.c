/* The mathematics of the fusion methods, on a planted mixture. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "linalg/fourier.h"
#include "linalg/nonnegative.h"
#include "support/numbers.h"
#include "upscale/blur/least_blur.h"
#include "upscale/blur/sharpness.h"
#include "upscale/methods/unmixing/dictionary.h"
#include "upscale/methods/unmixing/endmembers.h"
#include "upscale/methods/unmixing/nmf.h"
#include "upscale/methods/unmixing/nonlocal.h"
#include "upscale/methods/unmixing/projection.h"
#include "upscale/methods/unmixing/sensors.h"
#include "upscale/methods/unmixing/spectral_response.h"
#include "upscale/upscale.h"

enum { SCALE = 2, ROWS = 16, COLS = 18, BANDS = 9, MATERIALS = 3, GUIDE_BANDS = 3, PURE = 6 };

static cbl_job job = {.threads = 2, .ram = 1 << 28};
static cbl_fusion f;
static cbl_tile truth;

static double spectrum(int material, int band)
{
    return 0.1 + 0.8 * exp(-pow((band - 1 - 3 * material) / 2.5, 2));
}

static cbl_tile new_tile(cbl_window window, int bands)
{
    cbl_tile tile;
    assert_ok(cbl_tile_alloc(&tile, &scratch_pool, window, bands, &err));
    memset(tile.valid, true, cbl_window_pixels(window));
    return tile;
}

/* Every fine pixel is a random mixture, but for a pure square of each material. The guide averages thirds. */
static void plant(const char *blur)
{
    const cbl_window small = {0, 0, ROWS, COLS}, fine = cbl_window_enlarged(small, SCALE);
    cbl_pool_free(&f.pool);
    f = (cbl_fusion){.job = &job,
                     .x = new_tile(small, BANDS),
                     .y = new_tile(fine, GUIDE_BANDS),
                     .z = new_tile(fine, BANDS),
                     .response = CBL_NEW(&scratch_pool, double, GUIDE_BANDS, BANDS),
                     .random = cbl_random_stream(1, 0),
                     .task = cbl_task_start(&job, "test", 0)};
    truth = new_tile(fine, BANDS);
    for (int p = 0; p < fine.rows * fine.cols; p++) {
        double shares[MATERIALS], sum = 0;
        int square = p / fine.cols < PURE ? p % fine.cols / PURE : MATERIALS;
        for (int m = 0; m < MATERIALS; m++)
            sum += shares[m] = square < MATERIALS ? m == square : 0.05 + cbl_random_uniform(&f.random);
        for (int b = 0; b < BANDS; b++)
            for (int m = 0; m < MATERIALS; m++)
                truth.values[p * BANDS + b] += (float)(shares[m] / sum * spectrum(m, b));
    }
    for (int b = 0; b < BANDS; b++) f.response[b / 3 * BANDS + b] = 1.0 / 3;
    assert_ok(cbl_parse_blur_filter(&f.blur, blur, SCALE, &err));
    assert_ok(cbl_resample(&job, &f.blur, &truth, &f.x, &err));
    assert_ok(cbl_times(&job, &f.y, &truth, f.response, CBL_TRANSPOSED, &err));
}

static double distance(const cbl_tile *a, const cbl_tile *b)
{
    double sum = 0;
    for (size_t i = 0; i < cbl_value_count(a); i++) sum += pow(a->values[i] - b->values[i], 2);
    return sqrt(sum / (double)cbl_value_count(a));
}

/* How far the worst material is from the nearest of `count` spectra, whatever their lengths, in radians. */
static double worst_angle(const double *spectra, int count)
{
    double worst = 0;
    for (int m = 0; m < MATERIALS; m++) {
        double best = 0;
        for (int k = 0; k < count; k++) {
            double both = 0, first = 0, second = 0;
            for (int b = 0; b < BANDS; b++) {
                both += spectrum(m, b) * spectra[k * BANDS + b];
                first += pow(spectrum(m, b), 2), second += pow(spectra[k * BANDS + b], 2);
            }
            best = fmax(best, both / sqrt(first * second));
        }
        worst = fmax(worst, acos(fmin(best, 1)));
    }
    return worst;
}

TEST(nonnegative_least_squares_matches_a_hand_worked_case)
{
    /* The first unknown enters first, and must leave again: without bounds, x = (-1, 2, 2). */
    const double a[] = {3, 1.5, 1.5, 1.5, 2, 0, 1.5, 0, 2}, b[] = {3, 2.5, 2.5};
    double x[3];
    assert_ok(cbl_solve_nonnegative(x, a, 3, b, 3, &err));
    assert_near(x[0], 0, 0);
    assert_near(x[1], 1.25, 1e-9);
    assert_near(x[2], 1.25, 1e-9);
}

TEST(the_fourier_transform_matches_its_definition)
{
    enum { HIGH = 6, WIDE = 7, CHANNELS = 2, COUNT = 2 * HIGH * WIDE * CHANNELS };
    cbl_random random = cbl_random_stream(2, 0);
    float *values = random_values(&random, COUNT), want[COUNT] = {0};
    for (int to = 0; to < HIGH * WIDE * CHANNELS; to++)
        for (int from = to % CHANNELS; from < HIGH * WIDE * CHANNELS; from += CHANNELS) {
            int p = from / CHANNELS, q = to / CHANNELS, down = p / WIDE * (q / WIDE),
                across = p % WIDE * (q % WIDE);
            double angle = -2 * M_PI * ((double)down / HIGH + (double)across / WIDE);
            want[2 * to] += (float)(values[2 * from] * cos(angle) - values[2 * from + 1] * sin(angle));
            want[2 * to + 1] += (float)(values[2 * from] * sin(angle) + values[2 * from + 1] * cos(angle));
        }
    cbl_fourier *fourier;
    assert_int_equal(cbl_fourier_new(&fourier, &scratch_pool, &job, HIGH, WIDE, NULL), CBL_OK);
    cbl_fourier_run(fourier, values, CHANNELS, false);
    assert_all_near(values, want, COUNT, 1e-4);
}

TEST(vca_and_avmax_find_the_pure_pixels)
{
    double found[MATERIALS * BANDS];
    plant("box");
    for (int noisy = 0; noisy < 2; noisy++) {
        assert_ok(cbl_vca(found, &f, MATERIALS, noisy, 1, &err));
        assert_near(worst_angle(found, MATERIALS), 0, 1e-3);
    }
    assert_ok(cbl_avmax(found, &f, MATERIALS, &err));
    assert_near(worst_angle(found, MATERIALS), 0, 1e-3);
}

TEST(a_planted_response_and_offset_are_found)
{
    static const double weights[BANDS] = {0, 0.5, 2, 0, 0, 0, 1, 0, 0};
    cbl_random random = cbl_random_stream(3, 0);
    cbl_tile cube = new_tile((cbl_window){0, 0, ROWS, COLS}, BANDS), guide = new_tile(cube.window, 1);
    fill_random(&random, cube.values, cbl_value_count(&cube));
    assert_ok(cbl_times(&job, &guide, &cube, weights, CBL_PLAIN, &err));
    for (int p = 0; p < ROWS * COLS; p++) guide.values[p] += 7;
    guide.values[5] = NAN;
    cbl_spectral_response r;
    assert_ok(cbl_fit_spectral_response(&r, &scratch_pool, &job, &cube, &guide, &err));
    for (int b = 0; b < BANDS; b++) assert_near(r.weights[b], weights[b], 1e-5);
    assert_near(r.offsets[0], 7, 1e-5);
    assert_near(r.explained[0], 1, 1e-5);
}

TEST(no_multiplicative_update_raises_the_objective)
{
    plant("gauss");
    cbl_nmf n;
    cbl_tile model = new_tile(f.x.window, BANDS);
    assert_ok(cbl_nmf_start(&n, &scratch_pool, &job, &f.x, MATERIALS, 0.3, &err));
    for (int i = 0; i < MATERIALS * BANDS; i++) n.w[i] = cbl_random_uniform(&f.random);
    for (int i = 0; i < ROWS * COLS * MATERIALS; i++) n.h.values[i] = (float)cbl_random_uniform(&f.random);
    double first = NAN, last = INFINITY;
    for (int step = 0; step < 200; step++) {
        assert_ok(step % 2 ? cbl_nmf_update_endmembers(&n, 1, &err) : cbl_nmf_update_abundances(&n, 1, &err));
        assert_ok(cbl_times(&job, &model, &n.h, n.w, CBL_PLAIN, &err));
        double objective = pow(distance(&model, &f.x), 2) * ROWS * COLS * BANDS;
        for (const float *h = n.h.values; h < n.h.values + ROWS * COLS * MATERIALS; h += MATERIALS)
            objective += pow(0.3 * (1 - h[0] - h[1] - h[2]), 2);
        assert_true(objective < last);
        last = objective;
        if (!step) first = objective;
    }
    assert_true(last < first / 20);
}

TEST(the_proximal_step_is_a_minimum)
{
    plant("gauss");
    cbl_tile start = new_tile(truth.window, BANDS), reduced = new_tile(f.x.window, BANDS),
             change = new_tile(start.window, BANDS);
    double weights[BANDS], objectives[2];
    for (int b = 0; b < BANDS; b++) weights[b] = 0.01;
    cbl_proximal proximal;
    assert_ok(cbl_proximal_start(&proximal, &f, BANDS, &err));
    assert_ok(cbl_proximal_step(&proximal, &f.z, &f.x, weights, &err));
    /* A quadratic rises alike on both sides of its minimum. The border is where Dn' is easily wrong. */
    for (int i = 0; i < COLS * SCALE * BANDS; i++)
        change.values[i] = 0.1F * (float)cbl_random_uniform(&f.random);
    for (int side = 0; side < 2; side++) {
        cbl_add_scaled(&job, &f.z, &f.z, side ? -2 : 1, &change);
        assert_ok(cbl_resample(&job, &f.blur, &f.z, &reduced, &err));
        objectives[side] =
            pow(distance(&reduced, &f.x), 2) + weights[0] * SCALE * SCALE * pow(distance(&f.z, &start), 2);
    }
    assert_near(objectives[0], objectives[1], 2e-6);
}

TEST(back_projection_agrees_with_both_images)
{
    plant("box");
    cbl_tile x = new_tile(f.x.window, BANDS), y = new_tile(f.y.window, GUIDE_BANDS);
    fill_random(&f.random, f.z.values, cbl_value_count(&f.z));
    assert_ok(cbl_back_project(&f, &err));
    assert_ok(cbl_resample(&job, &f.blur, &f.z, &x, &err));
    assert_ok(cbl_times(&job, &y, &f.z, f.response, CBL_TRANSPOSED, &err));
    assert_near(distance(&x, &f.x), 0, 1e-3);
    assert_near(distance(&y, &f.y), 0, 1e-3);
}

TEST(hysure_finds_a_known_blur_and_response)
{
    plant("gauss");
    const cbl_filter gauss = f.blur;
    cbl_blur_kernel kernel;
    assert_ok(cbl_parse_blur_filter(&f.blur, "box", SCALE, &err)); /* so that it cannot copy the answer */
    assert_ok(cbl_estimate_blur(&kernel, &f, 1e-6, &err));
    for (int i = 0; i < kernel.side * kernel.side; i++) {
        int a = kernel.first + i / kernel.side - gauss.first,
            b = kernel.first + i % kernel.side - gauss.first;
        bool inside = CBL_MIN(a, b) >= 0 && CBL_MAX(a, b) < gauss.taps;
        assert_near(kernel.weights[i], inside ? gauss.weights[a] * gauss.weights[b] : 0, 1e-4);
    }
    cbl_tile y = new_tile(f.y.window, GUIDE_BANDS);
    assert_ok(cbl_estimate_response(&f, 1e-3, &err));
    assert_ok(cbl_times(&job, &y, &truth, f.response, CBL_TRANSPOSED, &err));
    assert_near(distance(&y, &f.y), 0, 0.005);
}

TEST(a_dictionary_learns_the_materials)
{
    enum { ATOMS = 5 };
    double atoms[ATOMS * BANDS];
    plant("box");
    assert_ok(cbl_learn_dictionary(atoms, &f, ATOMS, 1, &err));
    for (int i = 0; i < ATOMS * BANDS; i++) assert_true(atoms[i] >= 0 && atoms[i] <= 1);
    assert_near(worst_angle(atoms, ATOMS), 0, 0.15); /* the mixed pixels that it starts from are 0.4 off */
}

TEST(nonlocal_matches_are_the_repeats_of_a_pattern)
{
    enum { PERIOD = 5, ROW = 16, COL = 17 };
    plant("box");
    const int cols = f.y.window.cols;
    for (int p = 0; p < f.y.window.rows * cols; p++)
        for (int g = 0; g < GUIDE_BANDS; g++)
            f.y.values[p * GUIDE_BANDS + g] =
                cbl_tile_pixel(&truth, 10 + p / cols % PERIOD, p % cols % PERIOD)[3 * g];
    cbl_nonlocal matches;
    assert_ok(cbl_nonlocal_find(&matches, &f, 0, 1, &err));
    const int first = (ROW * cols + COL) * CBL_MATCHES;
    assert_int_equal(matches.pixels[first], ROW * cols + COL);
    for (int i = first + 1; i < first + CBL_MATCHES; i++) {
        assert_int_not_equal(matches.pixels[i], matches.pixels[i - 1]);
        assert_int_equal(matches.pixels[i] / cols % PERIOD, ROW % PERIOD);
        assert_int_equal(matches.pixels[i] % cols % PERIOD, COL % PERIOD);
        assert_near(matches.weights[i], 1.0 / CBL_MATCHES, 1e-6);
    }
}

TEST(blurs_are_compared_and_softened_by_their_variance)
{
    /* The mean of two pixels passes cos(pi / 4) at the small grid's Nyquist frequency. */
    const cbl_filter box = cbl_filter_of_blur((cbl_blur){.kind = CBL_BLUR_BOX}, 2),
                     gauss = cbl_filter_of_blur(cbl_rounded_gaussian(2), 4),
                     softening = cbl_softening(0.1, 4);
    assert_near(cbl_blur_variance(&box), M_LN2 / (M_PI * M_PI), 1e-6);
    assert_near(cbl_blur_variance(&gauss), 0.25, 1e-3);
    double response = 0;
    for (int t = 0; t < softening.taps; t++)
        response += softening.weights[t] * cos(M_PI / 4 * (softening.first + t));
    assert_near(response, exp(-0.1 * M_PI * M_PI / 2), 5e-3);
    assert_int_equal(cbl_softening(-1, 4).taps, 1);
}

TEST(noise_in_the_guide_does_not_widen_the_least_blur)
{
    plant("sensor:0.4");
    const cbl_cube_info info = {ROWS, COLS, .bands = BANDS},
                        fine = {ROWS * SCALE, COLS * SCALE, .bands = GUIDE_BANDS};
    cbl_source *cube, *guide;
    assert_ok(cbl_source_of_array(&cube, &info, f.x.values, "cube", &err));
    assert_ok(cbl_source_of_array(&guide, &fine, f.y.values, "guide", &err));
    for (int noisy = 0; noisy < 2; noisy++) {
        double optics;
        assert_ok(cbl_find_least_blur(&optics, &job, cube, guide, SCALE, &err));
        assert_near(optics, 0.4, noisy ? 0.05 : 0.01);
        for (size_t i = 0; i < cbl_value_count(&f.y); i++)
            f.y.values[i] += (float)(0.05 * cbl_random_normal(&f.random));
    }
    cbl_source_free(cube);
    cbl_source_free(guide);
}

static cbl_status fuse(const cbl_upscale_method *method, cbl_texts settings, const cbl_job *within)
{
    cbl_cube_info info = {ROWS, COLS, .bands = BANDS}, fine = cbl_cube_rescaled(&info, SCALE, 1),
                  guide = fine;
    cbl_sct_options sct;
    void *options = cbl_pool_alloc(&scratch_pool, 1, method->run_options_size);
    cbl_upscale_config config = {method,         .scale = SCALE,       .sct = method->skips_sct ? NULL : &sct,
                                 .blur = f.blur, .guide_blur = f.blur, .options = options};
    cbl_source *source;
    cbl_sink *sink;
    double noise;
    guide.bands = GUIDE_BANDS;
    cbl_option_defaults(cbl_sct_option_table, &sct);
    cbl_option_defaults(method->run_options, options);
    assert_ok(cbl_option_assign(method->run_options, &settings, method->name, options, &err));
    assert_ok(cbl_source_of_array(&source, &info, f.x.values, "cube", &err));
    if (method->needs_guide) assert_ok(cbl_source_of_array(&config.guide, &guide, f.y.values, "guide", &err));
    assert_ok(cbl_sink_of_array(&sink, &fine, f.z.values, &err));
    cbl_status status = cbl_upscale_cube(within, &config, source, sink, &noise, &err);
    cbl_sink_free(sink);
    cbl_source_free(config.guide);
    cbl_source_free(source);
    return status;
}

/* Three bands of the guide determine three materials, so the detail, which is white, can be had exactly. */
TEST(every_method_recovers_the_planted_mixture)
{
    const struct {
        const cbl_upscale_method *method;
        cbl_texts settings;
        double share; /* of bicubic's error */
    } cases[] = {
        {&cbl_method_regress, {0}, 0.15},
        {&cbl_method_snnmf, {2, {"endmembers=3", "outer=2"}}, 0.02},
        {&cbl_method_cnmf, {1, {"endmembers=3"}}, 0.02},
        {&cbl_method_hysure, {4, {"subspace=3", "lambda-r=1e-3", "lambda-phi=1e-5", "iterations=50"}}, 0.1},
        {&cbl_method_nssr, {2, {"atoms=6", "eta1=1e-4"}}, 0.05},
    };
    plant("gauss");
    assert_ok(fuse(&cbl_method_bicubic, (cbl_texts){0}, &job));
    const double plain = distance(&f.z, &truth);
    for (int i = 0; i < CBL_COUNT(cases); i++) {
        assert_ok(fuse(cases[i].method, cases[i].settings, &job));
        assert_near(distance(&f.z, &truth) / plain, 0, cases[i].share);
    }
}

static bool stop_fusing(void *user, const cbl_progress *progress)
{
    (void)user;
    return strcmp(progress->task, "fusing") != 0 || progress->fraction < 0.01;
}

TEST(methods_in_memory_check_the_budget_and_can_be_cancelled)
{
    plant("gauss");
    cbl_job little_memory = job, cancelling = job;
    little_memory.ram = 100000;
    cancelling.listener.progress = stop_fusing;
    const cbl_upscale_method *methods[] = {&cbl_method_snnmf, &cbl_method_cnmf, &cbl_method_hysure,
                                           &cbl_method_nssr};
    for (int i = 0; i < 4; i++) {
        assert_fails(fuse(methods[i], (cbl_texts){0}, &little_memory), CBL_ERR_MEMORY,
                     "only regress streams");
        assert_fails(fuse(methods[i], (cbl_texts){0}, &cancelling), CBL_ERR_CANCELLED, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(nonnegative_least_squares_matches_a_hand_worked_case),
        SCRATCH_TEST(the_fourier_transform_matches_its_definition),
        SCRATCH_TEST(vca_and_avmax_find_the_pure_pixels),
        SCRATCH_TEST(a_planted_response_and_offset_are_found),
        SCRATCH_TEST(no_multiplicative_update_raises_the_objective),
        SCRATCH_TEST(the_proximal_step_is_a_minimum),
        SCRATCH_TEST(back_projection_agrees_with_both_images),
        SCRATCH_TEST(hysure_finds_a_known_blur_and_response),
        SCRATCH_TEST(a_dictionary_learns_the_materials),
        SCRATCH_TEST(nonlocal_matches_are_the_repeats_of_a_pattern),
        SCRATCH_TEST(blurs_are_compared_and_softened_by_their_variance),
        SCRATCH_TEST(noise_in_the_guide_does_not_widen_the_least_blur),
        SCRATCH_TEST(every_method_recovers_the_planted_mixture),
        SCRATCH_TEST(methods_in_memory_check_the_budget_and_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
