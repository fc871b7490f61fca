#include "classify/features/reduction.h"

#include <stdlib.h>

const char *const cbl_reduce_names[] = {"none", "pca", "mnf", "ica", "lda", NULL};

enum { NOT_GIVEN = -1 };

static cbl_reduction *reduction_in(void *options, const cbl_option *reduce)
{
    return (cbl_reduction *)((char *)options + reduce->offset - offsetof(cbl_reduction, reduce));
}

cbl_status cbl_reduction_resolve(const cbl_option *table, const cbl_texts *settings, void *options,
                                 size_t size, cbl_error *err)
{
    const cbl_option *reduce = cbl_option_find(table, "reduce");
    if (!reduce) return CBL_OK;
    cbl_reduction *reduction = reduction_in(options, reduce);
    if (reduction->window && reduction->window % 2 == 0)
        return cbl_fail(err, CBL_ERR_USAGE, "window must be odd, so that it has a centre; try %d",
                        reduction->window + 1);

    /* Assigning the settings to blank options shows which values the user gave, as opposed to the
     * defaults. */
    void *blank = calloc(1, size);
    if (!blank) return cbl_out_of_memory(err);
    reduction_in(blank, reduce)->reduce = NOT_GIVEN;
    const cbl_status status = cbl_option_assign(table, settings, "", blank, err);
    const cbl_reduction given = *reduction_in(blank, reduce);
    free(blank);
    if (status || !given.pcs || reduction->reduce != CBL_REDUCE_NONE) return status;
    if (given.reduce != NOT_GIVEN)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "pcs counts components, but reduce=none keeps every band; drop one");
    reduction->reduce = CBL_REDUCE_PCA;
    return CBL_OK;
}
