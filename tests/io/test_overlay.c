/* Laying one grid over another, against PROJ's own conversion of each point. */
#include <ogr_srs_api.h>

#include "io/overlay.h"
#include "support/cubes.h"

/* 300 km of UTM, far enough north for the meridians to converge plainly. */
static const cbl_cube_info utm = {10000, 10000, .crs = UTM_33N, .has_transform = true,
                                  .transform = {400000, 30, 0, 7000000, 0, -30}};

TEST(the_warp_is_within_a_hundredth_of_a_pixel_over_a_wide_scene)
{
    const cbl_cube_info degrees = {100000, 200000, .crs = WGS_84, .has_transform = true,
                                   .transform = {5, 1e-4, 0, 67, 0, -1e-4}};
    cbl_window window;
    cbl_warp warp;
    assert_ok(cbl_overlay(&window, &warp, &utm, &degrees, cbl_affine_scaling(1, 1), &err));
    assert_int_equal(cbl_window_pixels(window), 10000 * 10000);

    OGRSpatialReferenceH from = OSRNewSpatialReference(UTM_33N), to = OSRNewSpatialReference(WGS_84);
    OSRSetAxisMappingStrategy(to, OAMS_TRADITIONAL_GIS_ORDER);
    OGRCoordinateTransformationH change = OCTNewCoordinateTransformation(from, to);
    for (int i = 0; i <= 100; i++) {
        const cbl_point p = {100.0 * i, 100.0 * (i * 37 % 101)};
        double x = 400000 + 30 * p.x, y = 7000000 - 30 * p.y;
        assert_true(OCTTransform(change, 1, &x, &y, NULL));
        assert_near(cbl_point_distance(cbl_warp_apply(&warp, p), (cbl_point){(x - 5) * 1e4, (67 - y) * 1e4}),
                    0, 0.01);
    }
    OCTDestroyCoordinateTransformation(change);
    OSRRelease(from);
    OSRRelease(to);
}

TEST(the_window_bounds_a_turned_grid)
{
    /* A square that stands on a corner, from column -200 to 400 and from row 1000 to 1600. */
    const cbl_control_point corners[] = {{0, 0, 403000, 6970000, 0},
                                         {900, 0, 412000, 6961000, 0},
                                         {0, 900, 394000, 6961000, 0},
                                         {900, 900, 403000, 6952000, 0}};
    const cbl_cube_info grids[] = {
        {900, 900, .crs = UTM_33N, .has_transform = true, .transform = {403000, 10, -10, 6970000, -10, -10}},
        {900, 900, .control = {.count = 4, .points = corners, .crs = UTM_33N}}};
    for (int i = 0; i < 2; i++) {
        cbl_window w;
        cbl_warp warp;
        assert_ok(cbl_overlay(&w, &warp, &utm, &grids[i], cbl_affine_scaling(1, 1), &err));
        assert_memory_equal(&w, (&(cbl_window){1000, 0, 600, 400}), sizeof w);
        assert_near(cbl_point_distance(cbl_warp_apply(&warp, (cbl_point){400, 300}), (cbl_point){900, 0}), 0,
                    1e-4);
        assert_int_equal(warp.projection.rows, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_warp_is_within_a_hundredth_of_a_pixel_over_a_wide_scene),
        SCRATCH_TEST(the_window_bounds_a_turned_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
