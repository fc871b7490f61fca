/* Slots: images and models in memory, whose names stand in place of paths. */
#pragma once

#include "base/job.h"

/* An input has an image or a model. An output gets one when it is written. */
typedef struct cbl_slot {
    struct cbl_slot *next;
    const char *name; /* in angle brackets, so it has no extension that would choose a format */
    bool is_output, is_reserved;
    cbl_image image;   /* none while its data is NULL */
    const void *model; /* the bytes of a model's file */
    size_t model_size;
    const cbl_model *open_model; /* in place of those */
    void *buffer;                /* the caller's memory for an output image, or NULL to allocate it */
    size_t buffer_bytes;
    cbl_pool pool; /* owns what an output holds */
} cbl_slot;

/* Puts a copy in the list, in place of any with that name. `pool` then owns the copy, with the slot's pool.
 */
cbl_status cbl_slot_put(cbl_slot **list, const cbl_slot *slot, cbl_pool *pool, cbl_error *err);
/* NULL when there is none. */
cbl_slot *cbl_slot_named(cbl_slot *list, const char *name);

static inline cbl_slot *cbl_find_slot(const cbl_job *job, const char *path)
{
    return cbl_slot_named(job->slots, path);
}

static inline bool cbl_slot_has_model(const cbl_slot *slot)
{
    return slot->model || slot->open_model;
}

/* Call this before writing to it. Refuses an input, and a second use. */
cbl_status cbl_slot_reserve(cbl_slot *slot, cbl_error *err);
