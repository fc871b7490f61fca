/* The page layer: text, overviews, figures and charts. */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "report/chart.h"
#include "report/figure.h"
#include "report/text.h"
#include "support/pages.h"

static cbl_job job;
static cbl_page page;

static int begin(void **state)
{
    (void)state;
    job = cbl_job_default();
    page = (cbl_page){.path = scratch("page.html")};
    assert_ok(cbl_page_open(&page, &job, &err));
    cbl_page_begin(&page, "Test", "title");
    return 0;
}

static int end(void **state)
{
    cbl_page_close(&page);
    cbl_job_free(&job);
    return scratch_clear(state);
}

static const char *written(void)
{
    json_t *result = json_object();
    assert_ok(cbl_page_finish(&page, &err));
    assert_false(file_exists(page.path));
    assert_ok(cbl_page_commit(&page, result, &err));
    json_decref(result);
    return read_page(page.path);
}

TEST(text_stays_text)
{
    cbl_html(&page, "<p title=\"%s\">%s|%s|%d|%.2f%%|%.3g</p>", MARKUP, "100%s\n\xff größe",
             page.output.path + strlen(page.path), -7, 0.126, 1234.5);
    const char *html = written();
    assert_contains(html, "<p title=\"" ESCAPED "\">100%s  größe|");
    assert_contains(html, "|-7|0.13%|1.23e+03</p>");
}

TEST(an_unfinished_page_leaves_nothing)
{
    assert_int_equal(scratch_count(), 1);
    cbl_page_close(&page);
    assert_int_equal(scratch_count(), 0);
}

TEST(numbers_and_names_read_plainly)
{
    assert_string_equal(cbl_count_text(&page, 5000001020), "5,000,001,020");
    assert_string_equal(cbl_count_text(&page, -1999.6), "-2,000");
    assert_string_equal(cbl_plural_text(&page, 1, "pixel"), "1 pixel");
    assert_string_equal(cbl_amount_text(&page, 999.7, " ha"), "1,000 ha");
    assert_string_equal(cbl_amount_text(&page, 0.012345, ""), "0.0123");
    assert_string_equal(cbl_percent_text(&page, 0.99999), ">99.9%");
    assert_string_equal(cbl_percent_text(&page, 1), "100.0%");
    assert_string_equal(cbl_percent_text(&page, 1e-5), "<0.1%");
    assert_string_equal(cbl_percent_text(&page, NAN), "–");

    assert_int_equal(mkdir(scratch("10:30"), 0700), 0);
    scratch_text("10:30/scene.h5", "");
    assert_string_equal(cbl_file_name_text(&page, scratch("10:30//")), "10:30");
    assert_string_equal(cbl_file_name_text(&page, scratch("10:30/scene.h5:/site/cube")),
                        "scene.h5:/site/cube");
    assert_string_equal(cbl_file_name_text(&page, scratch("10:30/unwritten.tif")), "unwritten.tif");
    scratch_text("10", "");
    assert_string_equal(cbl_file_name_text(&page, scratch("10:30/unwritten.tif")), "unwritten.tif");
    assert_int_equal(remove(scratch("10:30/scene.h5")), 0);
}

/* One band, whose value is 10 row + col. */
static cbl_tile ramp(cbl_window window)
{
    cbl_tile tile;
    assert_ok(cbl_tile_alloc(&tile, &scratch_pool, window, 1, &err));
    for (int row = window.row; row < window.row + window.rows; row++)
        for (int col = window.col; col < window.col + window.cols; col++)
            *cbl_tile_pixel(&tile, row, col) = (float)(10 * row + col);
    return tile;
}

TEST(an_overview_averages_what_has_data_in_its_window)
{
    cbl_overview means, ids;
    cbl_window whole = {0, 0, 8, 8}, window = {1, 2, 4, 5};
    page.max_cells = 6;
    assert_ok(cbl_overview_start(&means, &page, window, 1, &err));
    assert_ok(cbl_overview_start(&ids, &page, window, 1, &err));
    ids.holds_ids = true;
    for (cbl_window part = {0}; cbl_window_next(&part, whole, 3, 3);) {
        cbl_tile tile = ramp(part);
        if (part.row == 0 && part.col == 0) *cbl_tile_pixel(&tile, 1, 2) = NAN;
        cbl_overview_add(&means, &tile, part);
        cbl_overview_add(&ids, &tile, part);
    }
    assert_all_near(means.values, ((float[]){(13 + 22 + 23) / 3.F, 19.5F, 21, 37.5F, 39.5F, 41}), 6, 1e-5);
    assert_all_near(ids.values, ((float[]){23, 25, 26, 43, 45, 46}), 6, 0);
}

TEST(the_most_detailed_window_has_the_texture_and_avoids_gaps)
{
    cbl_overview overview;
    cbl_tile tile = ramp((cbl_window){0, 0, 60, 60});
    for (int i = 0; i < 3600; i++) tile.values[i] = i / 60 < 20 ? NAN : 5;
    assert_ok(cbl_overview_start(&overview, &page, tile.window, 1, &err));
    cbl_overview_add(&overview, &tile, tile.window);
    assert_true(cbl_overview_most_detailed(&overview, 12, 12).row >= 20);
    for (int i = 0; i < 36; i++) overview.values[(45 + i / 6) * 60 + 33 + i % 6] = (float)(i % 4);
    cbl_window found = cbl_overview_most_detailed(&overview, 12, 12);
    assert_in_range(found.row, 39, 45);
    assert_in_range(found.col, 27, 33);
}

TEST(a_long_map_is_cut_into_strips)
{
    const cbl_class items[] = {{1, NULL, {10, 20, 30}}, {7, NULL, {200, 100, 0}}};
    cbl_overview overview;
    cbl_tile tile = ramp((cbl_window){0, 0, 160, 10});
    for (int i = 0; i < 1600; i++) tile.values[i] = i == 3 ? 0 : i / 10 == 85 ? 7 : 1;
    assert_ok(cbl_overview_start(&overview, &page, tile.window, 1, &err));
    cbl_overview_add(&overview, &tile, tile.window);
    cbl_page_figures(&page, &(cbl_figure){&overview, "Map", .classes = &(cbl_classes){2, items}}, 1);
    const char *html = written();
    assert_contains(html, "cut into 4 strips");
    page_image image = read_image(html, "Map");
    assert_int_equal(image.rows, 40);
    assert_int_equal(image.cols, 43);
    assert_memory_equal(image_pixel(image, 5, 22), ((uint8_t[]){200, 100, 0, 255}), 4);
    assert_memory_equal(image_pixel(image, 39, 42), ((uint8_t[]){10, 20, 30, 255}), 4);
    assert_int_equal(image_pixel(image, 0, 3)[3], 0);
}

TEST(a_heat_scale_ignores_a_few_outliers)
{
    cbl_overview overview;
    cbl_tile tile = ramp((cbl_window){0, 0, 17, 10});
    tile.values[0] = 1e6F;
    assert_ok(cbl_overview_start(&overview, &page, tile.window, 1, &err));
    cbl_overview_add(&overview, &tile, tile.window);
    assert_near(cbl_heat_from_zero(&overview, 0, "").high, 200, 1e-9);
}

TEST(spectra_break_at_bad_bands_turns_and_leaps)
{
    const double nm[] = {400, 410, 420, 415, 425, 435, 445, 455, 590, 600},
                 y[] = {0, 1, 2, 3, 4, 99, 6, 5, 4, 3};
    const cbl_cube_info info = {.bands = 10, .wavelengths = nm, .bad_bands = (bool[10]){[5] = true}};
    cbl_page_spectra(&page,
                     (cbl_chart){.series = &(cbl_series){MARKUP, y, cbl_chart_colours[0], false}, .count = 1},
                     &info);
    assert_contains(written(), "d=\"M0.00 100.00h0L5.00 83.33L10.00 66.67M7.50 50.00h0L12.50 33.33"
                               "M22.50 0.00h0L27.50 16.67M95.00 33.33h0L100.00 50.00\"");
}

TEST(spectra_in_any_order_are_drawn_as_lines)
{
    double stacked[20], falling[20], y[20] = {0};
    for (int b = 0; b < 20; b++) {
        stacked[b] = 400 + 10 * ((b + 10) % 20);
        falling[b] = 900 - 10 * b;
    }
    const cbl_chart chart = {.series = &(cbl_series){NULL, y, cbl_chart_colours[0], false}, .count = 1};
    cbl_page_spectra(&page, chart, &(cbl_cube_info){.bands = 20, .wavelengths = stacked});
    cbl_page_spectra(&page, chart, &(cbl_cube_info){.bands = 20, .wavelengths = falling});
    assert_int_equal(count_words(written(), "h0L"), 2 + 1);
}

TEST(charts_survive_any_values)
{
    const double cases[][2] = {{NAN, NAN}, {0, 0}, {-3, -3}, {1e-38, 3e38}, {1, 1 + 1e-15}, {INFINITY, 2}};
    for (int i = 0; i < 12; i++)
        cbl_page_chart(
            &page, &(cbl_chart){.x = cases[i / 2],
                                .points = 2,
                                .count = 1,
                                .logarithmic = i % 2,
                                .series = &(cbl_series){NULL, (double[]){cases[i / 2][0], cases[i / 2][1]},
                                                        cbl_chart_colours[0], false}});
    assert_in_range(count_words(written(), "<text"), 12 * 4, 12 * 16);
}

#define PAGE_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAGE_TEST(text_stays_text),
        PAGE_TEST(an_unfinished_page_leaves_nothing),
        PAGE_TEST(numbers_and_names_read_plainly),
        PAGE_TEST(an_overview_averages_what_has_data_in_its_window),
        PAGE_TEST(the_most_detailed_window_has_the_texture_and_avoids_gaps),
        PAGE_TEST(a_long_map_is_cut_into_strips),
        PAGE_TEST(a_heat_scale_ignores_a_few_outliers),
        PAGE_TEST(spectra_break_at_bad_bands_turns_and_leaps),
        PAGE_TEST(spectra_in_any_order_are_drawn_as_lines),
        PAGE_TEST(charts_survive_any_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
