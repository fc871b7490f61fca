#include "report/pages/scale_down.h"

#include <math.h>

#include "base/json.h"
#include "base/numbers.h"
#include "report/chart.h"
#include "report/figure.h"
#include "report/text.h"

enum { CLOSE_UP = 96 }; /* the side of the pictures, in pixels */

static const double min_guide_gain = 0.1; /* in dB; within this of nothing, the guide makes no difference */

static bool was_tested(const cbl_scale_test *test, int version)
{
    return version != CBL_TEST_UNGUIDED || test->config->guide;
}

static cbl_status keep_results(cbl_scale_test *test, cbl_page *page, const cbl_wald_test *wald,
                               cbl_error *err)
{
    const cbl_cube_info *info = &wald->truth->info;
    test->window.rows = info->rows;
    test->window.cols = info->cols;
    cbl_overview whole;
    CBL_TRY(
        cbl_overview_of_cube(&whole, page, wald->truth, cbl_whole_window(info), test->scene->colours, err));
    cbl_window close_up = cbl_overview_most_detailed(&whole, CLOSE_UP, CLOSE_UP);
    CBL_TRY(cbl_overview_of_cube(&test->pictures[CBL_TEST_TRUTH], page, wald->truth, close_up,
                                 test->scene->colours, err));
    const cbl_wald_result *const results[CBL_TEST_VERSIONS] = {NULL, &wald->bicubic, &wald->unguided,
                                                               &wald->method};
    for (int v = CBL_TEST_BICUBIC; v <= CBL_TEST_METHOD; v++) {
        if (!was_tested(test, v)) continue;
        const cbl_wald_result *result = results[v];
        test->quality[v] = result->quality;
        test->band_rmse[v] = cbl_pool_copy(&page->pool, result->band_rmse, info->bands, sizeof(double));
        if (!test->band_rmse[v]) return cbl_out_of_memory(err);
        CBL_TRY(cbl_overview_of_cube(&test->pictures[v], page, result->restored, close_up,
                                     test->scene->colours, err));
    }
    return cbl_overview_stretch(&test->stretch, &test->pictures[CBL_TEST_TRUTH], err);
}

cbl_status cbl_scale_test_run(cbl_scale_test *test, cbl_page *page, cbl_error *err)
{
    const cbl_job *job = page->job;
    const int scale = test->config->scale,
              side = CBL_MAX(cbl_wald_window_side(job, &test->cube->info, scale), 1);
    test->window = cbl_overview_most_detailed(test->scene, side, side);
    cbl_wald_test wald = {.setup = test->setup};
    cbl_status status = cbl_wald_test_run(&wald, job, test->config, test->cube, test->window, err);
    test->gain = wald.gain;
    test->guide_gain = wald.guide_gain;
    test->low_guide_gain = wald.low_guide_gain;
    if (!status && !isnan(wald.gain)) status = keep_results(test, page, &wald, err);
    cbl_wald_test_free(&wald);
    return status;
}

json_t *cbl_scale_test_describe(const cbl_scale_test *test)
{
    const cbl_quality *ours = &test->quality[CBL_TEST_METHOD], *plain = &test->quality[CBL_TEST_BICUBIC];
    if (isnan(test->gain)) return json_null();
    json_t *result = json_pack("{sf sf sf so so so s[iiii]}", "gain_db", test->gain, "rmse", ours->rmse,
                               "bicubic_rmse", plain->rmse, "sam", cbl_json_real(ours->sam), "bicubic_sam",
                               cbl_json_real(plain->sam), "blur", cbl_json_text(test->blur), "window",
                               test->window.col, test->window.row, test->window.cols, test->window.rows);
    if (!result || !test->config->guide) return result;
    const cbl_quality *unguided = &test->quality[CBL_TEST_UNGUIDED];
    if (!json_object_update_new(
            result, json_pack("{so so so so}", "guide_gain_db", cbl_json_real(test->guide_gain),
                              "low_guide_gain_db", cbl_json_real(test->low_guide_gain), "no_guide_rmse",
                              cbl_json_real(unguided->rmse), "no_guide_sam", cbl_json_real(unguided->sam))))
        return result;
    json_decref(result);
    return NULL;
}

static const char *format_gain(cbl_page *page, double gain)
{
    return isnan(gain) ? "not measured" : cbl_page_printf(page, "%+.2f dB", gain);
}

cbl_fact cbl_scale_test_headline(cbl_page *page, const cbl_scale_test *test)
{
    const double error = pow(10, -test->gain / 20);
    const char *meaning =
        cbl_page_printf(page, "%.0f%% %s error than plain interpolation, in a test one scale down.",
                        100 * fabs(1 - error), error > 1 ? "more" : "less");
    return (cbl_fact){"Gain over bicubic", format_gain(page, test->gain), isnan(error) ? NULL : meaning};
}

cbl_fact cbl_scale_test_guide_headline(cbl_page *page, const cbl_scale_test *test)
{
    static const char name[] = "Gain over no guide";
    if (!test->config->guide) return (cbl_fact){0};
    if (!(test->guide_gain - test->low_guide_gain > min_guide_gain))
        return (cbl_fact){name, format_gain(page, test->guide_gain),
                          isnan(test->guide_gain) ? NULL : "In the same test."};
    return (cbl_fact){name,
                      cbl_page_printf(page, "%+.1f to %+.1f dB", test->low_guide_gain, test->guide_gain),
                      "The higher figure is the test’s. Real guides come nearer to the lower."};
}

void cbl_page_test_warnings(cbl_page *page, const cbl_scale_test *test)
{
    if (test->gain < 0)
        cbl_page_caution(page, "In the test below, this method did worse than plain interpolation.");
    else if (test->guide_gain < -min_guide_gain)
        cbl_page_caution(page, "In the test below, the result was better without the guide.");
    else if (test->low_guide_gain < -min_guide_gain)
        cbl_page_caution(page, "At full size, the guide changes the image far more than in the test below. "
                               "The result may be worse than without it.");
    else if (test->guide_gain < min_guide_gain)
        cbl_page_caution(page, "In the test below, the guide made almost no difference.");
    else if (test->quality[CBL_TEST_METHOD].sam > 1.05 * test->quality[CBL_TEST_BICUBIC].sam)
        cbl_page_caution(page, "In the test below, values improved, but the shapes of the spectra changed "
                               "more than with plain interpolation.");
}

static const char *name_of(const cbl_scale_test *test, int version)
{
    static const char *const names[CBL_TEST_VERSIONS] = {"Original", "Bicubic", "Without the guide",
                                                         "This method"};
    return version == CBL_TEST_METHOD && test->config->guide ? "With the guide" : names[version];
}

static void write_pictures(cbl_page *page, const cbl_scale_test *test)
{
    static const char *const captions[CBL_TEST_VERSIONS] = {
        "The right answer, close up.", "Shrunk, then interpolated.", "Shrunk, then upscaled alone.",
        "Shrunk, then upscaled."};
    cbl_figure figures[CBL_TEST_VERSIONS];
    int count = 0;
    for (int v = 0; v < CBL_TEST_VERSIONS; v++)
        if (was_tested(test, v))
            figures[count++] = (cbl_figure){.overview = &test->pictures[v],
                                            .title = name_of(test, v),
                                            .caption = captions[v],
                                            .stretch = &test->stretch};
    const int in_row = count == CBL_TEST_VERSIONS ? count / 2 : count;
    for (int i = 0; i < count; i += in_row) cbl_page_figures(page, figures + i, in_row);
}

static void write_scores(cbl_page *page, const cbl_scale_test *test)
{
    const double gains[CBL_TEST_VERSIONS] = {
        [CBL_TEST_UNGUIDED] = test->gain - test->guide_gain, [CBL_TEST_METHOD] = test->gain};
    cbl_html(page, "<div class=\"scroll\"><table><thead><tr><th>Result</th><th>Typical error (RMSE)</th>"
                   "<th>Error in spectral shape</th><th>Gain in PSNR</th></tr></thead><tbody>\n");
    for (int v = CBL_TEST_BICUBIC; v <= CBL_TEST_METHOD; v++)
        if (was_tested(test, v))
            cbl_html(page, "<tr><th>%s</th><td>%s</td><td>%s</td><td>%s</td></tr>\n", name_of(test, v),
                     cbl_amount_text(page, test->quality[v].rmse, ""),
                     cbl_amount_text(page, test->quality[v].sam, "°"),
                     v == CBL_TEST_BICUBIC ? "" : format_gain(page, gains[v]));
    cbl_html(page, "</tbody></table></div>\n");
}

static void write_band_errors(cbl_page *page, const cbl_scale_test *test)
{
    static const int colours[CBL_TEST_VERSIONS] = {
        [CBL_TEST_BICUBIC] = CBL_GREY, [CBL_TEST_UNGUIDED] = CBL_ORANGE, [CBL_TEST_METHOD] = CBL_BLUE};
    cbl_series errors[CBL_TEST_VERSIONS];
    int count = 0;
    for (int v = CBL_TEST_BICUBIC; v <= CBL_TEST_METHOD; v++)
        if (was_tested(test, v))
            errors[count++] = (cbl_series){
                .name = name_of(test, v), .y = test->band_rmse[v], .colour = cbl_chart_colours[colours[v]]};
    cbl_page_spectra(page,
                     (cbl_chart){.title = "Error by band in the test",
                                 .caption = "Lower is better.",
                                 .y_label = "RMSE, in the image’s units",
                                 .series = errors,
                                 .count = count,
                                 .from_zero = true},
                     &test->cube->info);
}

void cbl_page_scale_test(cbl_page *page, const cbl_scale_test *test)
{
    cbl_page_section(page, "How far to trust the detail");
    if (isnan(test->gain)) {
        cbl_page_caution(
            page, "The quality of this result is unknown. The test needs to shrink a part of the image and "
                  "restore it, and the part at hand was too small, too empty or too flat for that.");
        return;
    }
    double share = (double)cbl_window_pixels(test->window) / (double)cbl_window_pixels(test->scene->window);
    cbl_html(page,
             "<p>There is no sharper image to check the result against, so the method was tested one scale "
             "down. %s, %d × %d pixels, was shrunk %d times, enlarged again with the same settings, and "
             "compared with what it had been. Bicubic interpolation, the usual way to enlarge a picture, "
             "took the same test.</p>\n",
             share == 1     ? "The original"
             : share > 0.75 ? "Most of the original"
                            : "A detailed part of the original",
             test->window.rows, test->window.cols, test->config->scale);
    if (test->config->guide)
        cbl_html(page, "<p>The guide was shrunk as much, and so were its noise and any leaning roofs or "
                       "moved shadows. The test therefore flatters it. The lower figure at the top of this "
                       "page allows for the guide changing the image by another amount at full size.</p>\n");
    write_pictures(page, test);
    write_scores(page, test);
    write_band_errors(page, test);
    cbl_page_caution(
        page,
        "This is only an estimate. At full size the detail is finer, the noise is stronger and the blur is "
        "the sensor’s own, so the gain there may differ. A model that was trained or adapted on this "
        "image has seen the answers, and the test flatters it.");
}
