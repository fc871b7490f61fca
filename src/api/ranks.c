#include "api/ranks.h"

#include <limits.h>

#include "api/options.h"

cbl_ranks *cbl_call_ranks(const cbl_call *call)
{
    return call->options ? call->options->ranks : NULL;
}

bool cbl_share_next(cbl_share *share)
{
    if (!share->ranks) return true;
    if (share->taken <= share->passed) {
        const int piece = share->ranks->take(share->ranks);
        share->taken = piece == INT_MAX ? INT_MAX : piece + 1;
    }
    return share->taken == ++share->passed;
}
