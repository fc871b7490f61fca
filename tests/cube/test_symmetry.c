/* The square's eight symmetries. */
#include "cube/symmetry.h"
#include "support/check.h"

/* Saved results depend on which number stands for which symmetry. */
TEST(each_number_flips_and_then_transposes)
{
    const float image[] = {1, 2, 3, -1, 4, 5, 6, -1}; /* 2 x 3, with padding after each row */
    const float want[CBL_SYMMETRY_COUNT][6] = {{1, 2, 3, 4, 5, 6}, {4, 5, 6, 1, 2, 3}, {3, 2, 1, 6, 5, 4},
                                               {6, 5, 4, 3, 2, 1}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                               {3, 6, 2, 5, 1, 4}, {6, 3, 5, 2, 4, 1}};
    for (cbl_symmetry s = 0; s < CBL_SYMMETRY_COUNT; s++) {
        float got[6];
        cbl_symmetry_copy(got, image, 4, 2, 3, 1, s);
        assert_all_near(got, want[s], 6, 0);
    }
}

TEST(a_window_moves_with_its_pixels)
{
    const cbl_window window = {1, 4, 2, 3};
    for (cbl_symmetry s = 0; s < CBL_SYMMETRY_COUNT; s++) {
        cbl_window moved = cbl_symmetry_window(s, 7, 9, window);
        assert_int_equal(cbl_window_pixels(moved), cbl_window_pixels(window));
        for (int row = moved.row; row < moved.row + moved.rows; row++)
            for (int col = moved.col; col < moved.col + moved.cols; col++) {
                cbl_pixel_position from = cbl_symmetry_source(s, 7, 9, row, col);
                assert_true(cbl_window_holds(window, from.row, from.col));
            }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_number_flips_and_then_transposes),
        cmocka_unit_test(a_window_moves_with_its_pixels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
