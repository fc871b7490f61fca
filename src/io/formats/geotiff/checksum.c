#include "io/formats/geotiff/checksum.h"

#include <cpl_string.h>
#include <errno.h>
#include <string.h>

#include "base/numbers.h"
#include "io/formats/geotiff/geotiff.h"
#include "io/storage/zlib_checksum.h"

static bool structure_is(GDALDatasetH dataset, const char *key, const char *value)
{
    const char *text = GDALGetMetadataItem(dataset, key, "IMAGE_STRUCTURE");
    return text && EQUAL(text, value);
}

cbl_status cbl_tiff_check_open(cbl_tiff_check *check, GDALDatasetH dataset, const char *path, int page,
                               cbl_pool *pool, cbl_error *err)
{
    *check = (cbl_tiff_check){0};
    if (!structure_is(dataset, "COMPRESSION", "DEFLATE")) return CBL_OK;
    GDALGetBlockSize(GDALGetRasterBand(dataset, 1), &check->block_cols, &check->block_rows);
    check->planes = structure_is(dataset, "INTERLEAVE", "PIXEL") ? 1 : GDALGetRasterCount(dataset);
    check->across = cbl_divide_up(GDALGetRasterXSize(dataset), check->block_cols);
    size_t down = cbl_divide_up(GDALGetRasterYSize(dataset), check->block_rows);
    if (!(check->checked = CBL_NEW(pool, bool, (check->across * down)))) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tiff_open_page(&check->dataset, path, page, pool, err));
    check->file = fopen(path, "rb");
    return check->file ? CBL_OK : cbl_fail(err, CBL_ERR_INPUT, "%s", strerror(errno));
}

static bool block_is_sound(FILE *file, off_t offset)
{
    return fseeko(file, offset, SEEK_SET) == 0 && cbl_inflates_to_its_end(file);
}

static void check_blocks(const cbl_tiff_check *check, int x, int y)
{
    for (int b = 1; b <= check->planes; b++) {
        /* NULL for a block that a sparse file leaves out, and for the later rows of one tall strip. */
        const char *offset = GDALGetMetadataItem(GDALGetRasterBand(check->dataset, b),
                                                 CPLSPrintf("BLOCK_OFFSET_%d_%d", x, y), "TIFF");
        if (offset && !block_is_sound(check->file, CPLAtoGIntBig(offset)))
            CPLError(CE_Failure, CPLE_FileIO, "the compressed data from row %d fail their checksum",
                     y * check->block_rows + 1);
    }
}

void cbl_tiff_check_window(cbl_tiff_check *check, cbl_window window)
{
    if (!check->file) return;
    int last_x = (window.col + window.cols - 1) / check->block_cols;
    int last_y = (window.row + window.rows - 1) / check->block_rows;
    for (int y = window.row / check->block_rows; y <= last_y; y++)
        for (int x = window.col / check->block_cols; x <= last_x; x++) {
            bool *checked = &check->checked[y * check->across + x];
            if (!*checked) check_blocks(check, x, y);
            *checked = true;
        }
}

void cbl_tiff_check_close(cbl_tiff_check *check)
{
    if (check->file) fclose(check->file);
    cbl_gdal_close(check->dataset);
}
