/* Some processors take a hundred times longer over denormal numbers, which fading gradients produce.
 * A thread flushes them to zero while it computes, and then puts back its host's mode. */
#pragma once

typedef unsigned cbl_float_mode;

#if defined(__x86_64__)
#include <xmmintrin.h>

static inline cbl_float_mode cbl_flush_denormals(void)
{
    enum { FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40 };
    cbl_float_mode mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_OPERANDS);
    return mode;
}

static inline void cbl_restore_float_mode(cbl_float_mode mode)
{
    _mm_setcsr(mode);
}
#else
static inline cbl_float_mode cbl_flush_denormals(void)
{
    return 0;
}

static inline void cbl_restore_float_mode(cbl_float_mode mode)
{
    (void)mode;
}
#endif
