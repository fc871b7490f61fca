/* Seeded random numbers: SplitMix64 (Steele, Lea and Flood, OOPSLA 2014). The state is one word, so a
 * generator is cheap to make for each step, row or sample, whatever the tiling or the thread count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} cbl_random;

/* Streams of one seed are independent of each other. */
cbl_random cbl_random_stream(uint64_t seed, uint64_t stream);
uint64_t cbl_random_bits(cbl_random *random);
size_t cbl_random_below(cbl_random *random, size_t n);      /* 0..n-1 */
double cbl_random_uniform(cbl_random *random);              /* [0, 1) */
double cbl_random_within(cbl_random *random, double range); /* uniform in -range..range */
/* From `low` to `high`, which are positive, with a uniform logarithm. */
double cbl_random_log_uniform(cbl_random *random, double low, double high);
bool cbl_random_chance(cbl_random *random, double probability);
double cbl_random_normal(cbl_random *random);
void cbl_random_shuffle(cbl_random *random, size_t *items, size_t count);
