#include "report/pages/scale_down.h"

#include <math.h>

#include "base/json.h"
#include "base/numbers.h"
#include "report/chart.h"
#include "report/figure.h"
#include "report/text.h"

enum { CLOSE_UP = 96 }; /* the side of the pictures, in pixels */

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
    for (int v = CBL_TEST_BICUBIC; v <= CBL_TEST_METHOD; v++) {
        const cbl_wald_result *result = v == CBL_TEST_METHOD ? &wald->method : &wald->bicubic;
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
    cbl_wald_test wald = {0};
    cbl_status status = cbl_wald_test_run(&wald, job, test->config, test->cube, test->window, err);
    test->gain = wald.gain;
    if (!status && !isnan(wald.gain)) status = keep_results(test, page, &wald, err);
    cbl_wald_test_free(&wald);
    return status;
}

json_t *cbl_scale_test_describe(const cbl_scale_test *test)
{
    const cbl_quality *ours = &test->quality[CBL_TEST_METHOD], *plain = &test->quality[CBL_TEST_BICUBIC];
    if (isnan(test->gain)) return json_null();
    return json_pack("{sf sf sf so so so s[iiii]}", "gain_db", test->gain, "rmse", ours->rmse, "bicubic_rmse",
                     plain->rmse, "sam", cbl_json_real(ours->sam), "bicubic_sam", cbl_json_real(plain->sam),
                     "blur", cbl_json_text(test->blur), "window", test->window.col, test->window.row,
                     test->window.cols, test->window.rows);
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

void cbl_page_test_warnings(cbl_page *page, const cbl_scale_test *test)
{
    if (test->gain < 0)
        cbl_page_caution(page, "In the test below, this method did worse than plain interpolation.");
    else if (test->quality[CBL_TEST_METHOD].sam > 1.05 * test->quality[CBL_TEST_BICUBIC].sam)
        cbl_page_caution(page, "In the test below, values improved, but the shapes of the spectra changed "
                               "more than with plain interpolation.");
}

static void write_scores(cbl_page *page, const cbl_scale_test *test,
                         const char *const names[CBL_TEST_VERSIONS])
{
    cbl_html(page, "<div class=\"scroll\"><table><thead><tr><th>Enlarged by</th><th>Typical error (RMSE)</th>"
                   "<th>Error in spectral shape</th><th>Gain in PSNR</th></tr></thead><tbody>\n");
    for (int v = CBL_TEST_BICUBIC; v <= CBL_TEST_METHOD; v++)
        cbl_html(page, "<tr><th>%s</th><td>%s</td><td>%s</td><td>%s</td></tr>\n", names[v],
                 cbl_amount_text(page, test->quality[v].rmse, ""),
                 cbl_amount_text(page, test->quality[v].sam, "°"),
                 v == CBL_TEST_METHOD ? format_gain(page, test->gain) : "");
    cbl_html(page, "</tbody></table></div>\n");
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
    const char *const names[CBL_TEST_VERSIONS] = {"Original", "Bicubic", "This method"};
    const char *const captions[CBL_TEST_VERSIONS] = {"The right answer, close up.",
                                                     "Shrunk, then interpolated.", "Shrunk, then upscaled."};
    cbl_figure figures[CBL_TEST_VERSIONS];
    for (int v = 0; v < CBL_TEST_VERSIONS; v++)
        figures[v] = (cbl_figure){.overview = &test->pictures[v],
                                  .title = names[v],
                                  .caption = captions[v],
                                  .stretch = &test->stretch};
    cbl_page_figures(page, figures, CBL_TEST_VERSIONS);
    write_scores(page, test, names);
    const cbl_series errors[] = {{.name = names[CBL_TEST_BICUBIC],
                                  .y = test->band_rmse[CBL_TEST_BICUBIC],
                                  .colour = cbl_chart_colours[CBL_GREY]},
                                 {.name = names[CBL_TEST_METHOD],
                                  .y = test->band_rmse[CBL_TEST_METHOD],
                                  .colour = cbl_chart_colours[CBL_BLUE]}};
    cbl_page_spectra(page,
                     (cbl_chart){.title = "Error by band in the test",
                                 .caption = "Lower is better.",
                                 .y_label = "RMSE, in the image’s units",
                                 .series = errors,
                                 .count = 2,
                                 .from_zero = true},
                     &test->cube->info);
    cbl_page_caution(
        page, "Take this as a guide. At full size the detail is finer, the noise is stronger and the blur is "
              "the sensor’s own, so the gain there may differ. A model that was trained or adapted on this "
              "image has seen the answers, and the test flatters it.");
}
