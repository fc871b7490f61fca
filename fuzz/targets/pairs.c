/* The list that --list names. */
#include "io/text/pair_list.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cbl_job job = fuzz_job();
    cbl_pair_list pairs;
    cbl_error err;
    fuzz_cube(); /* which the seeds name */
    cbl_read_pairs(&pairs, &job, fuzz_file("input.csv", data, size), &err);
    cbl_job_free(&job);
    return 0;
}
