/* The pursuit of jsr, against a literal version of the article's steps. */
#include <math.h>
#include <string.h>

#include "classify/methods/jsr/pursuit.h"
#include "linalg/cholesky.h"
#include "support/numbers.h"

enum {
    CHANNELS = 12,
    LENGTH = CHANNELS + 1,
    ATOMS = 37,
    CLASSES = 4,
    SIDE = 3,
    PIXELS = SIDE * SIDE,
    MAX_ATOMS = 5
};
enum { WINDOWS = 70, COLS = WINDOWS + 4 };

typedef struct {
    const cbl_dictionary *dictionary;
    float x[PIXELS][LENGTH];
    int chosen[MAX_ATOMS], count;
    double weights[MAX_ATOMS][PIXELS];
} problem;

static double dot(const float *a, const float *b)
{
    double sum = 0;
    for (int c = 0; c < LENGTH; c++) sum += (double)a[c] * b[c];
    return sum;
}

static const float *atom(const problem *p, int index)
{
    return p->dictionary->atoms + index * LENGTH;
}

/* By the chosen atoms of a class, or with -1, by all. */
static void residual(float *e, const problem *p, int pixel, int class)
{
    memcpy(e, p->x[pixel], sizeof p->x[pixel]);
    for (int j = 0; j < p->count; j++) {
        if (class >= 0 && p->dictionary->atom_classes[p->chosen[j]] != class) continue;
        for (int c = 0; c < LENGTH; c++) e[c] -= (float)(p->weights[j][pixel] * atom(p, p->chosen[j])[c]);
    }
}

static void step(problem *p, int norm)
{
    float norms[ATOMS] = {0}, e[LENGTH];
    for (int i = 0; i < PIXELS; i++) {
        residual(e, p, i, -1);
        for (int a = 0; a < ATOMS; a++) {
            const float d = (float)dot(atom(p, a), e), square = d < 0 && p->dictionary->lift > 0 ? 0 : d * d;
            norms[a] = norm == CBL_NORM_MAX ? fmaxf(norms[a], square) : norms[a] + square;
        }
    }
    p->chosen[p->count++] = cbl_best_class(norms, ATOMS);
    double gram[MAX_ATOMS * MAX_ATOMS];
    for (int j = 0; j < p->count; j++) {
        for (int k = 0; k < p->count; k++)
            gram[j * p->count + k] = dot(atom(p, p->chosen[j]), atom(p, p->chosen[k]));
        for (int i = 0; i < PIXELS; i++) p->weights[j][i] = dot(atom(p, p->chosen[j]), p->x[i]);
    }
    assert_true(cbl_cholesky(gram, p->count));
    cbl_cholesky_solve(gram, p->count, p->weights[0], PIXELS);
}

static void check_scores(const float *scores, const problem *p)
{
    for (int k = 0; k < CLASSES; k++) {
        double left = 0, whole = 0;
        for (int i = 0; i < PIXELS; i++) {
            float e[LENGTH];
            residual(e, p, i, k);
            left += dot(e, e);
            whole += dot(p->x[i], p->x[i]);
        }
        assert_near(scores[k], 1 - left / whole, 1e-4);
    }
}

/* The windows lie in a row, in the middle of wider patches, and one pixel has no data. */
TEST(scores_follow_from_least_squares_on_the_chosen_atoms)
{
    static const int sparsities[] = {2, MAX_ATOMS};
    static float atoms[ATOMS][LENGTH], scores[2][WINDOWS][CLASSES];
    cbl_random random = cbl_random_stream(1, 0);
    float *image = random_values(&random, (size_t)5 * COLS * CHANNELS);
    memset(image + (2 * COLS + 9) * CHANNELS, 0, CHANNELS * sizeof *image);
    cbl_patch patches[WINDOWS];
    for (int i = 0; i < WINDOWS; i++) patches[i] = (cbl_patch){image + i * CHANNELS, COLS * CHANNELS};
    for (int run = 0; run < 4; run++) {
        int32_t atom_classes[ATOMS];
        const cbl_dictionary d = {.count = ATOMS,
                                  .channels = CHANNELS,
                                  .classes = CLASSES,
                                  .lift = run < 2 ? 0 : 0.3f,
                                  .atoms = atoms[0],
                                  .atom_classes = atom_classes};
        for (int a = 0; a < ATOMS; a++) {
            cbl_unit_pixel(atoms[a], random_values(&random, CHANNELS), CHANNELS, d.lift);
            assert_near(dot(atoms[a], atoms[a]), 1, 1e-6);
            atom_classes[a] = a % CLASSES;
        }
        cbl_pursuit *pursuit;
        assert_ok(cbl_pursuit_new(&pursuit, &scratch_pool, &(cbl_job){.threads = 2, .ram = 1 << 26}, &d,
                                  (cbl_pursuit_setting){SIDE, run % 2, sparsities, 2}, &err));
        cbl_pursuit_score(pursuit, &(cbl_patches){WINDOWS, 5, CHANNELS, patches}, scores[0][0]);
        for (int w = 0; w < WINDOWS; w++) {
            problem p = {.dictionary = &d};
            for (int i = 0; i < PIXELS; i++)
                cbl_unit_pixel(p.x[i], image + ((1 + i / SIDE) * COLS + w + 1 + i % SIDE) * CHANNELS,
                               CHANNELS, d.lift);
            for (int s = 0; s < 2; s++) {
                while (p.count < sparsities[s]) step(&p, run % 2);
                check_scores(scores[s][w], &p);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(scores_follow_from_least_squares_on_the_chosen_atoms)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
