/* Both clusterings, on blobs that lie far apart. */
#include "base/random.h"
#include "imaging/clusters.h"
#include "support/check.h"

enum { BLOBS = 5, COUNT = 2500, DIMS = 3 };

typedef cbl_status (*clusterer)(int *, int *, cbl_points, const cbl_job *, cbl_error *);
static const clusterer ways[] = {cbl_k_means, cbl_dp_means};
static const cbl_job job = {.threads = 1};
static float values[COUNT][DIMS];
static int clusters[COUNT];

TEST(each_blob_becomes_a_cluster)
{
    cbl_random random = cbl_random_stream(1, 0);
    for (int i = 0; i < COUNT; i++)
        for (int d = 0; d < DIMS; d++)
            values[i][d] = (float)(100 * (i % BLOBS >> d & 1) + cbl_random_uniform(&random));
    for (int way = 0; way < 2; way++) {
        int count = BLOBS;
        assert_ok(ways[way](clusters, &count, (cbl_points){values[0], COUNT, DIMS}, &job, &err));
        assert_int_equal(count, BLOBS);
        for (int i = 0; i < COUNT; i++) assert_int_equal(clusters[i], i % BLOBS);
    }
}

TEST(equal_points_stay_in_one)
{
    for (int way = 0; way < 2; way++) {
        int count = 4;
        assert_ok(ways[way](clusters, &count, (cbl_points){(float[]){7, 7, 7}, 3, 1}, &job, &err));
        assert_int_equal(count, 1);
        assert_int_equal(clusters[0] | clusters[1] | clusters[2], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_blob_becomes_a_cluster),
                                       cmocka_unit_test(equal_points_stay_in_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
