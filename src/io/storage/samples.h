/* Values as files store them: their type, the order of their axes, and the way to and from tiles. */
#pragma once

#include "cube/cube.h"

typedef struct {
    char kind;    /* as in NumPy: 'u', 'i' or 'f' */
    int size;     /* in bytes: 1, 2, 4 or 8 */
    bool swapped; /* the bytes are in the opposite order to this processor's */
} cbl_sample_type;

enum { CBL_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

typedef enum { CBL_ROWS, CBL_COLS, CBL_BANDS } cbl_axis;

typedef struct {
    cbl_axis axes[3]; /* the one that varies slowest comes first */
} cbl_order;

#define CBL_BY_PIXEL ((cbl_order){{CBL_ROWS, CBL_COLS, CBL_BANDS}})
#define CBL_BY_LINE ((cbl_order){{CBL_ROWS, CBL_BANDS, CBL_COLS}})
#define CBL_BY_BAND ((cbl_order){{CBL_BANDS, CBL_ROWS, CBL_COLS}})
#define CBL_COLUMN_MAJOR ((cbl_order){{CBL_BANDS, CBL_COLS, CBL_ROWS}})

/* Whether the pixels of a column lie closer together than those of a row. */
bool cbl_order_is_by_column(cbl_order order);

/* Samples that equal `nodata` in their own type, or are 3.4e38 or more in size, become NaN. May alter
 * `samples`. */
void cbl_decode_samples(float *values, void *samples, size_t count, cbl_sample_type type, double nodata);
/* To float32, uint8 or uint16. NaN becomes `nodata`, or 0 in an integer type. */
void cbl_encode_samples(void *samples, const float *values, size_t count, cbl_sample_type type, float nodata);

/* Copy between the part `piece` of a tile and an array that holds just that part, in the given order. */
void cbl_unpack(cbl_tile *tile, cbl_window piece, const float *packed, cbl_order order);
void cbl_pack(float *packed, const cbl_tile *tile, cbl_window piece, cbl_order order);

/* Carries tiles to or from a file in pieces of a few megabytes. */
typedef struct {
    cbl_sample_type type;
    cbl_order order;
    int block_cols; /* the width of the file's own tiles, or 0 */
    int block_rows; /* as in cbl_cube_info, which gets it when the buffers are allocated */
    int capacity;   /* in pixels */
    void *samples;
    float *values;
} cbl_staging;

/* Allocates the buffers, once the type and the order are set. */
cbl_status cbl_staging_alloc(cbl_staging *staging, cbl_cube_info *info, cbl_pool *pool, cbl_error *err);
/* Like cbl_window_next, with pieces that fit the buffers and run along the stored order. */
bool cbl_staging_next(const cbl_staging *staging, cbl_window *piece, cbl_window whole);
/* Turns staging->samples into the part `piece` of a tile. */
void cbl_staging_decode(const cbl_staging *staging, cbl_tile *tile, cbl_window piece, double nodata);
/* The part `piece` of a tile as samples, not to be changed: they may be the tile's own values. */
void *cbl_staging_encode(const cbl_staging *staging, const cbl_tile *tile, cbl_window piece, float nodata);
