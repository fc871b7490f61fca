#include "base/slot.h"

#include <string.h>

static void free_content(void *slot)
{
    cbl_pool_free(&((cbl_slot *)slot)->pool);
}

cbl_status cbl_slot_put(cbl_slot **list, const cbl_slot *slot, cbl_pool *pool, cbl_error *err)
{
    cbl_slot *place = cbl_slot_named(*list, slot->name), copy = *slot;
    copy.name = place ? place->name : cbl_pool_printf(pool, "%s", slot->name);
    copy.next = place ? place->next : *list;
    if (!place) {
        place = copy.name ? cbl_pool_alloc_finalised(pool, sizeof *place, free_content) : NULL;
        if (!place) return cbl_out_of_memory(err);
        *list = place;
    }
    free_content(place);
    *place = copy;
    return CBL_OK;
}

cbl_slot *cbl_slot_named(cbl_slot *list, const char *name)
{
    for (cbl_slot *slot = list; slot && name; slot = slot->next)
        if (!strcmp(slot->name, name)) return slot;
    return NULL;
}

cbl_status cbl_slot_reserve(cbl_slot *slot, cbl_error *err)
{
    if (!slot->is_output)
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s is an input, so it cannot be an output; choose another name",
                        slot->name);
    if (slot->is_reserved)
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s would be written twice; give each output its own name",
                        slot->name);
    slot->is_reserved = true;
    return CBL_OK;
}
