/* The table of each instruction set. Only dispatch.c may hand them out. */
#pragma once

#include "kernels/kernels.h"

extern const cbl_kernels cbl_kernels_reference, cbl_kernels_portable, cbl_kernels_avx2, cbl_kernels_avx512,
    cbl_kernels_avx512_bf16;
