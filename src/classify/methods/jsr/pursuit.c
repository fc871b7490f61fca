/* The chosen atoms are Q R, with orthonormal Q, and Y = Q'X. A new column q of Q takes (X'q)(D'q)' from the
 * correlations X'D, so E itself is never needed. The fit's weights are S = R^-1 Y, and with R_k and S_k those
 * of a class, |X - F_k|^2 = |X|^2 - |Y|^2 + |Y - R_k S_k|^2. Atoms are nearly parallel, so these are in
 * double.
 *
 * A window shares all but one column with its neighbour on the left. So the columns' pixels and their first
 * correlations stay in a ring buffer. */
#include "classify/methods/jsr/pursuit.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/matrix.h"
#include "linalg/vectors.h"

enum { CHUNK = 64 };
/* An atom whose squared distance from those chosen is less than this ends the pursuit. */
static const double MIN_PIVOT = 1e-10;

/* One thread's arrays. Pixels go column by column. */
typedef struct {
    float *pixels, *first;                         /* the ring: X', and X'D */
    int oldest;                                    /* its column that is the window's first */
    float *correlations, *norms, *axis, *overlaps; /* the last two are q and D'q */
    int *chosen, count;
    double *q, *r, *y, *s; /* rows of Q', of R', of Y and of S */
    double *rest;          /* a row of Y - R_k S_k */
} workspace;

struct cbl_pursuit {
    cbl_dictionary dictionary;
    cbl_pursuit_setting setting;
    size_t atoms, length, pixels,
        max_steps; /* `length` of an atom, `pixels` of a window, and the limit on steps */
    const float *packed;
    int threads;
    workspace *workspaces;
};

void cbl_unit_pixel(float *unit, const float *features, int channels, float lift)
{
    double squares = 0;
    for (int c = 0; c < channels; c++) squares += (double)features[c] * features[c];
    const bool has_data = squares > 0 && isfinite(squares);
    const double scale = has_data ? 1 / sqrt(squares + (double)lift * lift) : 0;
    for (int c = 0; c < channels; c++) unit[c] = has_data ? (float)(scale * features[c]) : 0;
    unit[channels] = (float)(scale * lift);
}

cbl_status cbl_pursuit_new(cbl_pursuit **pursuit, cbl_pool *pool, const cbl_job *job,
                           const cbl_dictionary *dictionary, cbl_pursuit_setting setting, cbl_error *err)
{
    const size_t atoms = dictionary->count, length = dictionary->channels + 1,
                 pixels = (size_t)setting.side * setting.side,
                 max_steps = CBL_MIN(length, (size_t)setting.sparsities[setting.sparsity_count - 1]);
    const double thread_bytes = (double)(sizeof(float) * ((2 * pixels + 2) * atoms + pixels * length) +
                                         sizeof(double) * max_steps * (length + max_steps + 2 * pixels));
    const int threads = (int)fmax(1, fmin(job->threads, (double)job->ram / 4 / thread_bytes));
    CBL_TRY(cbl_require_memory(job, thread_bytes + (double)(atoms * length * sizeof(float)), "sparse coding",
                               err));
    cbl_pursuit *p = *pursuit = CBL_NEW(pool, cbl_pursuit, 1);
    workspace *workspaces = CBL_NEW(pool, workspace, threads);
    const float *packed = cbl_pack_matrix(pool, dictionary->atoms, (int)length, dictionary->count, true);
    if (pool->failed) return cbl_out_of_memory(err);
    *p = (cbl_pursuit){.dictionary = *dictionary,
                       .setting = setting,
                       .atoms = atoms,
                       .length = length,
                       .pixels = pixels,
                       .max_steps = max_steps,
                       .packed = packed,
                       .threads = threads,
                       .workspaces = workspaces};
    for (int t = 0; t < threads; t++)
        workspaces[t] = (workspace){.pixels = CBL_NEW(pool, float, pixels, length),
                                    .first = CBL_NEW(pool, float, pixels, atoms),
                                    .correlations = CBL_NEW(pool, float, pixels, atoms),
                                    .norms = CBL_NEW(pool, float, atoms),
                                    .axis = CBL_NEW(pool, float, length),
                                    .overlaps = CBL_NEW(pool, float, atoms),
                                    .chosen = CBL_NEW(pool, int, max_steps),
                                    .q = CBL_NEW(pool, double, max_steps, length),
                                    .r = CBL_NEW(pool, double, max_steps, max_steps),
                                    .y = CBL_NEW(pool, double, max_steps, pixels),
                                    .s = CBL_NEW(pool, double, max_steps, pixels),
                                    .rest = CBL_NEW(pool, double, pixels)};
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

static void load_window(const cbl_pursuit *p, workspace *w, cbl_patch window, bool follows)
{
    const size_t side = p->setting.side, channels = p->length - 1;
    w->oldest = follows ? (w->oldest + 1) % (int)side : 0;
    for (size_t col = follows ? side - 1 : 0; col < side; col++) {
        const size_t slot = (w->oldest + col) % side * side;
        float *column = w->pixels + slot * p->length;
        for (size_t row = 0; row < side; row++)
            cbl_unit_pixel(column + row * p->length, window.corner + row * window.stride + col * channels,
                           (int)channels, p->dictionary.lift);
        cbl_multiply(w->first + slot * p->atoms, p->atoms, column, p->length, (int)side, (int)p->length,
                     p->packed, (int)p->atoms, NULL);
    }
}

/* Where a pixel of the window is in the ring. */
static size_t slot_of(const cbl_pursuit *p, const workspace *w, size_t pixel)
{
    return (pixel + (size_t)w->oldest * p->setting.side) % p->pixels;
}

/* Takes the last step out of the correlations, and returns the atom with the largest. */
static int next_atom(const cbl_pursuit *p, const workspace *w)
{
    const size_t atoms = p->atoms;
    float *restrict norms = memset(w->norms, 0, atoms * sizeof *norms);
    const float *restrict overlaps = w->overlaps, lower_bound = p->dictionary.lift > 0 ? 0 : -INFINITY;
    const float kept = p->setting.norm == CBL_NORM_L2 ? 1 : 0; /* so one loop gives the sum or the maximum */
    for (size_t i = 0; i < p->pixels; i++) {
        const float share = w->count ? (float)w->y[(w->count - 1) * p->pixels + i] : 0;
        float *to = w->correlations + i * atoms;
        const float *from = w->count > 1 ? to : w->first + slot_of(p, w, i) * atoms;
#pragma omp simd
        for (size_t a = 0; a < atoms; a++) {
            const float left = to[a] = from[a] - share * overlaps[a], counted = CBL_MAX(left, lower_bound),
                        norm = kept * norms[a] + counted * counted;
            norms[a] = CBL_MAX(norms[a], norm);
        }
    }
    return cbl_best_class(norms, (int)atoms);
}

/* By modified Gram-Schmidt. False where the atom adds nothing. */
static bool add_atom(const cbl_pursuit *p, workspace *w, int atom)
{
    const size_t length = p->length, step = w->count;
    double *q = w->q + step * length, *r = w->r + step * p->max_steps;
    for (size_t c = 0; c < length; c++) q[c] = p->dictionary.atoms[atom * length + c];
    for (size_t j = 0; j < step; j++) {
        r[j] = cbl_dot(q, w->q + j * length, length);
        cbl_add_multiple(q, w->q + j * length, -r[j], length);
    }
    const double pivot = cbl_dot(q, q, length);
    if (!(pivot >= MIN_PIVOT)) return false;
    r[step] = sqrt(pivot);
    for (size_t c = 0; c < length; c++) w->axis[c] = (float)(q[c] /= r[step]);
    for (size_t i = 0; i < p->pixels; i++) {
        const float *x = w->pixels + slot_of(p, w, i) * length;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t c = 0; c < length; c++) sum += q[c] * x[c];
        w->y[step * p->pixels + i] = sum;
    }
    cbl_multiply(w->overlaps, p->atoms, w->axis, length, 1, (int)length, p->packed, (int)p->atoms, NULL);
    w->chosen[w->count++] = atom;
    return true;
}

/* Row `row` of Y - R S, over the chosen atoms from `first` on: those of one class, or with -1, all. */
static void subtract_fit(double *rest, const cbl_pursuit *p, const workspace *w, int row, int first,
                         int class)
{
    memcpy(rest, w->y + row * p->pixels, p->pixels * sizeof *rest);
    for (int j = first; j < w->count; j++) {
        if (class >= 0 && p->dictionary.atom_classes[w->chosen[j]] != class) continue;
        cbl_add_multiple(rest, w->s + j * p->pixels, -w->r[j * p->max_steps + row], p->pixels);
    }
}

static void score_classes(const cbl_pursuit *p, const workspace *w, double energy, float *scores)
{
    for (int row = w->count - 1; row >= 0; row--) {
        double *s = w->s + row * p->pixels;
        subtract_fit(s, p, w, row, row + 1, -1);
        for (size_t i = 0; i < p->pixels; i++) s[i] /= w->r[row * p->max_steps + row];
    }
    const double explained = cbl_dot(w->y, w->y, w->count * p->pixels);
    for (int k = 0; k < p->dictionary.classes; k++) scores[k] = NAN;
    float highest = -INFINITY;
    for (int j = 0; j < w->count; j++) {
        const int class = p->dictionary.atom_classes[w->chosen[j]];
        if (!isnan(scores[class])) continue;
        double own = explained;
        for (int row = 0; row < w->count; row++) {
            subtract_fit(w->rest, p, w, row, row, class);
            own -= cbl_dot(w->rest, w->rest, p->pixels);
        }
        scores[class] = (float)(own / energy);
        highest = CBL_MAX(highest, scores[class]);
    }
    const float absent = w->count ? fminf(0, nextafterf(highest, -INFINITY)) : 0;
    for (int k = 0; k < p->dictionary.classes; k++)
        if (isnan(scores[k])) scores[k] = absent;
}

/* The scores of one sparsity lie `stride` from those of the next. */
static void score_window(const cbl_pursuit *p, workspace *w, float *scores, size_t stride)
{
    const double energy =
        fmax(1, roundf(cbl_kernels_select()->sum_of_squares(w->pixels, p->pixels * p->length)));
    bool can_grow = true;
    w->count = 0;
    for (int i = 0; i < p->setting.sparsity_count; i++) {
        while (can_grow && w->count < CBL_MIN(p->setting.sparsities[i], (int)p->max_steps))
            can_grow = add_atom(p, w, next_atom(p, w));
        score_classes(p, w, energy, scores + i * stride);
    }
}

void cbl_pursuit_score(const cbl_pursuit *p, const cbl_patches *patches, float *scores)
{
    const size_t classes = p->dictionary.classes, channels = patches->channels,
                 border = (patches->side - p->setting.side) / 2;
#pragma omp parallel for num_threads(p->threads) schedule(dynamic)
    for (size_t first = 0; first < patches->count; first += CHUNK) {
        workspace *w = &p->workspaces[omp_get_thread_num()];
        for (size_t i = first; i < CBL_MIN(first + CHUNK, patches->count); i++) {
            const cbl_patch *patch = &patches->items[i];
            const bool follows = i > first && patch->corner == patch[-1].corner + channels &&
                                 patch->stride == patch[-1].stride;
            load_window(p, w, (cbl_patch){patch->corner + border * (patch->stride + channels), patch->stride},
                        follows);
            score_window(p, w, scores + i * classes, patches->count * classes);
        }
    }
}
