/* Regions, folds and intervals, against hand-drawn cases and plain loops. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "labels/folds.h"
#include "labels/interval.h"
#include "labels/regions.h"
#include "support/files.h"

enum { SIDE = 96, CLASSES = 4 };

static const cbl_job job = {.threads = 1, .ram = 1 << 28};
static const cbl_class class_items[CLASSES] = {{.id = 1}, {.id = 2}, {.id = 3}, {.id = 4}};
static const cbl_classes classes = {CLASSES, class_items};
static cbl_label canvas[SIDE][SIDE];

static void paint(cbl_window box, int id, int feature)
{
    for (int row = box.row; row < box.row + box.rows; row++)
        for (int col = box.col; col < box.col + box.cols; col++)
            canvas[row][col] = (cbl_label){row, col, id, feature};
}

/* Fields of 12 x 12, none beside another of its class, with one pixel in `every` labelled. */
static void paint_fields(int every)
{
    cbl_random random = cbl_random_stream(3, 0);
    for (int row = 0; row < SIDE; row++)
        for (int col = 0; col < SIDE; col++)
            paint((cbl_window){row, col, 1, 1},
                  cbl_random_below(&random, every) ? 0 : 1 + row / 12 % 2 * 2 + col / 12 % 2, 0);
}

/* The part of the canvas in `box`, as the labels of a cube that is placed there. */
static cbl_placed_labels cut(cbl_window box)
{
    cbl_labels *labels = CBL_NEW(&scratch_pool, cbl_labels, 1);
    labels->items = CBL_NEW(&scratch_pool, cbl_label, cbl_window_pixels(box));
    for (int row = 0; row < box.rows; row++)
        for (int col = 0; col < box.cols; col++) {
            const cbl_label *at = &canvas[box.row + row][box.col + col];
            if (at->id) labels->items[labels->count++] = (cbl_label){row, col, at->id, at->feature};
        }
    return (cbl_placed_labels){labels, 0, {5e5 + 30 * box.col, 30, 0, 4e6 - 30 * box.row, 0, -30}};
}

/* Clears the canvas. */
static cbl_ground_labels ground_labels_of(const cbl_window *boxes, int count)
{
    cbl_placed_labels cubes[8];
    for (int c = 0; c < count; c++) cubes[c] = cut(boxes[c]);
    memset(canvas, 0, sizeof canvas);
    cbl_ground_labels ground;
    assert_ok(cbl_ground_labels_new(&ground, &scratch_pool, &job, cubes, count, &classes, &err));
    return ground;
}

static const cbl_window whole = {0, 0, SIDE, SIDE};

static int apart(const cbl_ground_label *a, const cbl_ground_label *b)
{
    return CBL_MAX(abs(a->row - b->row), abs(a->col - b->col));
}

static cbl_folds plan(const cbl_ground_labels *ground, int margin)
{
    cbl_folds folds;
    assert_ok(cbl_folds_plan(&folds, &scratch_pool, ground, (cbl_fold_rule){false, 5, margin}, 0, &err));
    return folds;
}

static void check_buffer(const cbl_ground_labels *ground, const cbl_folds *folds)
{
    for (const cbl_ground_label *held = ground->items; held < ground->items + ground->count; held++) {
        const int fold = (int)folds->assignments[held->index].fold;
        for (const cbl_ground_label *other = ground->items;
             fold >= 0 && other < ground->items + ground->count; other++)
            if (apart(held, other) <= folds->buffer)
                assert_true(folds->assignments[other->index].excluded >> fold & 1);
    }
}

TEST(distances_match_a_search_of_every_pair)
{
    enum { MAX = 9 };
    paint_fields(20);
    const cbl_ground_labels ground = ground_labels_of(&whole, 1);
    bool *marked = CBL_NEW(&scratch_pool, bool, ground.count);
    int *distances = CBL_NEW(&scratch_pool, int, ground.count);
    for (int i = 0; i < ground.count; i++) marked[i] = i % 17 == 0;
    assert_ok(cbl_ground_labels_distances(distances, &ground, marked, MAX, &err));
    for (int i = 0; i < ground.count; i++) {
        int nearest = MAX + 1;
        for (int j = 0; j < ground.count; j += 17)
            nearest = CBL_MIN(nearest, apart(&ground.items[i], &ground.items[j]));
        assert_int_equal(distances[i], nearest);
    }
}

TEST(blobs_across_a_road_are_one_region)
{
    paint((cbl_window){0, 0, 5, 5}, 1, 0);
    paint((cbl_window){0, 8, 5, 5}, 1, 0);  /* across a road */
    paint((cbl_window){0, 25, 5, 5}, 1, 0); /* farther off */
    paint((cbl_window){40, 0, 5, 5}, 1, 1);
    paint((cbl_window){40, 5, 5, 5}, 1, 2); /* a polygon that touches */
    paint((cbl_window){80, 0, 5, 5}, 2, 3);
    paint((cbl_window){80, 20, 5, 5}, 2, 3); /* the same polygon, beyond a cloud */
    const cbl_ground_labels ground = ground_labels_of(&whole, 1);
    cbl_regions regions;
    assert_ok(cbl_regions_find(&regions, &scratch_pool, &ground, &err));
    assert_int_equal(regions.blobs.count, 7);
    assert_int_equal(regions.regions.count, 4);
}

TEST(scattered_labels_of_a_field_stay_together_behind_a_buffer)
{
    paint_fields(10);
    const cbl_ground_labels ground = ground_labels_of(&whole, 1);
    const cbl_folds folds = plan(&ground, 0);
    assert_int_equal(folds.held_out, CBL_HOLD_REGIONS);
    assert_int_equal(folds.count, 5);
    assert_in_range(folds.buffer, 2, 4);
    check_buffer(&ground, &folds);
    int leaks = 0;
    for (int i = 0; i < ground.count; i++) {
        const cbl_ground_label *a = &ground.items[i];
        bool leak = false;
        for (const cbl_ground_label *b = ground.items; b < ground.items + ground.count; b++)
            leak |= a->row / 12 == b->row / 12 && a->col / 12 == b->col / 12 &&
                    !(folds.assignments[b->index].excluded >> folds.assignments[i].fold & 1);
        leaks += leak;
    }
    assert_in_range(leaks, 0, ground.count / 100);
}

TEST(a_class_in_one_region_always_trains)
{
    for (int i = 0; i < 9; i++)
        paint((cbl_window){i / 3 * 30, i % 3 * 30, 4, 4}, 1 + CBL_MIN(i / 3 + (i == 8), 3), 0);
    const cbl_ground_labels ground = ground_labels_of(&whole, 1);
    const cbl_folds folds = plan(&ground, 11);
    assert_memory_equal(folds.class_regions, ((int[]){3, 3, 2, 1}), sizeof(int[CLASSES]));
    assert_int_equal(folds.buffer, 11);
    for (int i = 0; i < ground.count; i++)
        assert_int_equal(folds.assignments[i].fold == CBL_NO_FOLD, ground.items[i].class_index == 3);
}

TEST(lone_regions_are_cut_only_if_their_labels_are_scattered)
{
    for (int k = 0; k < CLASSES; k++) paint((cbl_window){24 * k, 0, 24, SIDE}, 1 + k, 0);
    cbl_ground_labels ground = ground_labels_of(&whole, 1);
    assert_int_equal(plan(&ground, 0).count, 0);

    for (int row = 0; row < SIDE; row += 3)
        for (int col = 0; col < SIDE; col += 3) paint((cbl_window){row, col, 1, 1}, 1 + row / 24, 0);
    ground = ground_labels_of(&whole, 1);
    const cbl_folds folds = plan(&ground, 23);
    assert_int_equal(folds.held_out, CBL_HOLD_BLOCKS);
    assert_int_equal(folds.units, 16); /* 24 wide */
    assert_int_equal(folds.class_regions[0], 1);
    check_buffer(&ground, &folds);
}

TEST(a_scene_narrower_than_the_margin_still_has_folds)
{
    for (int i = 0; i < 24 * 24; i++)
        paint((cbl_window){i / 24, i % 24, 1, 1}, 1 + i / 48 % 2 * 2 + i / 2 % 2, 0);
    const cbl_ground_labels ground = ground_labels_of(&whole, 1);
    assert_int_equal(plan(&ground, 40).count, 5);
}

TEST(cubes_are_held_out_whole_with_the_fields_that_they_share)
{
    const cbl_window boxes[] = {
        {0, 0, 42, 54}, {0, 40, 42, 56}, {30, 0, 66, 54}, {30, 40, 66, 56}, {0, 0, 42, 54}};
    paint_fields(1);
    const cbl_ground_labels ground = ground_labels_of(boxes, CBL_COUNT(boxes));
    const cbl_folds folds = plan(&ground, 0);
    assert_int_equal(folds.held_out, CBL_HOLD_CUBES);
    assert_int_equal(folds.units, 4); /* the last repeats the first */

    int fold_of_cube[CBL_COUNT(boxes)];
    unsigned holding[8][8] = {0}; /* for each field, the folds that hold out a part */
    for (const cbl_ground_label *s = ground.items; s < ground.items + ground.count; s++)
        holding[s->row / 12][s->col / 12] |=
            1u << (fold_of_cube[s->cube] = (int)folds.assignments[s->index].fold);
    for (const cbl_ground_label *s = ground.items; s < ground.items + ground.count; s++) {
        const unsigned held = holding[s->row / 12][s->col / 12];
        assert_int_equal(folds.assignments[s->index].fold, fold_of_cube[s->cube]);
        assert_int_equal(folds.assignments[s->index].excluded & held, held);
    }
}

static void check_interval(int count, int right, double pixels, double low, double high, double tolerance)
{
    cbl_unit_score *units = CBL_NEW(&scratch_pool, cbl_unit_score, count);
    for (int i = 0; i < count; i++) units[i] = (cbl_unit_score){pixels, i < right ? pixels : 0};
    double interval[2];
    cbl_accuracy_interval(interval, units, count, 0);
    assert_near(interval[0], low, tolerance);
    assert_near(interval[1], high, tolerance);
}

/* Regions that are all right or all wrong make a binomial count, whatever their size. These are its Jeffreys
 * intervals. */
TEST(the_interval_counts_regions_and_not_pixels)
{
    check_interval(100, 70, 1, 0.605, 0.783, 0.015);
    check_interval(100, 70, 5000, 0.605, 0.783, 0.015);
    check_interval(10, 10, 5000, 0.783, 1, 0.07);
    check_interval(5000, 2500, 3, 0.486, 0.514, 0.003);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(distances_match_a_search_of_every_pair),
        SCRATCH_TEST(blobs_across_a_road_are_one_region),
        SCRATCH_TEST(scattered_labels_of_a_field_stay_together_behind_a_buffer),
        SCRATCH_TEST(a_class_in_one_region_always_trains),
        SCRATCH_TEST(lone_regions_are_cut_only_if_their_labels_are_scattered),
        SCRATCH_TEST(a_scene_narrower_than_the_margin_still_has_folds),
        SCRATCH_TEST(cubes_are_held_out_whole_with_the_fields_that_they_share),
        SCRATCH_TEST(the_interval_counts_regions_and_not_pixels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
