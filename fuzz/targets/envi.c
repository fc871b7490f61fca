/* The ENVI header of a cube or a library, beside data of the size that the seeds describe. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t values[2 * FUZZ_VALUES] = {1, 2, 3, 1};
    fuzz_file("input.img", values, sizeof values);
    fuzz_read_cube(fuzz_file("input.hdr", data, size), NULL);
    fuzz_read_library("input.hdr");
    return 0;
}
