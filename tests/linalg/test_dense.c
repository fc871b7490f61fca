/* Each result is held against its definition, so this serves builds with and without OpenBLAS. */
#include <math.h>

#include "linalg/linalg.h"
#include "support/numbers.h"

static const cbl_job job = {.threads = 2};

static double *random_matrix(int rows, int cols, double size)
{
    cbl_random random = cbl_random_stream(rows, cols);
    double *matrix = CBL_NEW(&scratch_pool, double, rows, cols);
    for (int i = 0; i < rows * cols; i++) matrix[i] = size * (2 * cbl_random_uniform(&random) - 1);
    return matrix;
}

/* X'X, whose rank is at most `count`. Below the diagonal is NaN, which nothing may read. */
static double *gram(const double *x, int count, int n)
{
    double *sum = CBL_NEW(&scratch_pool, double, n, n);
    cbl_add_gram(&job, sum, x, count, n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) sum[i * n + j] = NAN;
    return sum;
}

static double row_times(const double *upper, int n, int row, const double *vector)
{
    double sum = 0;
    for (int j = 0; j < n; j++) sum += upper[j < row ? j * n + row : row * n + j] * vector[j];
    return sum;
}

TEST(products_match_plain_sums)
{
    enum { ROWS = 70, DEPTH = 9, COLS = 5 };
    const double *a = random_matrix(ROWS, DEPTH, 1), *b = random_matrix(DEPTH, COLS, 1),
                 *sum = gram(a, ROWS, DEPTH);
    double c[ROWS * COLS];
    for (int transposed = 0; transposed < 2; transposed++) {
        cbl_matrix_product(&job, c, a, b, ROWS, DEPTH, COLS, transposed);
        for (int i = 0; i < ROWS * COLS; i++) {
            double want = 0;
            for (int k = 0; k < DEPTH; k++)
                want += a[i / COLS * DEPTH + k] * b[transposed ? i % COLS * DEPTH + k : k * COLS + i % COLS];
            assert_near(c[i], want, 1e-12);
        }
    }
    for (int i = 0; i < DEPTH; i++)
        for (int j = i; j < DEPTH; j++) {
            double want = 0;
            for (int r = 0; r < ROWS; r++) want += a[r * DEPTH + i] * a[r * DEPTH + j];
            assert_near(sum[i * DEPTH + j], want, 1e-12);
        }
}

static void check_eigen(const double *matrix, int n)
{
    double *vectors = cbl_pool_copy(&scratch_pool, matrix, (size_t)n * n, sizeof *matrix);
    double *values = CBL_NEW(&scratch_pool, double, n);
    assert_ok(cbl_symmetric_eigen(&job, vectors, n, values, &err));
    const double tolerance = 1e-13 * fmax(fabs(values[0]), fabs(values[n - 1]));
    for (int k = 0; k < n; k++) {
        assert_true(k == 0 || values[k] <= values[k - 1]);
        for (int i = 0; i < n; i++) {
            assert_near(row_times(matrix, n, i, vectors + k * n), values[k] * vectors[k * n + i], tolerance);
            double overlap = 0;
            for (int j = 0; j < n; j++) overlap += vectors[k * n + j] * vectors[i * n + j];
            assert_near(overlap, i == k, 1e-13);
        }
    }
}

TEST(eigenvectors_are_orthonormal_and_solve_their_equation)
{
    const int sizes[] = {1, 2, 3, 17, 60};
    for (int i = 0; i < 5; i++) {
        const int n = sizes[i];
        check_eigen(random_matrix(n, n, 1), n);
        check_eigen(random_matrix(n, n, 0), n);
        check_eigen(gram(random_matrix(2, n, 1e100), 2, n), n);
        check_eigen(gram(random_matrix(2 * n, n, 1e-100), 2 * n, n), n);
        double *graded = random_matrix(n, n, 1); /* with empty bands, and others that fade away */
        for (int j = 0; j < n * n; j++) graded[j] *= j % n % 5 == 1 ? 0 : pow(0.3, j % n);
        check_eigen(gram(graded, n, n), n);
    }
    check_eigen((double[]){0, 1, 0, NAN, 0, 1, NAN, NAN, 0}, 3);
    check_eigen((double[]){2, 0, 0, NAN, 2, 0, NAN, NAN, 2}, 3);
    assert_fails(cbl_symmetric_eigen(&job, (double[]){1, INFINITY, 0, 1}, 2, (double[2]){0}, &err),
                 CBL_ERR_INPUT, "check the data");
}

TEST(positive_systems_are_solved_and_others_refused)
{
    enum { N = 12, SIDES = 3 };
    const double *matrix = gram(random_matrix(3 * N, N, 1), 3 * N, N), *sides = random_matrix(SIDES, N, 1);
    double factor[N * N], x[SIDES * N];
    float small_factor[N * N], small_x[SIDES * N];
    for (int i = 0; i < N * N; i++) small_factor[i] = (float)(factor[i] = matrix[i]);
    for (int i = 0; i < SIDES * N; i++) small_x[i] = (float)(x[i] = sides[i]);
    assert_true(cbl_solve_positive(&job, factor, N, x, SIDES));
    assert_true(cbl_solve_positive_floats(&job, small_factor, N, small_x, SIDES));
    for (int i = 0; i < SIDES * N; i++) {
        assert_near(row_times(matrix, N, i % N, x + i / N * N), sides[i], 1e-12);
        assert_near(small_x[i], x[i], 1e-5);
    }
    assert_false(cbl_solve_positive(&job, (double[]){1, 2, 2, 1}, 2, x, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(products_match_plain_sums),
        SCRATCH_TEST(eigenvectors_are_orthonormal_and_solve_their_equation),
        SCRATCH_TEST(positive_systems_are_solved_and_others_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
