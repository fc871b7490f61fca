/* Processes that make the same call at once, such as the ranks of an MPI job, and share out its pieces of
 * work. Member 0 leads: it alone gives the result, and the others' results go to it. */
#pragma once

#include "api/call.h"

typedef struct cbl_ranks cbl_ranks;
struct cbl_ranks {
    int member;
    /* The number of the next piece that nobody has taken, from 0; INT_MAX once the work is called off. The
     * others get none before the leader has asked, so it can first prepare what they need. */
    int (*take)(cbl_ranks *ranks);
    /* For the leader: waits until the others' calls have ended, and fails if one did. *results, which the
     * ranks owns, lists what they gave. */
    cbl_status (*gather)(cbl_ranks *ranks, const json_t **results, cbl_error *err);
};

/* NULL for a call that is made alone. */
cbl_ranks *cbl_call_ranks(const cbl_call *call);

/* A member's way through the pieces. It starts zeroed but for the ranks, which may be NULL. */
typedef struct {
    cbl_ranks *ranks;
    int passed, taken; /* `taken` counts from 1 */
} cbl_share;

/* Call it for every piece, in order: whether that one falls to this member. */
bool cbl_share_next(cbl_share *share);
