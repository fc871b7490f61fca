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
        const int item = share->ranks->take(share->ranks);
        share->taken = item == INT_MAX ? INT_MAX : item + 1;
    }
    return share->taken == ++share->passed;
}
