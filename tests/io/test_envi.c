/* ENVI headers and data files, as cameras and people write them. */
#include <zlib.h>

#include "io/crs.h"
#include "io/fixture.h"
#include "io/formats/envi/envi.h"

#define SIZES "samples = 5\nlines = 4\nbands = 3\n"
#define LAYOUT "ENVI\n" SIZES "data type = 2\ninterleave = bil\n"
enum { BYTES = 2 * VALUES };

/* The pattern as BIL, under a header. */
static const char *envi(const char *header)
{
    scratch_bytes("cube.img", pattern_array("rbc"), BYTES);
    return scratch_text("cube.hdr", header);
}

TEST(untidy_headers_are_read)
{
    static const char *const headers[] = {
        LAYOUT,
        "\xef\xbb\xbf\r\nENVI\r\n  SAMPLES=5\r\n  Lines   = 4\r\n\tbands = 3\r\n  data_type = 2\r\n  "
        "Interleave = {BIL}",
        "ENVI\rsamples = 5\rlines = 4\rbands = 3\rdata type = 2\rinterleave = bil\r",
        "ENVI\n" SIZES "; old = {1, 2\n;bands = 1\ndata type = 2\nempty =\ninterleave = bil\n",
        LAYOUT "description =\n{one\nlines = 1\n; }\nbands = 9}\nwavelength = {}\n"};
    for (int i = 0; i < CBL_COUNT(headers); i++) {
        assert_ok(try_cube(envi(headers[i]), PLAIN));
        assert_pattern();
    }
    char utf16[2 * sizeof LAYOUT] = "\xff\xfe";
    for (size_t i = 0; LAYOUT[i]; i++) utf16[2 + 2 * i] = LAYOUT[i];
    assert_ok(try_cube(scratch_bytes("cube.hdr", utf16, sizeof utf16), PLAIN));
    assert_pattern();
}

TEST(interleave_byte_order_and_offset_are_honoured)
{
    scratch_bytes("cube.img", pattern_array("rcb"), BYTES);
    assert_ok(try_cube(scratch_text("cube.hdr", "ENVI\n" SIZES "data type = 12\ninterleave = bip\n"), PLAIN));
    assert_pattern();
    char bytes[3 + BYTES] = "abc";
    for (int i = 0; i < VALUES; i++) bytes[3 + 2 * i + 1] = (char)pattern_at(i, "brc");
    scratch_text("cube.hdr",
                 "ENVI\n" SIZES "data type = 2\ninterleave = bsq\nbyte order = 1\nheader offset = 3\n");
    assert_ok(try_cube(scratch_bytes("cube.img", bytes, sizeof bytes), PLAIN));
    assert_pattern();
}

TEST(integers_of_64_bits_are_read)
{
    int64_t values[VALUES];
    for (int i = 0; i < VALUES; i++) values[i] = pattern_at(i, "rbc");
    const char *data = scratch_bytes("cube.img", values, sizeof values);
    for (int type = 14; type <= 15; type++) {
        scratch_text("cube.hdr", cbl_pool_printf(&scratch_pool, LAYOUT "data type = %d\n", type));
        assert_ok(try_cube(data, PLAIN));
        assert_pattern();
    }
}

TEST(neither_a_long_line_nor_a_side_file_hides_the_header)
{
    const char *header = envi(cbl_pool_printf(
        &scratch_pool, LAYOUT "wavelength = {400, %20000s, 600}\ndata ignore value = 7\n", "500"));
    scratch_text("cube.img.aux.xml",
                 "<PAMDataset><PAMRasterBand band=\"2\"><NoDataValue>1</NoDataValue><Metadata>"
                 "<MDI key=\"wavelength\">9</MDI></Metadata></PAMRasterBand></PAMDataset>");
    assert_ok(try_cube(header, PLAIN));
    assert_true(opened->info.wavelengths[1] == 500 && opened->info.nodata == 7);
}

TEST(gzip_data_is_read_and_checked)
{
    const char *header = envi(LAYOUT "file compression = 1\n");
    gzFile file = gzopen(scratch("cube.img"), "wb");
    gzwrite(file, pattern_array("rbc"), BYTES);
    gzclose(file);
    assert_ok(try_cube(header, PLAIN));
    assert_pattern();
    assert_refused(truncated_copy(scratch("cube.img"), "cube.img"), "truncated");
}

TEST(the_data_file_is_found_by_size_and_then_by_name)
{
    const char *header = scratch_text("cube_1.5m.HDR", LAYOUT);
    assert_refused(scratch_text("cube_1.5m.txt", "notes"), "not the data");
    assert_refused(header, "data file is missing");
    scratch_text("cube_1.5m.dat", "too short");
    scratch_bytes("cube_1.5m.odd", pattern_array("rbc"), BYTES);
    assert_ok(try_cube(header, PLAIN));
    assert_pattern();
    scratch_bytes("cube_1.5m", pattern_array("rbc"), BYTES);
    assert_ok(try_cube(scratch("cube_1.5m"), PLAIN));
    scratch_bytes("cube_1.5m.raw", pattern_array("rbc"), BYTES);
    assert_refused(header, "several files");
    scratch_text("cube_1.5m.raw.hdr", LAYOUT "data ignore value = 7\n");
    assert_ok(try_cube(scratch("cube_1.5m.raw"), PLAIN));
    assert_true(opened->info.has_nodata);
}

TEST(a_header_that_does_not_fit_is_refused)
{
    assert_refused(envi(LAYOUT "lines = 5\n"), "truncated");
    assert_refused(envi(LAYOUT "data type = 1\n"), "2 times");
    assert_refused(envi("ENVI\n" SIZES "data type = 2\n"), "interleave");
    assert_refused(envi("ENVI\n" SIZES "interleave = bil\n"), "data type");
    assert_refused(envi(LAYOUT "data type = 6\n"), "type 6");
    assert_refused(envi(LAYOUT "samples = five\n"), "'five'");
    assert_refused(envi(LAYOUT "bands = 1000000\n"), "limits");
    assert_refused(envi(LAYOUT "major frame offsets = {0, 8}\n"), "frame offsets");
    assert_refused(envi(LAYOUT "fwhm = {1, 2"), "never closed");
    assert_refused(envi(LAYOUT "data gain values = {1, 2}\n"), "should have 3");
    assert_refused(envi(LAYOUT "wavelength = {400, 500}\n"), "2 wavelengths for 3 bands");
    assert_ok(try_cube(scratch("cube.hdr"),
                       (cbl_read_options){.wavelength_file = scratch_text("w.txt", "400 500 600")}));
    assert_ok(try_cube(envi(LAYOUT "lines = 3\n"), PLAIN));
    assert_contains(notices, "120 bytes");
}

TEST(wavelengths_become_nanometres)
{
    static const char *const headers[] = {
        LAYOUT "wavelength = {400, 500, 1250}\nfwhm = {4, 5, 12.5}\nwavelength units = Unknown\n",
        LAYOUT "wavelength =\n{0.4 0.5\n1.25}\nfwhm = {.004, .005, .0125}\nwavelength units = \xb5m\n",
        LAYOUT "wavelength = {0.4, 0.5, 1.25,}\nfwhm = {.004, .005, .0125}\n",
        LAYOUT "wavelength = {400,0, 500,0, 1250,0}\nfwhm = {4,0,5,0,12,5}\n",
        LAYOUT "wavelength = {25000, 20000, 8000}\nfwhm = {250, 200, 80}\nwavelength units = WAVENUMBER\n"};
    for (int i = 0; i < CBL_COUNT(headers); i++) {
        assert_ok(try_cube(envi(headers[i]), PLAIN));
        assert_memory_equal(opened->info.wavelengths, ((double[]){400, 500, 1250}), 3 * sizeof(double));
        assert_memory_equal(opened->info.fwhm, ((double[]){4, 5, 12.5}), 3 * sizeof(double));
        assert_int_equal(*notices != '\0', i == 2 || i == 3);
    }
    assert_ok(
        try_cube(envi(LAYOUT "band names = {400 nm, Band 2 (0.5 Micrometers), 1250 Nanometers}"), PLAIN));
    assert_near(opened->info.wavelengths[1], 500, 0);
    assert_ok(try_cube(envi(LAYOUT "wavelength = {1, 2, 3}"), PLAIN));
    assert_null(opened->info.wavelengths);
}

TEST(no_data_is_tested_before_gains_and_the_scale_factor)
{
    assert_ok(try_cube(envi(LAYOUT "data ignore value = {2}\ndata gain values = {20, 1, 3}\nbbl = {1, 1, 0}\n"
                                   "data offset values = {0, 5, 1}\nreflectance scale factor = 10\n"),
                       PLAIN));
    cbl_tile tile = read_whole();
    assert_all_near(tile.values, ((float[]){2, NAN, 1, 12, 1.2F, 2.5F}), 6, 1e-6);
    assert_true(!tile.valid[0] && tile.valid[1] && opened->info.bad_bands[2]);
}

TEST(a_rotated_grid_keeps_all_six_terms)
{
    assert_ok(try_cube(
        envi(LAYOUT "map info = {UTM, 1, 1, 500000, 4000000, 2, 2,\n11, North, WGS-84, Rotation = 30}"),
        PLAIN));
    const double want[6] = {500000, sqrt(3), 1, 4000000, 1, -sqrt(3)};
    for (int term = 0; term < 6; term++) assert_near(opened->info.transform[term], want[term], 1e-9);
    assert_contains(opened->info.crs, "32611");
    assert_string_equal(notices, "");
    assert_ok(
        try_cube(envi(LAYOUT "map info = {UTM, 1, 1, 5, 4, 2, 3, 11, North, WGS-84, rotation=30}"), PLAIN));
    assert_contains(notices, "check the overlay");
    assert_ok(try_cube(envi(LAYOUT "map info = {UTM, 1, 1, east, 4, 2, 2, 11, North, WGS-84}"), PLAIN));
    assert_false(opened->info.has_transform);
    assert_contains(notices, "map info");
}

/* GDAL reads the header in place of our own code if it has a field that says nothing. */
static void check_usual_position(const char *map_info, int code)
{
    cbl_source ours = {0}, by_gdal = {0};
    const char *lines = cbl_pool_printf(&scratch_pool, "map info = {%s}\n", map_info);
    for (int round = 0; round < 2; round++) {
        const char *unusual = cbl_pool_printf(&scratch_pool, "%sprojection info = {0}\n", lines);
        assert_true(cbl_envi_is_usual_position(lines) && !cbl_envi_is_usual_position(unusual));
        assert_ok(cbl_envi_parse_position(&ours, lines, &err));
        assert_ok(cbl_envi_parse_position(&by_gdal, unusual, &err));
        assert_string_equal(ours.info.crs, by_gdal.info.crs);
        assert_string_equal(ours.info.crs, cbl_crs_from_code(code, &scratch_pool));
        assert_memory_equal(ours.info.transform, by_gdal.info.transform, sizeof ours.info.transform);
        assert_true(cbl_envi_is_usual_grid(&ours.info, &scratch_pool));
        lines = strchr(cbl_envi_format_position(&ours.info, &scratch_pool), '\n') + 1;
    }
    ours.info.crs = cbl_pool_printf(&scratch_pool, "%s ", ours.info.crs); /* now GDAL writes it */
    assert_false(cbl_envi_is_usual_grid(&ours.info, &scratch_pool));
    assert_contains(cbl_envi_format_position(&ours.info, &scratch_pool), strstr(lines, "coordinate system"));
    cbl_pool_free(&ours.pool);
    cbl_pool_free(&by_gdal.pool);
}

TEST(usual_positions_are_read_and_written_as_gdal_does)
{
    check_usual_position("Geographic Lat/Lon, 1.5, 2, -87.25, 40.5, 0.125, 0.25, WGS-84", 4326);
    check_usual_position("Geographic Lat/Lon, 1, 1, 10, -4, 0.5, 0.5, WGS-84, units=Degrees", 4326);
    check_usual_position("UTM, 1, 1, 5e5, 4e6, 30, 30, 33, north, wgs-84, units=Meters", 32633);
    for (int zone = 1; zone <= 60; zone++)
        check_usual_position(cbl_pool_printf(&scratch_pool,
                                             "UTM, 2.5, 3, 380952.5, 5820372, 30, 20, %d, %s, WGS-84", zone,
                                             zone % 2 ? "North" : "South"),
                             (zone % 2 ? 32600 : 32700) + zone);
    const char *const others[] = {"map info = {UTM, 1, 1, 5, 4, 2, 2, 11, North, North America 1983}",
                                  "map info = {UTM, 1, 1, 5, 4, 2, 2, 11, North, WGS-84, units=Feet}",
                                  "map info = {UTM, 1, 1, 5, 4, 2, 2, 11, North, WGS-84, rotation=3}",
                                  "map info = {UTM, 1, 1, 5, 4, 2, 2, 11, North, WGS-84}\n"
                                  "coordinate system string = {" CBL_WGS84 "}"};
    for (int i = 0; i < CBL_COUNT(others); i++) assert_false(cbl_envi_is_usual_position(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(untidy_headers_are_read),
        IO_TEST(interleave_byte_order_and_offset_are_honoured),
        IO_TEST(integers_of_64_bits_are_read),
        IO_TEST(neither_a_long_line_nor_a_side_file_hides_the_header),
        IO_TEST(gzip_data_is_read_and_checked),
        IO_TEST(the_data_file_is_found_by_size_and_then_by_name),
        IO_TEST(a_header_that_does_not_fit_is_refused),
        IO_TEST(wavelengths_become_nanometres),
        IO_TEST(no_data_is_tested_before_gains_and_the_scale_factor),
        IO_TEST(a_rotated_grid_keeps_all_six_terms),
        IO_TEST(usual_positions_are_read_and_written_as_gdal_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
