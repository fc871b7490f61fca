/* A cube's metadata, windows on its grid, and the tiles that hold the values of a window. */
#pragma once

#include <stdint.h>

#include "base/pool.h"
#include "cube/ground_control.h"

/* Larger cubes are refused when they are opened or created. */
enum { CBL_MAX_SIDE = 1 << 24, CBL_MAX_BANDS = 1 << 14 };

/* The reference frames that calibrate a camera's counts, as bits. */
enum { CBL_DARK_FRAME = 1, CBL_WHITE_FRAME = 2, CBL_BOTH_FRAMES = 3 };

/* The pointers are borrowed, usually from a source's pool, and NULL where unknown. */
typedef struct {
    int rows, cols, bands;
    const double *wavelengths, *fwhm; /* in nm, for each band */
    const bool *bad_bands;            /* for each band */
    bool has_nodata;
    double nodata; /* what stands for a missing value in a file */
    cbl_control control;
    const char *crs;           /* WKT */
    const char *envi_position; /* without GDAL: the header lines that name the CRS, to pass on */
    bool has_transform;
    double transform[6];    /* GDAL's six terms */
    int block_rows;         /* reading fewer rows than this at a time is wasteful; 0 when it is not */
    unsigned frames;        /* the reference frames that have been applied to the values */
    unsigned waived_frames; /* those that the user says the cube does not need */
    bool may_be_counts;     /* the file scales them to 0..1 by a detector's full scale, so they only look like
                               reflectance */
    /* For each band, whether it is bad only because many pixels lack it. The values that it has are sound. */
    const bool *patchy_bands;
    char acquired[40]; /* when the scene was recorded, in ISO 8601; empty where unknown */
} cbl_cube_info;

typedef struct {
    int row, col, rows, cols;
} cbl_window;

/* A window of a cube in its own units. A missing value is NaN, and no value is infinite. */
typedef struct {
    cbl_window window;
    int bands;
    float *values;     /* rows x cols x bands */
    bool *valid;       /* rows x cols: no good band is missing. Sources fill it and sinks ignore it. */
    bool keeps_border; /* whoever reads it takes an undeclared border for data; see io/missing/fills.h */
} cbl_tile;

static inline bool cbl_band_is_bad(const cbl_cube_info *info, int band)
{
    return info->bad_bands && info->bad_bands[band];
}

static inline size_t cbl_window_pixels(cbl_window window)
{
    return (size_t)window.rows * window.cols;
}

static inline bool cbl_window_holds(cbl_window w, int row, int col)
{
    return row >= w.row && row < w.row + w.rows && col >= w.col && col < w.col + w.cols;
}

static inline cbl_window cbl_whole_window(const cbl_cube_info *info)
{
    return (cbl_window){0, 0, info->rows, info->cols};
}

static inline cbl_window cbl_window_enlarged(cbl_window window, int scale)
{
    return (cbl_window){window.row * scale, window.col * scale, window.rows * scale, window.cols * scale};
}

/* The window's corner and size must be multiples of `scale`. */
static inline cbl_window cbl_window_reduced(cbl_window window, int scale)
{
    return (cbl_window){window.row / scale, window.col / scale, window.rows / scale, window.cols / scale};
}

/* The index in a tile of the pixel at (row, col) of the cube. */
static inline size_t cbl_tile_index(const cbl_tile *tile, int row, int col)
{
    return (size_t)(row - tile->window.row) * tile->window.cols + (col - tile->window.col);
}

static inline size_t cbl_value_count(const cbl_tile *tile)
{
    return cbl_window_pixels(tile->window) * tile->bands;
}

static inline float *cbl_tile_pixel(const cbl_tile *tile, int row, int col)
{
    return tile->values + cbl_tile_index(tile, row, col) * tile->bands;
}

/* Some rows of a tile, which share its memory. */
static inline cbl_tile cbl_tile_rows(const cbl_tile *tile, int row, int rows)
{
    const cbl_window w = tile->window;
    return (cbl_tile){.window = {row, w.col, rows, w.cols},
                      .bands = tile->bands,
                      .values = cbl_tile_pixel(tile, row, w.col),
                      .valid = tile->valid + cbl_tile_index(tile, row, w.col)};
}

/* The window with a margin on every side, cut to `bounds`. */
cbl_window cbl_window_grow(cbl_window window, int margin, cbl_window bounds);
/* Steps `part`, which starts zeroed, through `whole` in windows of up to rows x cols, left to right and then
 * top to bottom. Returns false after the last. */
bool cbl_window_next(cbl_window *part, cbl_window whole, int rows, int cols);
cbl_status cbl_tile_alloc(cbl_tile *tile, cbl_pool *pool, cbl_window window, int bands, cbl_error *err);
/* Copies the values of a window, which both tiles cover. */
void cbl_tile_copy_window(const cbl_tile *to, const cbl_tile *from, cbl_window window);
/* The same for the first `count` bands, of tiles that may have more. */
void cbl_tile_copy_bands(const cbl_tile *to, const cbl_tile *from, cbl_window window, int count);
/* Whether no band has a shorter wavelength than the one before it. True where they are unknown. */
bool cbl_wavelengths_rise(const cbl_cube_info *info);
/* Returns the bands' indices by rising wavelength, or in stored order if `wavelengths` is NULL. A cube and
 * its reversed copy give the same sequence of images, even where wavelengths repeat. Returns NULL when out of
 * memory. */
int *cbl_bands_by_wavelength(const double *wavelengths, int bands, cbl_pool *pool);
/* The same ground on a grid with up/down times as many pixels each way; sizes round down. */
cbl_cube_info cbl_cube_rescaled(const cbl_cube_info *info, int up, int down);
/* Copies the CRS, the transform, the ground control and any acquisition time into `pool`. Check pool->failed
 * afterwards. */
void cbl_copy_position(cbl_cube_info *to, const cbl_cube_info *from, cbl_pool *pool);
/* Two grids cover the same ground if their corners are within this many pixels. It must exceed the 0.71 of
 * half a pixel each way, because programs disagree on whether a coordinate is a pixel's corner or its
 * centre. */
#define CBL_SAME_GROUND 0.9
/* How far apart the transforms of two grids of one size put their corners, in pixels; 0 if either has none.
 */
double cbl_grids_apart(const cbl_cube_info *grid, const cbl_cube_info *other);
