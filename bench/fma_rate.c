#include "fma_rate.h"

#include <math.h>

#include "base/progress.h"

#if defined(__aarch64__)
enum { CHAINS = 24 };
#else
enum { CHAINS = 14 }; /* with the two constants, 16 registers */
#endif
enum { ROUNDS = 1 << 24, TRIES = 8 };

/* Defines a function that runs x = a x + b on every chain, and returns the number of operations. The
 * volatiles keep the compiler from working out or dropping the result, which tends to 2. */
#define DEFINE_CHAINS(name, lanes, ...)                                                                      \
    __attribute__((__VA_ARGS__)) static double name(void)                                                    \
    {                                                                                                        \
        typedef float vec __attribute__((vector_size((lanes) * sizeof(float))));                             \
        volatile vec unknown = (vec){0} + 0.5F;                                                              \
        vec a = unknown, b = a + a, x[CHAINS];                                                               \
        _Pragma("GCC unroll 32") for (int i = 0; i < CHAINS; i++) x[i] = unknown;                            \
        for (int round = 0; round < ROUNDS; round++)                                                         \
            _Pragma("GCC unroll 32") for (int i = 0; i < CHAINS; i++) x[i] = a * x[i] + b;                   \
        _Pragma("GCC unroll 32") for (int i = 0; i < CHAINS; i++) unknown = x[i];                            \
        return 2.0 * ROUNDS * CHAINS * (lanes);                                                              \
    }

DEFINE_CHAINS(chains_128, 4, noinline)
#if defined(__x86_64__)
DEFINE_CHAINS(chains_256, 8, target("avx2,fma"))
DEFINE_CHAINS(chains_512, 16, target("avx512f"))
#endif

static double run_chains(cbl_isa isa)
{
#if defined(__x86_64__)
    if (isa >= CBL_ISA_AVX512) return chains_512();
    if (isa == CBL_ISA_AVX2) return chains_256();
#endif
    (void)isa;
    return chains_128();
}

double bench_fma_rate(cbl_isa isa, int threads)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = cbl_now(), operations = 0;
#pragma omp parallel num_threads(threads) reduction(+ : operations)
        operations += run_chains(isa);
        best = fmax(best, operations / (cbl_now() - start));
    }
    return best;
}
