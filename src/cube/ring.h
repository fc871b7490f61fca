/* A ring buffer that holds the latest lines of a stream. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

typedef struct {
    size_t line_bytes;
    int capacity;
    int64_t count;  /* of all lines so far */
    int64_t origin; /* the line that is row 0; moving it on keeps rows within an int */
    char *bytes;
} cbl_ring;

/* Allocates `capacity` lines, which count against the job's memory budget until `pool` is freed. */
cbl_status cbl_ring_alloc(cbl_ring *ring, int capacity, cbl_job *job, cbl_pool *pool, cbl_error *err);
/* Raises the capacity of a ring that has not wrapped around yet, up to twice the first. */
cbl_status cbl_ring_grow(cbl_ring *ring, int capacity, cbl_job *job, cbl_pool *pool, cbl_error *err);

static inline int cbl_ring_rows(const cbl_ring *ring)
{
    return (int)(ring->count - ring->origin);
}

static inline char *cbl_ring_line(const cbl_ring *ring, int row)
{
    return ring->bytes + (size_t)((ring->origin + row) % ring->capacity) * ring->line_bytes;
}

/* Makes a source that borrows the ring. Each line must hold cols x bands floats. */
cbl_status cbl_source_of_ring(cbl_source **source, const cbl_ring *ring, const cbl_cube_info *info,
                              cbl_error *err);
