#include "cube/ring.h"

#include <string.h>

cbl_status cbl_ring_grow(cbl_ring *ring, int capacity, cbl_job *job, cbl_pool *pool, cbl_error *err)
{
    if (capacity <= ring->capacity) return CBL_OK;
    CBL_TRY(cbl_hold_memory(job, pool, (double)(capacity - ring->capacity) * (double)ring->line_bytes,
                            "keeping the lines of the delay", err));
    ring->capacity = capacity;
    return CBL_OK;
}

/* It allocates twice the capacity, for cbl_ring_grow. Pages take no memory until they are written. */
cbl_status cbl_ring_alloc(cbl_ring *ring, int capacity, cbl_job *job, cbl_pool *pool, cbl_error *err)
{
    CBL_TRY(cbl_ring_grow(ring, capacity, job, pool, err));
    ring->bytes = cbl_pool_alloc(pool, 2 * (size_t)capacity, ring->line_bytes);
    return ring->bytes ? CBL_OK : cbl_out_of_memory(err);
}

typedef struct {
    cbl_source base;
    const cbl_ring *ring;
} ring_source;

static cbl_status read_ring(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    (void)err;
    const cbl_window w = tile->window;
    const size_t pixel = tile->bands * sizeof(float);
    for (int row = w.row; row < w.row + w.rows; row++)
        memcpy(cbl_tile_pixel(tile, row, w.col),
               cbl_ring_line(((ring_source *)source)->ring, row) + w.col * pixel, w.cols * pixel);
    return CBL_OK;
}

cbl_status cbl_source_of_ring(cbl_source **source, const cbl_ring *ring, const cbl_cube_info *info,
                              cbl_error *err)
{
    ring_source *self = cbl_source_new(sizeof *self, "the lines");
    if (!self) return cbl_out_of_memory(err);
    self->base.info = *info;
    self->base.read = read_ring;
    self->ring = ring;
    *source = &self->base;
    return CBL_OK;
}
