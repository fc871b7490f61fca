#include "api/ranks.h"

#include <limits.h>

#include "api/options.h"

cbl_crew *cbl_call_crew(const cbl_call *call)
{
    return call->options ? call->options->crew : NULL;
}

bool cbl_share_next(cbl_share *share)
{
    if (!share->crew) return true;
    if (share->taken <= share->passed) {
        const int piece = share->crew->take(share->crew);
        share->taken = piece == INT_MAX ? INT_MAX : piece + 1;
    }
    return share->taken == ++share->passed;
}
