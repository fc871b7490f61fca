/* Choosing the windows that stand for a scene. */
#include "cube/sampler.h"
#include "support/check.h"

static const cbl_window scene = {0, 0, 1000, 600};

static void assert_inside(cbl_window w, cbl_window whole)
{
    assert_true(cbl_window_holds(whole, w.row, w.col));
    assert_true(cbl_window_holds(whole, w.row + w.rows - 1, w.col + w.cols - 1));
}

TEST(spread_windows_start_at_the_centre_and_cover_the_scene)
{
    cbl_sampler s = {.scene = scene, .rows = 40, .cols = 20, .tries = 32};
    int in_cell[3][3] = {0};
    for (cbl_window w; cbl_sampler_next(&s, &w);) {
        if (s.tried == 1) assert_memory_equal(&w, (&(cbl_window){480, 290, 40, 20}), sizeof w);
        assert_inside(w, scene);
        in_cell[3 * w.row / 960][3 * w.col / 580]++;
    }
    assert_int_equal(s.tried, 32);
    for (int i = 0; i < 9; i++) assert_in_range(in_cell[i / 3][i % 3], 2, 5);
}

TEST(windows_are_cut_to_a_narrow_scene)
{
    const cbl_window narrow = {7, 9, 3, 100};
    for (cbl_sampling_order order = CBL_SAMPLE_SPREAD; order <= CBL_SAMPLE_GRID; order++) {
        cbl_sampler s = {.order = order, .scene = narrow, .rows = 8, .cols = 8, .tries = 9};
        for (cbl_window w; cbl_sampler_next(&s, &w);) {
            assert_inside(w, narrow);
            assert_int_equal(cbl_window_pixels(w), 3 * 8);
        }
    }
}

TEST(disjoint_windows_hold_no_pixel_twice)
{
    enum { ROWS = 70, COLS = 200 };
    cbl_sampler s = {.order = CBL_SAMPLE_DISJOINT, .scene = {0, 0, ROWS, COLS}, .rows = 11, .cols = 9};
    s.tries = cbl_count_disjoint(s.scene, s.rows, s.cols);
    assert_int_equal(s.tries, 6 * 16);
    bool covered[ROWS][COLS] = {0};
    for (cbl_window w; cbl_sampler_next(&s, &w);) {
        assert_inside(w, s.scene);
        for (int row = w.row; row < w.row + w.rows; row++)
            for (int col = w.col; col < w.col + w.cols; col++) {
                assert_false(covered[row][col]);
                covered[row][col] = true;
            }
    }
    assert_true(covered[0][0] && covered[ROWS - 1][COLS - 1]);
}

TEST(a_grid_goes_row_by_row)
{
    cbl_sampler s = {.order = CBL_SAMPLE_GRID, .scene = scene, .rows = 200, .cols = 200, .tries = 4};
    cbl_window w;
    for (int i = 0; i < 4; i++) {
        assert_true(cbl_sampler_next(&s, &w));
        assert_int_equal(w.row, i / 2 ? 600 : 200);
        assert_int_equal(w.col, i % 2 ? 300 : 100);
    }
    assert_false(cbl_sampler_next(&s, &w));
}

TEST(only_accepted_windows_count_and_they_prevent_a_search)
{
    cbl_sampler s = {.scene = scene, .rows = 8, .cols = 8, .wanted = 5, .tries = 64, .search_cols = 8};
    cbl_sampler short_of_tries = s;
    for (cbl_window w; cbl_sampler_next(&s, &w);) cbl_sampler_accept(&s, s.tried % 3 == 0);
    assert_int_equal(s.tried, 15);

    int offered = 0;
    for (cbl_window w; cbl_sampler_next(&short_of_tries, &w); offered++)
        cbl_sampler_accept(&short_of_tries, offered == 0);
    assert_int_equal(offered, 64);
}

TEST(a_search_finds_all_of_a_small_field)
{
    for (int search_cols = 0; search_cols <= 50; search_cols += 50) {
        cbl_sampler s = {.scene = scene, .rows = 8, .cols = 8, .tries = 16, .search_cols = search_cols};
        for (cbl_window w; cbl_sampler_next(&s, &w);)
            cbl_sampler_accept(&s, cbl_window_holds(w, 991, 599) + cbl_window_holds(w, 992, 599));
        assert_int_equal(s.accepted, search_cols ? 2 : 0);
    }
}

TEST(a_random_draw_is_shared_by_scenes_and_reads_each_in_order)
{
    const cbl_window scenes[] = {{0, 0, 95, 100}, {0, 0, 300, 100}};
    cbl_tile_draw draw = {.random = cbl_random_stream(1, 0), .draws_left = 100};
    for (int i = 0; i < 2; i++) draw.tiles_left += cbl_count_tiles(scenes[i], 10, 10);
    assert_near(draw.tiles_left, 400, 0);
    int counts[2] = {0};
    for (int i = 0; i < 2; i++) {
        cbl_sampler s = {
            .order = CBL_SAMPLE_RANDOM, .scene = scenes[i], .rows = 10, .cols = 10, .draw = &draw};
        int last = -1;
        for (cbl_window w; cbl_sampler_next(&s, &w); counts[i]++) {
            assert_inside(w, scenes[i]);
            assert_true(w.row * 100 + w.col > last);
            last = w.row * 100 + w.col;
        }
    }
    assert_int_equal(counts[0] + counts[1], 100);
    assert_in_range(counts[0], 14, 36); /* a quarter, within three standard deviations */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spread_windows_start_at_the_centre_and_cover_the_scene),
        cmocka_unit_test(windows_are_cut_to_a_narrow_scene),
        cmocka_unit_test(disjoint_windows_hold_no_pixel_twice),
        cmocka_unit_test(a_grid_goes_row_by_row),
        cmocka_unit_test(only_accepted_windows_count_and_they_prevent_a_search),
        cmocka_unit_test(a_search_finds_all_of_a_small_field),
        cmocka_unit_test(a_random_draw_is_shared_by_scenes_and_reads_each_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
