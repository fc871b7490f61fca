/* Reading spectral libraries. The expected values are those that the tests write. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "io/library/library.h"
#include "support/files.h"

static cbl_job job;
static cbl_source *spectra;
static cbl_labels labels;

static int clear(void **state)
{
    cbl_labels_free(&labels);
    cbl_source_free(spectra);
    spectra = NULL;
    cbl_job_free(&job);
    return state ? scratch_clear(state) : 0;
}

static cbl_status read_file(const char *path, const char *field)
{
    clear(NULL);
    job = cbl_job_default();
    return cbl_read_library(&spectra, &labels, &job, path, NULL, &(cbl_label_options){.field = field}, &err);
}

static cbl_status read_table(const char *text)
{
    return read_file(scratch_text("table.csv", text), NULL);
}

static const float VALUES[] = {0.1f, 0.2f, 0.5f, 0.3f, 0.25f, 0.125f, 0.15f, 0.2f, 0.6f};

/* Three spectra of grass, roof and grass, at 450, 550.5 and 650 nm. */
static void check_library(void)
{
    const cbl_cube_info *info = &spectra->info;
    assert_true(info->rows == 3 && info->cols == 1 && info->bands == 3 && labels.count == 3);
    float values[9];
    cbl_tile tile = {.window = cbl_whole_window(info), .bands = 3, .values = values, .valid = (bool[3]){0}};
    assert_ok(cbl_source_read(spectra, &tile, &err));
    assert_all_near(values, VALUES, 9, 1e-7);
    for (int i = 0; i < 3; i++) {
        assert_near(info->wavelengths[i], ((double[]){450, 550.5, 650})[i], 1e-6);
        assert_string_equal(cbl_class_of(&labels.classes, labels.items[i].id).name,
                            i == 1 ? "roof" : "grass");
    }
}

TEST(tables_are_read_as_people_save_them)
{
    static const char *const tables[] = {
        "class,450,550.5,650\ngrass,0.1,0.2,0.5\nroof,0.3,0.25,0.125\ngrass,0.15,0.2,0.6\n",
        ("\xef\xbb\xbfPlots, June\r\n\r\nid;Label;450 nm;550,5 nm;650 "
         "nm;pH\r\n1;grass;0,1;0,2;0,5;6,5\r\n;;;;;\r\n"
         "2;roof;0,3;0,25;0,125;7\r\n3;grass;0,15;0,2;0,6;\r\n"),
        ("\"\",\"X450\",\"X550.5\",\"X650\",\"kind\"\n\"1\",0.1,0.2,0.5,\"grass\"\n\"2\",0.3,0.25,0.125,"
         "\"roof\"\n"
         "\"3\",0.15,0.2,6e-1,\"grass\"\n"),
        "name\t0.45\t0.5505\t0.65\ngrass 1\t.1\t.2\t.5\nroof 1\t.3\t.25\t.125\ngrass 2\t.15\t.2\t.6\n",
        "Wavelength (µm),grass,roof,grass.1\n0.45,0.1,0.3,0.15\n0.5505,0.2,0.25,0.2\n0.65,0.5,0.125,0.6\n",
        ("band;wl;fwhm;a;b;c;remark\n;class;;grass;roof;grass\n1;450;9;0,1;0,3;0,15;noisy\n"
         "2;550,5;9;0,2;0,25;0,2\n3;650;9;0,5;0,125;0,6\n"),
        ("class,450,550.5,650\ngrass,0.1,0.2,0.5\nroof,0.3,0.25,0.125\ngrass,0.15,0.2,0.6\n"
         "Total,.55,.65,1.2\n"),
        "wl,grass,roof,grass,Sum\n450,0.1,0.3,0.15,.55\n550.5,0.2,0.25,0.2,.65\n650,0.5,0.125,0.6,1.2\n",
        ",grass,roof,grass\n450,0.1,0.3,0.15\n550.5,0.2,0.25,0.2\n650,0.5,0.125,0.6\n",
    };
    for (int i = 0; i < CBL_COUNT(tables); i++) {
        assert_ok(read_table(tables[i]));
        check_library();
        assert_true(cbl_is_spectra_table(&job, scratch("table.csv")));
    }
    assert_false(
        cbl_is_spectra_table(&job, scratch_text("p.csv", ",x,y,class\n0,1,2,a\n1,3,4,b\n2,5,6,b\n")));
    assert_ok(read_table("class,B2,B3,B8\na,1,2,3\nb,3,2,1\n"));
    assert_null(spectra->info.wavelengths);
}

/* The second band is lost for one value, and the last spectrum rather than four bands. */
TEST(missing_values_cost_a_band_or_a_spectrum)
{
    assert_ok(read_table("class,410,420,430,440,450,460,470\na,1,,0,1,1,1,1\na,1,1,0,1,1,1,1\n"
                         "b,1,-1.23e34,0,1,1,1,1\nb,1,1,0,NaN,,NA,-9999\n"));
    for (int b = 0; b < 7; b++) assert_int_equal(spectra->info.bad_bands[b], b == 1 || b == 2);
}

TEST(faults_in_a_table_are_named)
{
    static const char *const cases[][2] = {
        {"class,450,550,650\na,1,2,3\nb,1,oops,3\n", "line 3 has 'oops' for the band 550"},
        {"class;450;550;650\na;987;1,234;300\nb;1;2;3\n", "'1,234', which may be thousands"},
        {"class,450,5o0,550,650\na,.1,.2,.3,.4\nb,.1,.2,.3,.4\n", "'5o0' among its wavelengths"},
        {"class,450,5o0,550,650\na,10,,30,40\nb,10,20,30,40\n", "'5o0' among its wavelengths"},
        {"class,45O,500,550,650\na,10,20,30,40\nb,10,20,30,40\n", "'45O' among its wavelengths"},
        {"class,450,500,550,ca. 560\na,10,20,30,40\nb,10,20,30,40\n", "'ca. 560' among its wavelengths"},
        {"class,450,500,550,#REF!\na,.1,.2,.3,.4\nb,.1,.2,.3,.4\n", "'#REF!' among its wavelengths"},
        {"class,410,420,430,4400,450,460,470,480\na,1,2,3,4,5,6,7,8\n", "'4400' among its wavelengths"},
        {"class,４５０,500,550,650\na,10,20,30,40\nb,10,20,30,40\n", "'４５０' among its wavelengths"},
        {"class,inf,500,550,650\na,10,20,30,40\nb,10,20,30,40\n", "'inf' among its wavelengths"},
        {"a,0.3,0.1,0.2,0.1\nb,0.1,0.2,0.3,0.1\n", "no wavelengths in rising or falling order"},
        {"id,p,q,450,550,650\n1,a,c,1,2,3\n2,a,d,1,2,3\n3,b,d,1,2,3\n", "Give --field with p or q"},
        {"class,450,550,650\n", "no rows"},
        {"class,450,550,650\na,,,\n", "have no values"},
    };
    for (int i = 0; i < CBL_COUNT(cases); i++)
        assert_fails(read_table(cases[i][0]), CBL_ERR_INPUT, cases[i][1]);
}

static const char *write_envi(const char *names)
{
    /* Big-endian 16-bit integers, after two bytes of offset. */
    uint8_t bytes[20] = {0};
    for (int i = 0; i < 9; i++) {
        const long value = lroundf(VALUES[i] * 10000);
        bytes[2 + 2 * i] = (uint8_t)(value >> 8);
        bytes[3 + 2 * i] = (uint8_t)value;
    }
    scratch_text("lib.hdr",
                 cbl_pool_printf(&scratch_pool,
                                 "ENVI\nsamples = 3\nlines = 3\nbands = 1\nheader offset = 2\n"
                                 "file type = ENVI Spectral Library\ndata type = 2\nbyte order = 1\n"
                                 "interleave = bsq\nreflectance scale factor = 10000\n"
                                 "wavelength units = Micrometers\nwavelength = {0.45, 0.5505, 0.65}\n"
                                 "spectra names = {\n %s}\n",
                                 names));
    return scratch_bytes("lib.sli", bytes, sizeof bytes);
}

TEST(an_envi_library_takes_its_classes_from_its_names_or_its_csv)
{
    assert_ok(read_file(write_envi("grass 1, roof,\n grass 2"), NULL));
    check_library();
    assert_ok(read_file(scratch("lib.hdr"), "spectra names"));
    assert_int_equal(labels.classes.count, 3);
    assert_fails(read_file(write_envi("a, b"), NULL), CBL_ERR_INPUT, "2 spectra names for 3 spectra");

    const char *path = write_envi("lawn, tile- red, meadow");
    assert_true(cbl_is_envi_library(scratch("lib.hdr")));
    scratch_text("lib.csv", "spectra names,level_1,level_2\nmeadow,green,grass\n\"tile, red\",built,roof\n"
                            "lawn,green,grass\n");
    assert_fails(read_file(path, NULL), CBL_ERR_INPUT, "level_1 or level_2");
    assert_ok(read_file(path, "level_2"));
    check_library();
    scratch_text("lib.csv", "id,class\n1,grass\n2,roof\n");
    assert_fails(read_file(path, NULL), CBL_ERR_INPUT, "lib.csv has 2 rows");
    scratch_bytes("lib.sli", "short", 5);
    assert_fails(read_file(path, NULL), CBL_ERR_INPUT, "truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(tables_are_read_as_people_save_them, clear),
        cmocka_unit_test_teardown(missing_values_cost_a_band_or_a_spectrum, clear),
        cmocka_unit_test_teardown(faults_in_a_table_are_named, clear),
        cmocka_unit_test_teardown(an_envi_library_takes_its_classes_from_its_names_or_its_csv, clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
