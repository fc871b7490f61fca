/* The libraries that are loaded when needed: that plain jobs leave them alone, and what works without GDAL.
 */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "support/cubes.h"
#include "support/shell.h"

#define TEXT(...) cbl_pool_printf(&scratch_pool, __VA_ARGS__)
#define NO_GDAL "export CUBELENS_GDAL=/no/such/libgdal.so; "

static void make_scene(void)
{
    shell_ok("for name in cube labels; do cubelens convert " INDIAN_PINES
             "/$name.npy $name.npy --window 0,0,24,20; done;"
             "cubelens convert cube.npy cube.hdr; cubelens convert labels.npy labels.hdr");
}

static const char plain_jobs[] =
    "cubelens info cube.hdr; cubelens upscale cube.hdr large.hdr --scale 2 --method bicubic;"
    "cubelens train classifier cube.hdr --labels labels.hdr -o model.safetensors --method sam;"
    "cubelens classify cube.hdr map.hdr --model model.safetensors;"
    "cubelens assess map.hdr --labels labels.npy; cubelens objects map.hdr objects.csv;"
    "cubelens suggest cube.hdr next.csv --model model.safetensors; cubelens sample map.hdr sample.csv "
    "--count 20";

static void place_on_map(void)
{
    shell_ok(
        "echo 'map info = {UTM,1,1,500000,4500000,20,20,16,North,WGS-84}' | tee -a cube.hdr >>labels.hdr");
}

TEST(plain_jobs_load_no_heavy_library)
{
    make_scene();
    /* With LD_DEBUG, the system's loader names each library. One that is called without being listed in its
     * imports.txt is linked, and so shows here. */
    const char *loaded = shell_ok(TEXT("export LD_DEBUG=files; %s", plain_jobs)).err;
    static const char *const heavy[] = {"libgdal",       "libhdf5", "libmatio",
                                        "libmicrohttpd", "libzip",  "libcurl"};
    for (int i = 0; i < CBL_COUNT(heavy); i++)
        if (strstr(loaded, heavy[i])) fail_msg("%s was loaded", heavy[i]);
    shell_ends(0, "libgdal", "LD_DEBUG=files cubelens convert cube.npy cube.tif");
}

TEST(a_usual_map_position_is_carried_along_without_loading_gdal)
{
    make_scene();
    place_on_map();
    const char *loaded = shell_ok("export LD_DEBUG=files; cubelens upscale cube.hdr large.hdr --scale 2;"
                                  "cubelens convert large.hdr again.hdr")
                             .err;
    assert_null(strstr(loaded, "libgdal"));
    assert_contains(shell_ok("cat again.hdr").out, "500000, 4500000, 10, 10, 16, North");
}

TEST(a_scan_ignores_the_map_position_in_its_header)
{
    shell_ok("printf 'ENVI\\nsamples = 4\\nlines = 1\\nbands = 2\\ndata type = 1\\ninterleave = bil\\n"
             "map info = {UTM,1,1,500000,4500000,20,20,16,North,WGS-84,rotation=5}\\n' >line.hdr");
    const char *loaded = shell_ok("printf 12345678 | LD_DEBUG=files cubelens scan upscale --header line.hdr "
                                  "--scale 2 --method bicubic >large.raw")
                             .err;
    assert_null(strstr(loaded, "libgdal"));
}

TEST(without_gdal_envi_files_keep_their_place_on_the_map)
{
    make_scene();
    place_on_map();
    shell_ok(TEXT(NO_GDAL "%s", plain_jobs));
    const char *info = shell_ok("cubelens info large.hdr --json | tr -d ' \n'").out;
    assert_contains(info, "32616");
    assert_contains(info, "500000.0,10.0,0.0,4500000.0,0.0,-10.0");
}

TEST(without_gdal_each_use_of_it_is_refused_with_the_cause)
{
    make_scene();
    place_on_map();
    shell_ok(TEXT("%s; cubelens convert map.hdr map.tif; cubelens convert map.hdr map.png;"
                  "cubelens objects map.hdr zones.gpkg; cubelens objects map.hdr zones.geojson;"
                  "echo '<annotations/>' >cvat.xml; cp zones.gpkg sheet.xlsx; printf "
                  "'lon,lat,class\\n-87,40.6,1\\n' >degrees.csv;"
                  "printf '\\377\\330\\377\\340 JFIF' >photo.jpg; echo 'ncols 1' >grid.asc;"
                  "mkdir store.zarr; echo '{}' >store.zarr/.zarray",
                  plain_jobs));
    static const char *const commands[] = {
        "info map.tif",
        "info map.png",
        "info photo.jpg",
        "info grid.asc",
        "info store.zarr",
        "info zones.gpkg",
        "convert cube.hdr out.tif",
        "convert map.hdr out.png",
        "preview cube.hdr out.png",
        "objects map.hdr out.gpkg",
        "objects map.hdr out.csv --zones zones.gpkg",
        "suggest cube.hdr out.shp --model model.safetensors",
        "assess map.hdr --labels map.png",
        "assess map.hdr --labels zones.geojson",
        "assess map.hdr --labels sheet.xlsx",
        "assess map.hdr --labels cvat.xml",
        "assess map.hdr --labels degrees.csv",
    };
    for (int i = 0; i < CBL_COUNT(commands); i++)
        shell_ends(1, "needs GDAL, and the one that CUBELENS_GDAL names",
                   TEXT(NO_GDAL "cubelens %s", commands[i]));
    shell_ok("! ls -A | grep out");
}

TEST(another_library_is_not_taken_for_gdal)
{
    make_scene();
    shell_ends(1, "libz.so.1 lacks CPL", "CUBELENS_GDAL=libz.so.1 cubelens convert cube.npy cube.tif");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(plain_jobs_load_no_heavy_library),
        SCRATCH_TEST(a_usual_map_position_is_carried_along_without_loading_gdal),
        SCRATCH_TEST(a_scan_ignores_the_map_position_in_its_header),
        SCRATCH_TEST(without_gdal_envi_files_keep_their_place_on_the_map),
        SCRATCH_TEST(without_gdal_each_use_of_it_is_refused_with_the_cause),
        SCRATCH_TEST(another_library_is_not_taken_for_gdal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
