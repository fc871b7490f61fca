/* Clusters points by Euclidean distance, with k-means or DP-means. */
#pragma once

#include "base/job.h"

typedef struct {
    const float *values; /* count x dims */
    size_t count;        /* at least 1 */
    int dims;
} cbl_points;

static inline float cbl_squared_distance(const float *x, const float *y, size_t dims)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < dims; i++) sum += (x[i] - y[i]) * (x[i] - y[i]);
    return sum;
}

/* Both give each point a cluster, counting from 0, and leave no cluster empty. *count is the number of
 * clusters wanted on entry, and the number found on return. */

/* Lloyd's algorithm, from the seeds of k-means++ (Arthur and Vassilvitskii, SODA 2007). */
cbl_status cbl_k_means(int *clusters, int *count, cbl_points points, const cbl_job *job, cbl_error *err);
/* DP-means (Kulis and Jordan, ICML 2012): a point farther than d from every centre opens a cluster. Bisection
 * finds the least d that gives no more than `count`. */
cbl_status cbl_dp_means(int *clusters, int *count, cbl_points points, const cbl_job *job, cbl_error *err);
