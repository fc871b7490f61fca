#include "base/random.h"

#include <math.h>

uint64_t cbl_random_bits(cbl_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

cbl_random cbl_random_stream(uint64_t seed, uint64_t stream)
{
    cbl_random mixer = {seed};
    mixer.state = cbl_random_bits(&mixer) ^ stream;
    return (cbl_random){cbl_random_bits(&mixer)};
}

size_t cbl_random_below(cbl_random *random, size_t n)
{
    return cbl_random_bits(random) % n;
}

double cbl_random_uniform(cbl_random *random)
{
    return (double)(cbl_random_bits(random) >> 11) * 0x1p-53;
}

double cbl_random_within(cbl_random *random, double range)
{
    return range * (2 * cbl_random_uniform(random) - 1);
}

double cbl_random_log_uniform(cbl_random *random, double low, double high)
{
    return low * pow(high / low, cbl_random_uniform(random));
}

bool cbl_random_chance(cbl_random *random, double probability)
{
    return cbl_random_uniform(random) < probability;
}

double cbl_random_normal(cbl_random *random)
{
    /* Box and Muller, 1958. */
    double radius = sqrt(-2 * log(1 - cbl_random_uniform(random)));
    return radius * cos(2 * M_PI * cbl_random_uniform(random));
}

void cbl_random_shuffle(cbl_random *random, size_t *items, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        size_t j = cbl_random_below(random, i), item = items[j];
        items[j] = items[i - 1];
        items[i - 1] = item;
    }
}
