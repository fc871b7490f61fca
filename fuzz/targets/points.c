/* Labelled points, or spectra, in a CSV table. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_labels(fuzz_file("input.csv", data, size));
    fuzz_read_library("input.csv");
    return 0;
}
