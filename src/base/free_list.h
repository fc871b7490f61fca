/* Objects that are costly to make, and are kept between uses. Any number of threads may share a list. A
 * thread takes an object out while it uses it, so the list never holds more than were once in use together.
 */
#pragma once

#include "base/pool.h"

/* An object puts this first in its own struct. */
typedef struct cbl_reusable cbl_reusable;
struct cbl_reusable {
    cbl_reusable *next;
    void (*free)(cbl_reusable *object);
};

typedef struct cbl_free_list cbl_free_list;

/* Freeing `pool` frees the list and the objects in it. NULL when out of memory. */
cbl_free_list *cbl_free_list_new(cbl_pool *pool);
/* Returns NULL if the list is empty, or is NULL itself. */
cbl_reusable *cbl_free_list_take(cbl_free_list *list);
/* Frees the object if the list is NULL. */
void cbl_free_list_put(cbl_free_list *list, cbl_reusable *object);
/* Frees the objects now. `list` may be NULL. */
void cbl_free_list_clear(cbl_free_list *list);
