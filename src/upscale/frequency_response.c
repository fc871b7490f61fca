#include "upscale/frequency_response.h"

#include <math.h>

#include "base/numbers.h"

enum { MAX_RADIUS = 16, FREQUENCIES = 256 };
static const double smallest_tap = 1e-4;
static const double max_conversion_gain = 3; /* what a wide blur has removed stays lost */

/* The weight of input j in fine pixel i, for a filter that enlarges. */
static double weight_of(const cbl_filter *up, int i, int j)
{
    int block = (int)floor((double)i / up->up), tap = j - block - up->first;
    return tap >= 0 && tap < up->taps ? up->weights[(i - block * up->up) * up->taps + tap] : 0;
}

static double frequency(int k)
{
    return M_PI * (k + 0.5) / FREQUENCIES;
}

cbl_filter cbl_round_trip(const cbl_filter *down, const cbl_filter *up)
{
    int reach = cbl_filter_margin(up) + (int)cbl_divide_up(cbl_filter_margin(down), down->down);
    cbl_filter trip = {.up = 1, .down = 1, .first = -reach, .taps = 2 * reach + 1};
    for (int j = -reach; j <= reach; j++)
        for (int t = 0; t < down->taps; t++)
            trip.weights[reach + j] += (float)(down->weights[t] * weight_of(up, down->first + t, j));
    return trip;
}

static void find_response(const cbl_filter *down, const cbl_filter *up, double *response)
{
    cbl_filter trip = cbl_round_trip(down, up);
    for (int k = 0; k < FREQUENCIES; k++) {
        response[k] = 0;
        for (int t = 0; t < trip.taps; t++)
            response[k] += trip.weights[t] * cos(frequency(k) * (trip.first + t));
    }
}

static cbl_filter filter_with(const double *response)
{
    double taps[MAX_RADIUS + 1] = {0};
    for (int k = 0; k < FREQUENCIES; k++)
        for (int j = 0; j <= MAX_RADIUS; j++) taps[j] += response[k] * cos(frequency(k) * j) / FREQUENCIES;
    int radius = MAX_RADIUS;
    while (radius > 0 && fabs(taps[radius]) < smallest_tap) radius--;
    cbl_filter filter = {.up = 1, .down = 1, .first = -radius, .taps = 2 * radius + 1};
    for (int j = 0; j <= radius; j++)
        filter.weights[radius - j] = filter.weights[radius + j] = (float)taps[j];
    return filter;
}

cbl_filter cbl_round_trip_inverse(const cbl_filter *down, const cbl_filter *up, int rounds)
{
    double response[FREQUENCIES], gains[FREQUENCIES] = {0}, largest = 0;
    find_response(down, up, response);
    for (int k = 0; k < FREQUENCIES; k++) largest = fmax(largest, response[k]);
    for (int k = 0; k < FREQUENCIES; k++)
        for (int i = 0; i < rounds; i++) gains[k] += (1 - gains[k] * fmax(0, response[k])) / largest;
    return filter_with(gains);
}

cbl_filter cbl_blur_conversion(const cbl_filter *from, const cbl_filter *to)
{
    cbl_filter from_up = cbl_bicubic_enlarge(from->down), to_up = cbl_bicubic_enlarge(to->down);
    double before[FREQUENCIES], gains[FREQUENCIES], sum = 0;
    find_response(from, &from_up, before);
    find_response(to, &to_up, gains);
    /* A smooth bound keeps the filter short. */
    for (int k = 0; k < FREQUENCIES; k++)
        gains[k] /= pow(pow(before[k], 8) + pow(gains[k] / max_conversion_gain, 8), 1.0 / 8);
    cbl_filter filter = filter_with(gains);
    for (int t = 0; t < filter.taps; t++) sum += filter.weights[t];
    for (int t = 0; t < filter.taps; t++) filter.weights[t] /= (float)sum; /* so that flat stays flat */
    return filter;
}
