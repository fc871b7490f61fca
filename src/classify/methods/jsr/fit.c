#include <math.h>

#include "base/numbers.h"
#include "classify/methods/jsr/jsr.h"
#include "classify/methods/jsr/pursuit.h"
#include "classify/methods/store_fit.h"
#include "classify/validate/grid_search.h"

enum { MAX_TUNED = 1500, USUAL_ROW = 2 };

/* Of a typical pixel's length. A greater one would make all atoms alike. */
static const float LIFT = 0.1f;
static const int sides[] = {1, 3, 5, 7, CBL_JSR_WIDEST_TUNED}, sparsities[] = {3, 5, 10, 20, 30};

/* The rows of the grid are the sides. Its columns are the sparsities of one norm, and then of the next. */
typedef struct {
    const cbl_job *job;
    cbl_jsr_setting given;
    float lift;
    const int *sparsities;
    int sparsity_count, norms;
} tuner;

static float typical_length(const cbl_patches *patches)
{
    double squares = 0;
    for (size_t i = 0; i < patches->count; i++)
        for (int c = 0; c < patches->channels; c++) squares += pow(cbl_patch_centre(patches, i)[c], 2);
    return (float)sqrt(squares / (double)patches->count);
}

static cbl_status make_dictionary(cbl_dictionary *dictionary, cbl_pool *pool, const cbl_samples *samples,
                                  float lift, cbl_error *err)
{
    const cbl_patches *patches = &samples->patches;
    const size_t length = patches->channels + 1;
    float *atoms = CBL_NEW(pool, float, patches->count, length);
    if (!atoms) return cbl_out_of_memory(err);
    for (size_t i = 0; i < patches->count; i++)
        cbl_unit_pixel(atoms + i * length, cbl_patch_centre(patches, i), patches->channels, lift);
    *dictionary = (cbl_dictionary){(int)patches->count, patches->channels, samples->class_count, lift, atoms,
                                   samples->classes};
    return CBL_OK;
}

static cbl_jsr_setting setting_at(const tuner *t, cbl_grid_point at)
{
    return (cbl_jsr_setting){t->given.side ? t->given.side : sides[at.row],
                             t->sparsities[at.col % t->sparsity_count],
                             t->given.norm ? t->given.norm : 1 + at.col / t->sparsity_count};
}

static cbl_status score_fold(const void *context, const cbl_search_fold *fold, cbl_error *err)
{
    const tuner *t = context;
    cbl_dictionary dictionary;
    CBL_TRY(make_dictionary(&dictionary, fold->scratch, &fold->train, t->lift, err));
    for (int col = 0; col < t->norms * t->sparsity_count; col += t->sparsity_count) {
        const cbl_jsr_setting at = setting_at(t, (cbl_grid_point){fold->row, col});
        const cbl_pursuit_setting setting = {at.side, at.norm - 1, t->sparsities, t->sparsity_count};
        cbl_pursuit *pursuit;
        CBL_TRY(cbl_pursuit_new(&pursuit, fold->scratch, t->job, &dictionary, setting, err));
        cbl_pursuit_score(pursuit, &fold->test.patches,
                          fold->scores + col * fold->test.patches.count * dictionary.classes);
    }
    return CBL_OK;
}

/* Atoms that nearly span all features would fit anything, so sparsities stop at half as many. */
static int count_sparsities(int channels)
{
    int count = 1;
    while (count < CBL_COUNT(sparsities) && 2 * sparsities[count] <= channels) count++;
    return count;
}

cbl_status cbl_jsr_fit(cbl_fit *fit, cbl_jsr_setting *setting, bool centred, double deadline, cbl_error *err)
{
    const cbl_patches *patches = &fit->samples.patches;
    const tuner t = {fit->job,
                     *setting,
                     centred ? LIFT * typical_length(patches) : 0,
                     setting->sparsity ? &t.given.sparsity : sparsities,
                     setting->sparsity ? 1 : count_sparsities(patches->channels),
                     setting->norm ? 1 : CBL_NORMS};
    const cbl_search search = {.job = fit->job,
                               .subject = "patch, norm and sparsity",
                               .rows = setting->side ? 1 : CBL_COUNT(sides),
                               .cols = t.norms * t.sparsity_count,
                               .max_samples = MAX_TUNED,
                               .deadline = deadline,
                               .score = score_fold,
                               .context = &t};
    cbl_grid_point best = {CBL_MIN(USUAL_ROW, search.rows - 1), 0};
    CBL_TRY(cbl_search_grid(&best, &search, &fit->samples, err));
    *setting = setting_at(&t, best);

    cbl_dictionary d;
    CBL_TRY(make_dictionary(&d, fit->scratch, &fit->samples, t.lift, err));
    const int32_t numbers[] = {setting->side, setting->sparsity, setting->norm - 1};
    CBL_TRY(cbl_fit_store(fit, "jsr.setting", CBL_I32, 1, (int[]){CBL_COUNT(numbers)}, numbers, err));
    CBL_TRY(cbl_fit_store(fit, "jsr.lift", CBL_F32, 1, (int[]){1}, &d.lift, err));
    CBL_TRY(cbl_fit_store(fit, "jsr.classes", CBL_I32, 1, &d.count, d.owners, err));
    return cbl_fit_store(fit, "jsr.atoms", CBL_F32, 2, (int[]){d.count, d.channels + 1}, d.atoms, err);
}
