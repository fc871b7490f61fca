/* A pool owns allocations that end together. A zeroed pool is empty. One thread uses it at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
    struct cbl_block *blocks;
    size_t bytes; /* allocated so far */
    bool failed;  /* some allocation returned NULL, so that one test can follow several */
} cbl_pool;

/* Zeroed and aligned to 64 bytes. NULL when out of memory, or when count x size overflows. */
void *cbl_pool_alloc(cbl_pool *pool, size_t count, size_t size);
/* The same for an array with these lengths, whose product is checked too. */
void *cbl_pool_alloc_array(cbl_pool *pool, const size_t *lengths, size_t rank, size_t size);
/* CBL_NEW(pool, float, rows, cols) allocates rows x cols floats. It takes one length or more. */
#define CBL_NEW(pool, type, ...)                                                                             \
    ((type *)cbl_pool_alloc_array(pool, (const size_t[]){__VA_ARGS__},                                       \
                                  sizeof((const size_t[]){__VA_ARGS__}) / sizeof(size_t), sizeof(type)))

/* One item, which is passed to `finalise` when the pool is freed. */
void *cbl_pool_alloc_finalised(cbl_pool *pool, size_t size, void (*finalise)(void *item));

/* NULL for NULL `items`. */
void *cbl_pool_copy(cbl_pool *pool, const void *items, size_t count, size_t size);
char *cbl_pool_printf(cbl_pool *pool, const char *format, ...) CBL_PRINTF(2);

/* For an array that grows one item at a time, from NULL: returns it with space for item `count`. */
void *cbl_pool_grow(cbl_pool *pool, void *items, size_t count, size_t size);

/* Frees everything, and leaves the pool empty. */
void cbl_pool_free(cbl_pool *pool);
