/* Labels and masks that were painted as pictures. */
#include "base/random.h"
#include "io/label_fixture.h"
#include "support/cubes.h"

enum { SIDE = 48, PIXELS = SIDE * SIDE };
enum { BLACK = 0, WHITE = 0xFFFFFF, RED = 0xFF0000, GREEN = 0x00A000, BLUE = 0x0000FF, DARK_RED = 0x800000 };

static uint8_t canvas[PIXELS][4]; /* red, green, blue and opacity */

/* Its edge fades over `softness` pixels, and so covers a share of each. */
static void paint_disc(double row, double col, double radius, double softness, int colour, int opacity)
{
    for (int p = 0; p < PIXELS; p++) {
        const int y = p / SIDE, x = p % SIDE;
        const double share = fmin(fmax((radius - hypot(y - row, x - col)) / softness + 0.5, 0), 1);
        const bool is_blank = !canvas[p][3];
        for (int c = 0; c < 3 && share > 0; c++)
            canvas[p][c] +=
                (int)lround((is_blank ? 1 : share) * ((colour >> (16 - 8 * c) & 255) - canvas[p][c]));
        canvas[p][3] += (int)lround(share * (opacity - canvas[p][3]));
    }
}

/* On no background, for a negative colour. */
static void paint_discs(int background, int left, int right, double softness)
{
    memset(canvas, 0, sizeof canvas);
    if (background >= 0) paint_disc(0, 0, 2 * SIDE, 1, background, 255);
    paint_disc(16, 14, 11.3, softness, left, background < 0 ? 100 : 255);
    paint_disc(18, 34, 10.3, softness, right, 255);
}

static const char *save_canvas(const char *name, int bands)
{
    static uint8_t bytes[PIXELS * 4];
    for (int i = 0; i < PIXELS * bands; i++) bytes[i] = canvas[i / bands][i % bands];
    GDALDatasetH raster = blank_raster((cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = bands});
    move_bytes(raster, GF_Write, bytes);
    return save_raster(raster, name, strstr(name, ".jpg") ? "JPEG" : strstr(name, ".tif") ? "GTiff" : "PNG");
}

/* Each disc's core has its id, and no pixel lies outside its own disc. */
static void assert_discs(int left, int right, int classes, double doubt)
{
    assert_int_equal(labels.classes.count, classes);
    for (int row = 0; row < 36; row++)
        for (int col = 0; col < SIDE; col++) {
            const double a = hypot(row - 16, col - 14) - 11.3, b = hypot(row - 18, col - 34) - 10.3;
            const int id = id_at(&labels, row, col);
            assert_true(!id || (id == left && a < 1) || (id == right && b < 1));
            if (b < -doubt) assert_int_equal(id, right);
            if (a < -doubt && b > doubt) assert_int_equal(id, left);
        }
}

#define CRISP 1e-6

TEST(backgrounds_are_black_white_or_transparent)
{
    paint_discs(BLACK, RED, WHITE, CRISP);
    assert_ok(try_labels(save_canvas("a.png", 3), NULL, DEFAULTS));
    assert_discs(2, 1, 2, 0);
    assert_string_equal(labels.classes.items[1].name, "#ff0000");
    assert_ok(try_labels(scratch("a.png"), NULL, (cbl_label_options){.background = "none"}));
    assert_int_equal(labels.count, PIXELS);
    assert_ok(try_labels(scratch("a.png"), NULL, (cbl_label_options){.background = "#FF0000"}));
    assert_true(id_at(&labels, 16, 14) == 0 && id_at(&labels, 47, 0) == 2);

    paint_discs(WHITE, BLACK, BLUE, CRISP);
    assert_ok(try_labels(save_canvas("a.png", 4), NULL, DEFAULTS));
    assert_discs(2, 1, 2, 0);
    assert_contains(notices, "white is taken for unlabelled");

    paint_discs(-1, BLACK, WHITE, 1);
    assert_ok(try_labels(save_canvas("a.png", 4), NULL, DEFAULTS));
    assert_discs(2, 1, 2, 1);
}

TEST(soft_edges_are_no_class_but_a_dot_is)
{
    for (int softness = 1; softness <= 4; softness += 3) {
        paint_discs(BLACK, RED, GREEN, softness);
        paint_disc(42, 40, 0.5, CRISP, BLUE, 255);
        assert_ok(try_labels(save_canvas("a.png", 3), NULL, DEFAULTS));
        assert_discs(1, 2, 3, softness);
        assert_true(id_at(&labels, 42, 40) == 3 && labels.class_sizes[2] == 1);
    }
    paint_discs(BLACK, RED, DARK_RED, 1); /* the red edge passes through the other class */
    assert_ok(try_labels(save_canvas("a.png", 3), NULL, DEFAULTS));
    assert_discs(1, 2, 2, 1);

    paint_discs(BLACK, RED, GREEN, CRISP);
    paint_disc(42, 40, 0.5, CRISP, DARK_RED, 255);
    assert_ok(try_labels(save_canvas("a.png", 3), NULL, DEFAULTS));
    assert_discs(1, 3, 3, 0);
}

TEST(speckle_is_no_class_and_a_photograph_no_mask)
{
    paint_discs(BLACK, RED, GREEN, CRISP);
    assert_ok(try_labels(save_canvas("a.jpg", 3), NULL, DEFAULTS));
    assert_discs(1, 2, 2, 3);
    assert_fails(try_labels(truncated_copy(scratch("a.jpg"), "cut.jpg"), NULL, DEFAULTS), CBL_ERR_INPUT,
                 "truncated");

    cbl_random random = cbl_random_stream(1, 0);
    for (int i = 0; i < 3 * PIXELS; i++) canvas[i / 3][i % 3] ^= cbl_random_below(&random, 8);
    assert_ok(try_labels(save_canvas("a.png", 3), NULL, DEFAULTS));
    assert_discs(1, 2, 2, 0);
    for (int i = 0; i < 3 * PIXELS; i++) canvas[i / 3][i % 3] = (uint8_t)cbl_random_below(&random, 256);
    assert_fails(try_labels(save_canvas("a.png", 3), NULL, DEFAULTS), CBL_ERR_INPUT, "photograph");
}

TEST(grey_levels_are_ids)
{
    paint_discs(BLACK, WHITE, 0x808080, 1);
    assert_ok(try_labels(save_canvas("a.png", 1), NULL, DEFAULTS));
    assert_discs(255, 128, 2, 1);
    paint_discs(WHITE, 0x010101, 0x020202, CRISP);
    assert_ok(try_labels(save_canvas("a.png", 1), NULL, DEFAULTS));
    assert_discs(1, 2, 2, 0);

    /* Neighbouring ids look like soft edges and speckle, and are not. */
    cbl_random random = cbl_random_stream(1, 0);
    for (int p = 0; p < PIXELS; p++)
        memset(canvas[p], p < SIDE ? 255 : (int)cbl_random_below(&random, 17), 3);
    assert_ok(try_labels(save_canvas("a.png", 3), NULL, (cbl_label_options){.background = "255"}));
    for (int p = 0; p < PIXELS; p++) assert_int_equal(id_at(&labels, p / SIDE, p % SIDE), canvas[p][0] % 255);
}

/* A pixel of index 1, two of index 2, and the rest of index `rest`. */
static const char *save_palette(const char *name, const int colours[3], int rest)
{
    uint8_t indices[] = {0, 1, 2, 2, rest, rest, rest, rest};
    GDALDatasetH raster = blank_raster((cbl_cube_info){.rows = 1, .cols = 8, .bands = 1});
    GDALColorTableH palette = GDALCreateColorTable(GPI_RGB);
    for (int i = 0; i < 3; i++)
        GDALSetColorEntry(palette, i,
                          &(GDALColorEntry){colours[i] >> 16, colours[i] >> 8 & 255, colours[i] & 255, 255});
    GDALSetRasterColorTable(GDALGetRasterBand(raster, 1), palette);
    GDALDestroyColorTable(palette);
    move_bytes(raster, GF_Write, indices);
    return save_raster(raster, name, "PNG");
}

static void assert_set(const char *first, const char *second, const char *want)
{
    cbl_label_set set = {0};
    assert_ok(cbl_label_set_add(&set, &job, first, NULL, NULL, &err));
    assert_ok(cbl_label_set_add(&set, &job, second, NULL, NULL, &err));
    assert_ok(cbl_label_set_finish(&set, &job, &err));
    assert_string_equal(
        cbl_pool_printf(&scratch_pool, "%s | %s", summary_of(&set.items[0]), summary_of(&set.items[1])),
        want);
    cbl_label_set_free(&set);
}

TEST(a_colour_has_one_id_in_every_file)
{
    const char *plain = save_palette("a.png", (int[]){BLACK, BLUE, RED}, 0);
    assert_ok(try_labels(plain, NULL, DEFAULTS));
    assert_string_equal(summary_of(&labels), "1 - 1; 2 - 2");
    assert_ok(try_labels(save_palette("b.png", (int[]){RED, GREEN, BLACK}, 2), NULL, DEFAULTS));
    assert_string_equal(summary_of(&labels), "1 #ff0000 1; 2 #00a000 1");
    assert_set(plain, save_palette("b.png", (int[]){BLACK, RED, GREEN}, 0), "1 - 2; 3 - 1 | 1 - 1; 2 - 2");

    memset(canvas, 0, sizeof canvas);
    paint_disc(1, 1, 0.5, CRISP, BLUE, 255);
    const char *blue = save_canvas("c.png", 3);
    paint_disc(5, 5, 1.2, CRISP, RED, 255);
    paint_disc(1, 1, 0.5, CRISP, BLUE - 1, 255);
    assert_set(blue, save_canvas("d.png", 3), "2 #0000ff 1 | 1 #ff0000 5; 2 #0000ff 1");
    assert_set(blue, plain, "1 - 1 | 1 - 1; 2 - 2");
}

TEST(assess_matches_colours_and_notices_a_shift)
{
    paint_discs(BLACK, RED, BLUE, CRISP);
    run_ok("split", save_canvas("all.png", 3), scratch("a.tif"), scratch("b.tif"), "--per-class", "1");
    paint_discs(BLACK, BLACK, BLUE, CRISP);
    assert_near(
        run_number(run_ok("assess", scratch("b.tif"), "--labels", save_canvas("blue.png", 3), "--json"),
                   "oa_where_classified"),
        1, 0);

    paint_discs(BLACK, 0x010101, 0x020202, CRISP);
    const char *truth = save_canvas("truth.png", 1);
    assert_null(strstr(run_ok("assess", truth, "--labels", truth).err, "off by one"));
    paint_discs(BLACK, BLACK, 0x010101, CRISP);
    assert_contains(run_ok("assess", save_canvas("map.png", 1), "--labels", truth).err,
                    "1 added to each, the overall accuracy would be 100.00%");
}

/* With this --mask, a cube keeps the two discs and nothing else. */
static void assert_keeps_discs(const char *mask)
{
    static float values[PIXELS][2];
    remove(scratch("cube.npy"));
    const char *cube =
        scratch_cube("cube.npy", &(cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = 2}, *values);
    assert_ok(try_cube(cube, (cbl_read_options){.mask = mask}));
    const bool *valid = read_whole().valid;
    assert_true(valid[16 * SIDE + 14] && valid[18 * SIDE + 34]);
    for (int p = 32 * SIDE; p < PIXELS; p++) assert_false(valid[p]);
}

TEST(a_painted_mask_keeps_what_is_painted)
{
    paint_discs(BLACK, WHITE, WHITE, CRISP);
    assert_keeps_discs(save_canvas("a.tif", 3));
    assert_keeps_discs(save_canvas("a.jpg", 1));
    paint_discs(WHITE, RED, BLUE, 2);
    assert_keeps_discs(save_canvas("b.png", 3));
    paint_discs(-1, BLACK, BLACK, CRISP);
    assert_keeps_discs(save_canvas("c.png", 4));
}

/* The discs have index `paint`, and the rest `ground`. The palette runs from white to black. */
static const char *save_falling_palette(int entries, uint8_t paint, uint8_t ground)
{
    static uint8_t indices[PIXELS];
    for (int p = 0; p < PIXELS; p++) indices[p] = canvas[p][0] ? paint : ground;
    GDALDatasetH raster = blank_raster((cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = 1});
    move_bytes(raster, GF_Write, indices);
    GDALColorTableH palette = GDALCreateColorTable(GPI_RGB);
    GDALCreateColorRamp(palette, 0, &(GDALColorEntry){255, 255, 255, 255}, entries - 1,
                        &(GDALColorEntry){0, 0, 0, 255});
    GDALSetRasterColorTable(GDALGetRasterBand(raster, 1), palette);
    GDALDestroyColorTable(palette);
    return save_raster(raster, "palette.png", "PNG");
}

TEST(white_on_black_stays_so_in_any_palette)
{
    paint_discs(BLACK, WHITE, WHITE, CRISP);
    for (int imagej = 0; imagej < 2; imagej++) { /* which shows 255 as black, and means it as paint */
        const char *path = imagej ? save_falling_palette(256, 255, 0) : save_falling_palette(2, 0, 1);
        assert_keeps_discs(path);
        assert_ok(try_labels(path, NULL, DEFAULTS));
        assert_discs(255, 255, 1, 0);
    }
}

TEST(a_painted_tiff_is_described_as_labels)
{
    paint_discs(BLACK, RED, BLUE, 2);
    assert_contains(run_ok("info", save_canvas("a.tif", 3)).out, "#0000ff");
    for (int p = 0; p < PIXELS; p++)
        for (int c = 0; c < 3; c++) canvas[p][c] = (uint8_t)(p * p / (7 + 4 * c));
    assert_contains(run_ok("info", save_canvas("b.tif", 3)).out, "cube");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LABEL_TEST(backgrounds_are_black_white_or_transparent),
        LABEL_TEST(soft_edges_are_no_class_but_a_dot_is),
        LABEL_TEST(speckle_is_no_class_and_a_photograph_no_mask),
        LABEL_TEST(grey_levels_are_ids),
        LABEL_TEST(a_colour_has_one_id_in_every_file),
        LABEL_TEST(assess_matches_colours_and_notices_a_shift),
        LABEL_TEST(a_painted_mask_keeps_what_is_painted),
        LABEL_TEST(white_on_black_stays_so_in_any_palette),
        LABEL_TEST(a_painted_tiff_is_described_as_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
