/* The processor's peak: multiply-adds in registers, in enough independent chains to hide their latency. */
#pragma once

#include "kernels/kernels.h"

/* Float32 operations a second over all threads, with the vectors of `isa`; the best of several tries. */
double bench_fma_rate(cbl_isa isa, int threads);
