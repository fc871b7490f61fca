/* Processes that make the same call at once, such as the ranks of an MPI job, and share out its items of
 * work. Rank 0 collects the results of the others, and alone gives the call's result. */
#pragma once

#include "api/call.h"

typedef struct cbl_ranks cbl_ranks;
struct cbl_ranks {
    int member; /* the rank of this process */
    /* Returns the index of the next item that no rank has taken, or INT_MAX once the work is cancelled. The
     * other ranks get none before rank 0 has asked, so it can first prepare what they need. */
    int (*take)(cbl_ranks *ranks);
    /* For rank 0: waits until the calls of the others have ended, and fails if one of them failed. *results
     * lists their results, and belongs to `ranks`. */
    cbl_status (*gather)(cbl_ranks *ranks, const json_t **results, cbl_error *err);
};

/* NULL for a call that one process makes alone. */
cbl_ranks *cbl_call_ranks(const cbl_call *call);

/* Tracks which items are this rank's share. It starts zeroed but for `ranks`, which may be NULL. */
typedef struct {
    cbl_ranks *ranks;
    int passed, taken; /* the items so far, and the number of the last one taken, counting from 1 */
} cbl_share;

/* Call it for every item, in order. It returns whether this rank should do that item. */
bool cbl_share_next(cbl_share *share);
