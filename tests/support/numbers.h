/* Reproducible test values. They last until the test ends. */
#pragma once

#include "base/random.h"
#include "support/files.h"

/* Uniform in [-1, 1]. */
static inline void fill_random(cbl_random *random, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) values[i] = (float)(2 * cbl_random_uniform(random) - 1);
}

static inline float *random_values(cbl_random *random, size_t count)
{
    float *values = CBL_NEW(&scratch_pool, float, count);
    fill_random(random, values, count);
    return values;
}

static inline float *copy_values(const float *values, size_t count)
{
    return cbl_pool_copy(&scratch_pool, values, count, sizeof *values);
}

/* From `least` to `most`, both included. */
static inline int random_int(cbl_random *random, int least, int most)
{
    return least + (int)cbl_random_below(random, most - least + 1);
}
