#include "io/formats/geotiff/pages.h"

#include <cpl_string.h>
#include <string.h>

#include "io/gdal/scope.h"
#include "io/storage/band_stack.h"

cbl_status cbl_tiff_open_page(GDALDatasetH *dataset, const char *path, int page, cbl_pool *pool,
                              cbl_error *err)
{
    if (page <= 1) return cbl_gdal_open(dataset, path, "GTiff", pool, err);
    const char *local;
    CBL_TRY(cbl_gdal_local_path(&local, path, pool, err));
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    *dataset = GDALOpenEx(CPLSPrintf("GTIFF_DIR:%d:%s", page, local), GDAL_OF_RASTER | GDAL_OF_INTERNAL,
                          (const char *const[]){"GTiff", NULL}, NULL, NULL);
    cbl_status status =
        *dataset ? CBL_OK : cbl_fail(err, CBL_ERR_INPUT, "it has no page %d that can be read", page);
    return cbl_gdal_leave(&scope, status, err);
}

typedef struct {
    cbl_band_file *files;
    int count, others;
} page_list;

/* GDAL describes a page as "Page 2 (640P x 480L x 1B)". */
static void list_pages(page_list *list, GDALDatasetH dataset, const char *path, cbl_pool *pool)
{
    const char *first_size = NULL;
    for (char **item = GDALGetMetadata(dataset, "SUBDATASETS"); item && *item; item++) {
        const char *page = strstr(*item, "_DESC=Page "), *size = strrchr(*item, '(');
        if (!page || !size || page != strchr(*item, '=') - strlen("_DESC")) continue;
        if (!first_size) first_size = size;
        if (strcmp(size, first_size) != 0) {
            list->others++;
            continue;
        }
        long number = strtol(page + strlen("_DESC=Page "), NULL, 10);
        if (!(list->files = cbl_pool_grow(pool, list->files, list->count, sizeof *list->files))) return;
        list->files[list->count++] = (cbl_band_file){cbl_pool_printf(pool, "page %ld", number), path,
                                                     cbl_pool_printf(pool, "%ld", number)};
    }
}

/* Treats the pages as the first axis of an array, whose meaning --axes gives. */
static cbl_status apply_axes(cbl_store_reader *self, const cbl_request *request, cbl_error *err)
{
    cbl_reader *reader = &self->reader;
    if (request->axes.axes[0] != CBL_BANDS) {
        reader->source.info.wavelengths = reader->source.info.fwhm = reader->gains = reader->offsets = NULL;
        reader->source.info.bad_bands = NULL;
    }
    if (request->axes.axes[1] != CBL_ROWS || request->axes.axes[2] != CBL_COLS)
        cbl_copy_position(&reader->source.info, &(cbl_cube_info){0}, &reader->source.pool);
    return cbl_reader_set_array(reader, request, 3, self->store.dims, false, err);
}

cbl_status cbl_tiff_stack_pages(cbl_store_reader *self, GDALDatasetH dataset, const cbl_request *request,
                                cbl_error *err)
{
    cbl_source *source = &self->reader.source;
    page_list list = {0};
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    list_pages(&list, dataset, request->path, &source->pool);
    CBL_TRY(cbl_gdal_leave(&scope, source->pool.failed ? cbl_out_of_memory(err) : CBL_OK, err));
    if (list.others >= list.count && list.others > 1)
        return cbl_fail(err, CBL_ERR_INPUT, "its pages differ in size; choose one, as in %s:2",
                        request->path);
    if (list.others)
        cbl_notice(request->job, "%s: pages of another size than the first are passed over: %d of %d",
                   source->name, list.others, list.others + list.count);
    if (list.count < 2) return CBL_OK;
    if (GDALGetRasterCount(dataset) > 1 || request->want == CBL_WANT_MAP)
        return cbl_fail(err, CBL_ERR_INPUT, "it has %d pages that would do; choose one, as in %s:1",
                        list.count, request->path);
    CBL_TRY(cbl_stack_bands(self, list.files, list.count, request->job, err));
    if (request->axes_given) return apply_axes(self, request, err);
    if (!source->info.wavelengths && !source->info.has_transform)
        cbl_notice(request->job,
                   "%s: reading its %d pages as bands; if they are rows, give --axes rows,cols,bands",
                   source->name, list.count);
    return CBL_OK;
}
