#include "io/formats/geotiff/large_tiles.h"

#include <cpl_string.h>
#include <math.h>

enum { MIN_UNCACHED_BANDS = 128 }; /* with fewer, GDAL caches all the bands of a tile on reading one */

typedef struct {
    GDALDatasetH dataset;
    cbl_tiff_checksums *checksums;
    int rows, cols; /* of a tile */
    void *samples;  /* one band of a tile */
} tile_reader;

static cbl_status unpack_tile(const tile_reader *reader, cbl_store *store, cbl_window tile, cbl_error *err)
{
    cbl_tiff_checksums_verify(reader->checksums, tile);
    cbl_box box = cbl_box_of_window(tile, 1, CBL_BY_BAND);
    for (; box.start[0] < store->dims[0]; box.start[0]++) {
        GDALRasterBandH band = GDALGetRasterBand(reader->dataset, (int)box.start[0] + 1);
        if (GDALRasterIO(band, GF_Read, tile.col, tile.row, tile.cols, tile.rows, reader->samples, tile.cols,
                         tile.rows, GDALGetRasterDataType(band), 0, 0))
            return cbl_fail(err, CBL_ERR_INPUT, "it is truncated or damaged, from row %d", tile.row + 1);
        GDALFlushRasterCache(band);
        CBL_TRY(cbl_store_write(store, box, reader->samples, err));
    }
    return CBL_OK;
}

static cbl_status unpack(void *context, cbl_store *store, cbl_box slab, cbl_error *err)
{
    const tile_reader *reader = context;
    const cbl_window rows = {
        .row = (int)slab.start[1], .col = 0, .rows = (int)slab.count[1], .cols = (int)slab.count[2]};
    cbl_status status = CBL_OK;
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    for (cbl_window tile = {0}; !status && cbl_window_next(&tile, rows, reader->rows, reader->cols);)
        status = unpack_tile(reader, store, tile, err);
    return cbl_gdal_leave(&scope, status, err);
}

bool cbl_tiff_tiles_are_large(const cbl_reader *reader, GDALDatasetH dataset, const cbl_job *job)
{
    enum { SMALL_ROW_BYTES = 4 << 20 };
    const cbl_cube_info *info = &reader->source.info;
    int rows, cols;
    GDALGetBlockSize(GDALGetRasterBand(dataset, 1), &cols, &rows);
    double row_bytes = (double)rows * fmax(info->cols, cols) * info->bands * sizeof(float);
    return rows > 1 && row_bytes > SMALL_ROW_BYTES && !cbl_store_fits_memory(job, row_bytes);
}

cbl_status cbl_tiff_store_tiles(cbl_store_reader *self, GDALDatasetH dataset, cbl_tiff_checksums *checksums,
                                cbl_job *job, cbl_error *err)
{
    cbl_pool *pool = &self->reader.source.pool;
    tile_reader *reader = CBL_NEW(pool, tile_reader, 1);
    if (!reader) return cbl_out_of_memory(err);
    *reader = (tile_reader){.dataset = dataset, .checksums = checksums};
    GDALGetBlockSize(GDALGetRasterBand(dataset, 1), &reader->cols, &reader->rows);

    /* A tile that mixes the bands is held decoded, and perhaps also compressed and in the cache. */
    int bands = self->reader.source.info.bands, size = self->reader.staging.type.size;
    const char *interleave = GDALGetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
    int copies =
        1 + !!GDALGetMetadataItem(dataset, "COMPRESSION", "IMAGE_STRUCTURE") + (bands < MIN_UNCACHED_BANDS);
    double planes = 3 + (interleave && EQUAL(interleave, "PIXEL") ? copies * bands : 0);
    CBL_TRY(cbl_hold_memory(job, pool, planes * reader->rows * reader->cols * size,
                            "one strip or tile of the TIFF", err));
    reader->samples = cbl_pool_alloc(pool, (size_t)reader->rows * reader->cols, size);
    if (!reader->samples) return cbl_out_of_memory(err);
    self->reader.staging.order = CBL_BY_BAND;
    cbl_store_reader_init(self);
    return cbl_store_on_demand(&self->store, reader->rows, unpack, reader, job, pool, err);
}
