/* Processes that make the same call at once, such as the ranks of an MPI job, and share out its pieces of
 * work. Member 0 leads: it alone gives the result, and the others' results go to it. */
#pragma once

#include "api/call.h"

typedef struct cbl_crew cbl_crew;
struct cbl_crew {
    int member;
    /* The number of the next piece that nobody has taken, from 0; INT_MAX once the work is called off. The
     * others get none before the leader has asked, so it can first prepare what they need. */
    int (*take)(cbl_crew *crew);
    /* For the leader: waits until the others' calls have ended, and fails if one did. *results, which the
     * crew owns, lists what they gave. */
    cbl_status (*gather)(cbl_crew *crew, const json_t **results, cbl_error *err);
};

/* NULL for a call that is made alone. */
cbl_crew *cbl_call_crew(const cbl_call *call);

/* A member's way through the pieces. It starts zeroed but for the crew, which may be NULL. */
typedef struct {
    cbl_crew *crew;
    int passed, taken; /* `taken` counts from 1 */
} cbl_share;

/* Call it for every piece, in order: whether that one falls to this member. */
bool cbl_share_next(cbl_share *share);
