/* No input makes us open a network address. The only address here is that of this test's own listener. */
#include <arpa/inet.h>
#include <cpl_http.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/fixture.h"
#include "io/gdal/scope.h"

static const char cube[] = INDIAN_PINES "/cube.npy";
static int listener;
static atomic_int connections;
static char url[64];

static void *count_connections(void *unused)
{
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) connections++;
    return unused;
}

static pthread_t start_listening(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    pthread_t thread;
    if ((listener = socket(AF_INET, SOCK_STREAM, 0)) < 0 ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, 16) ||
        getsockname(listener, (struct sockaddr *)&address, &size) ||
        pthread_create(&thread, NULL, count_connections, NULL))
        abort();
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    return thread;
}

/* GDAL remembers what it has asked for, so each address is new. */
static const char *remote(const char *prefix)
{
    static int count;
    return cbl_pool_printf(&scratch_pool, "%s%s/%d.tif", prefix, url, ++count);
}

enum { WAYS = 4 };

static int connections_by(int way)
{
    static const char *const prefixes[WAYS] = {"", "/vsicurl/", "/vsicurl?url=", "/vsicurl_streaming/"};
    connections = 0;
    if (way == 0) CPLHTTPDestroyResult(CPLHTTPFetch(remote(""), NULL));
    VSILFILE *file = way ? VSIFOpenL(remote(prefixes[way]), "rb") : NULL;
    if (file) VSIFCloseL(file);
    return connections;
}

TEST(a_scope_is_offline_and_leaves_the_host_as_it_was)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (int way = 0; way < WAYS; way++) {
        cbl_gdal_scope scope;
        cbl_gdal_enter(&scope, false);
        assert_int_equal(connections_by(way), 0);
        (void)cbl_gdal_leave(&scope, CBL_OK, NULL);
        assert_true(connections_by(way) > 0);
    }
    CPLPopErrorHandler();
}

static const char *virtual_raster(const char *name)
{
    return scratch_text(name, cbl_pool_printf(&scratch_pool,
                                              "<VRTDataset rasterXSize='5' rasterYSize='4'><VRTRasterBand "
                                              "dataType='Byte' band='1'><SimpleSource><SourceFilename>%s"
                                              "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>",
                                              remote("/vsicurl/")));
}

TEST(addresses_and_virtual_rasters_are_refused)
{
    connections = 0;
    run_fails(1, "only local files", "info", remote(""));
    run_fails(1, "only local files", "info", remote("/vsicurl/"));
    static const char *const names[] = {"a.vrt", "a.tif", "a.png", "a.nc", "a.gpkg", "a.geojson"};
    for (int i = 0; i < CBL_COUNT(names); i++) {
        run_fails(1, names[i], "convert", virtual_raster(names[i]), scratch("out.npy"));
        run_fails(1, names[i], "info", cube, "--labels", scratch(names[i]));
    }
    assert_int_equal(connections, 0);
}

TEST(side_files_and_linked_systems_are_not_followed)
{
    const char *tiff = scratch("a.tif");
    run_ok("convert", cube, tiff, "--bands", "1..3");
    virtual_raster("a.tif.ovr");
    virtual_raster("a.tif.msk");
    static const char form[] =
        "<PAMDataset><SRS>%s</SRS><GeoTransform>0,1,0,145,0,-1</GeoTransform><Metadata "
        "domain='OVERVIEWS'><MDI key='OVERVIEW_FILE'>%s</MDI></Metadata></PAMDataset>";
    scratch_text("a.tif.aux.xml", cbl_pool_printf(&scratch_pool, form, "EPSG:32633", remote("/vsicurl/")));
    const char *points = scratch_text(
        "a.geojson",
        cbl_pool_printf(&scratch_pool,
                        "{\"type\": \"FeatureCollection\", \"crs\": {\"type\": \"link\", \"properties\": "
                        "{\"href\": \"%s\"}}, \"features\": [{\"type\": \"Feature\", \"properties\": "
                        "{\"class\": 1}, \"geometry\": {\"type\": \"Point\", \"coordinates\": [5, 5]}}]}",
                        remote("")));
    connections = 0;
    run_ok("preview", tiff, scratch("a.png"));
    run_tool("info", tiff, "--labels", points);
    scratch_text("a.tif.aux.xml", cbl_pool_printf(&scratch_pool, form, remote(""), ""));
    run_tool("info", tiff);
    assert_int_equal(connections, 0);
}

/* It cannot be undone, so it comes last. */
TEST(the_tool_is_offline_outside_scopes_too)
{
    cbl_offline_for_process();
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (int way = 0; way < WAYS; way++) assert_int_equal(connections_by(way), 0);
    CPLPopErrorHandler();
}

int main(void)
{
    static const char *const proxies[] = {"http_proxy", "all_proxy", "ALL_PROXY",
                                          "no_proxy",   "NO_PROXY",  "GDAL_HTTP_PROXY"};
    for (int i = 0; i < CBL_COUNT(proxies); i++) unsetenv(proxies[i]);
    pthread_t thread = start_listening();
    const struct CMUnitTest tests[] = {
        IO_TEST(a_scope_is_offline_and_leaves_the_host_as_it_was),
        IO_TEST(addresses_and_virtual_rasters_are_refused),
        IO_TEST(side_files_and_linked_systems_are_not_followed),
        IO_TEST(the_tool_is_offline_outside_scopes_too),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    shutdown(listener, SHUT_RDWR);
    pthread_join(thread, NULL);
    return failures;
}
