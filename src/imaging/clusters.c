#include "imaging/clusters.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"

enum { FITTED_POINTS = 2000, ROUNDS = 10, BISECTIONS = 12 };

typedef struct {
    cbl_points points;
    size_t *order, fitted; /* the centres come from the first points of a random order */
    int max_count, count;
    float *centres;
    double *sums;
    size_t *sizes;
    cbl_random random;
    cbl_pool pool;
} clustering;

static const float *point(const clustering *c, size_t i)
{
    return c->points.values + c->order[i] * c->points.dims;
}

/* Returns the nearest centre, and sets *min_distance to the squared distance from it. */
static int nearest(const clustering *c, const float *x, float *min_distance)
{
    int best = 0;
    *min_distance = FLT_MAX;
    for (int k = 0; k < c->count; k++) {
        const float distance =
            cbl_squared_distance(x, c->centres + (size_t)k * c->points.dims, c->points.dims);
        if (distance >= *min_distance) continue;
        *min_distance = distance;
        best = k;
    }
    return best;
}

static int open_cluster(clustering *c, const float *x)
{
    memcpy(c->centres + (size_t)c->count * c->points.dims, x, c->points.dims * sizeof *x);
    return c->count++;
}

/* Assigns the points, and moves each centre to the mean of its points. Returns false if that needs too many
 * clusters. */
static bool run_round(clustering *c, double squared_radius)
{
    const size_t dims = c->points.dims;
    memset(c->sums, 0, c->max_count * dims * sizeof *c->sums);
    memset(c->sizes, 0, c->max_count * sizeof *c->sizes);
    for (size_t i = 0; i < c->fitted; i++) {
        float distance;
        int k = nearest(c, point(c, i), &distance);
        if (distance > squared_radius || !c->count) {
            if (c->count == c->max_count) return false;
            k = open_cluster(c, point(c, i));
        }
        c->sizes[k]++;
        for (size_t d = 0; d < dims; d++) c->sums[k * dims + d] += point(c, i)[d];
    }
    int kept = 0;
    for (int k = 0; k < c->count; k++) {
        if (!c->sizes[k]) continue;
        for (size_t d = 0; d < dims; d++)
            c->centres[kept * dims + d] = (float)(c->sums[k * dims + d] / (double)c->sizes[k]);
        kept++;
    }
    c->count = kept;
    return true;
}

static bool run_rounds(clustering *c, double squared_radius)
{
    for (int round = 0; round < ROUNDS; round++)
        if (!run_round(c, squared_radius)) return false;
    return true;
}

/* Each seed is a point drawn with a probability in proportion to its squared distance from the earlier
 * seeds. */
static void place_k_means(clustering *c)
{
    for (const float *seed = point(c, 0); seed && open_cluster(c, seed) + 1 < c->max_count;) {
        double total = 0;
        seed = NULL;
        for (size_t i = 0; i < c->fitted; i++) {
            float distance;
            nearest(c, point(c, i), &distance);
            total += distance;
            if (cbl_random_uniform(&c->random) * total < distance) seed = point(c, i);
        }
    }
    run_rounds(c, INFINITY);
}

static void place_dp_means(clustering *c)
{
    /* Bisect between two radii, of which `high` always gives few enough clusters. It starts just above twice
     * the farthest distance from one point, which bounds every distance. */
    double low = 0, high = 0;
    for (size_t i = 0; i < c->fitted; i++)
        high = fmax(high, 2.01 * sqrtf(cbl_squared_distance(point(c, i), point(c, 0), c->points.dims)));
    for (int step = 0; step <= BISECTIONS; step++) {
        const double radius = step < BISECTIONS ? (low + high) / 2 : high;
        c->count = 0;
        if (run_rounds(c, radius * radius))
            high = radius;
        else
            low = radius;
    }
}

/* Assigns all points, and numbers the clusters in the order of their first points. Returns their number. */
static int assign(int *clusters, const clustering *c)
{
    size_t *numbers = memset(c->sizes, 0, c->max_count * sizeof *c->sizes), found = 0;
    for (size_t i = 0; i < c->points.count; i++) {
        float distance;
        const int k = nearest(c, c->points.values + i * c->points.dims, &distance);
        if (!numbers[k]) numbers[k] = ++found;
        clusters[i] = (int)numbers[k] - 1;
    }
    return (int)found;
}

static cbl_status cluster(void (*place)(clustering *), int *clusters, int *count, cbl_points points, int seed,
                          cbl_error *err)
{
    clustering c = {.points = points,
                    .fitted = CBL_MIN(points.count, FITTED_POINTS),
                    .max_count = *count,
                    .random = cbl_random_stream(seed, 0)};
    c.order = CBL_NEW(&c.pool, size_t, points.count);
    c.centres = CBL_NEW(&c.pool, float, c.max_count, points.dims);
    c.sums = CBL_NEW(&c.pool, double, c.max_count, points.dims);
    c.sizes = CBL_NEW(&c.pool, size_t, c.max_count);
    const bool failed = c.pool.failed;
    if (!failed) {
        for (size_t i = 0; i < points.count; i++) c.order[i] = i;
        cbl_random_shuffle(&c.random, c.order, points.count);
        place(&c);
        *count = assign(clusters, &c);
    }
    cbl_pool_free(&c.pool);
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_k_means(int *clusters, int *count, cbl_points points, const cbl_job *job, cbl_error *err)
{
    return cluster(place_k_means, clusters, count, points, job->seed, err);
}

cbl_status cbl_dp_means(int *clusters, int *count, cbl_points points, const cbl_job *job, cbl_error *err)
{
    return cluster(place_dp_means, clusters, count, points, job->seed, err);
}
