#include "base/free_list.h"

#include <pthread.h>

struct cbl_free_list {
    pthread_mutex_t lock;
    cbl_reusable *first;
};

static void finalise(void *item)
{
    cbl_free_list *list = item;
    cbl_free_list_clear(list);
    pthread_mutex_destroy(&list->lock);
}

cbl_free_list *cbl_free_list_new(cbl_pool *pool)
{
    cbl_free_list *list = cbl_pool_alloc_finalised(pool, sizeof *list, finalise);
    if (list) *list = (cbl_free_list){.lock = PTHREAD_MUTEX_INITIALIZER};
    return list;
}

cbl_reusable *cbl_free_list_take(cbl_free_list *list)
{
    if (!list) return NULL;
    pthread_mutex_lock(&list->lock);
    cbl_reusable *object = list->first;
    if (object) list->first = object->next;
    pthread_mutex_unlock(&list->lock);
    return object;
}

void cbl_free_list_put(cbl_free_list *list, cbl_reusable *object)
{
    if (!list) {
        object->free(object);
        return;
    }
    pthread_mutex_lock(&list->lock);
    object->next = list->first;
    list->first = object;
    pthread_mutex_unlock(&list->lock);
}

void cbl_free_list_clear(cbl_free_list *list)
{
    for (cbl_reusable *object; (object = cbl_free_list_take(list));) object->free(object);
}
