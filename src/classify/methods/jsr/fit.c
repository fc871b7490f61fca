/* Training jsr: tuning its settings, and storing the training pixels as its dictionary. */
#include <math.h>

#include "base/numbers.h"
#include "classify/methods/jsr/jsr.h"
#include "classify/methods/jsr/pursuit.h"
#include "classify/methods/store_fit.h"
#include "classify/validate/grid_search.h"

enum { MAX_TUNING_SAMPLES = 1500, DEFAULT_ROW = 2 };

/* The lift (see pursuit.h), as a share of a typical pixel's length. A greater one would make all atoms
 * alike. */
static const float LIFT = 0.1f;
static const int sides[] = {1, 3, 5, 7, CBL_JSR_MAX_TUNED_SIDE}, sparsities[] = {3, 5, 10, 20, 30};

/* The rows of the grid are the sides. Its columns are the sparsities of one norm, and then of the next. */
typedef struct {
    const cbl_job *job;
    cbl_jsr_setting fixed;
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
    *dictionary = (cbl_dictionary){.count = (int)patches->count,
                                   .channels = patches->channels,
                                   .classes = samples->class_count,
                                   .lift = lift,
                                   .atoms = atoms,
                                   .atom_classes = samples->classes};
    return CBL_OK;
}

static cbl_jsr_setting setting_at(const tuner *t, cbl_grid_point at)
{
    return (cbl_jsr_setting){t->fixed.side ? t->fixed.side : sides[at.row],
                             t->sparsities[at.col % t->sparsity_count],
                             t->fixed.norm ? t->fixed.norm : 1 + at.col / t->sparsity_count};
}

static cbl_status score_fold(const void *context, const cbl_search_fold *fold, cbl_error *err)
{
    const tuner *t = context;
    cbl_dictionary dictionary;
    CBL_TRY(make_dictionary(&dictionary, fold->scratch, &fold->train, t->lift, err));
    for (int col = 0; col < t->norms * t->sparsity_count; col += t->sparsity_count) {
        const cbl_jsr_setting at = setting_at(t, (cbl_grid_point){fold->row, col});
        const cbl_pursuit_setting setting = {.side = at.side,
                                             .norm = at.norm - 1,
                                             .sparsities = t->sparsities,
                                             .sparsity_count = t->sparsity_count};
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
    const tuner t = {.job = fit->job,
                     .fixed = *setting,
                     .lift = centred ? LIFT * typical_length(patches) : 0,
                     .sparsities = setting->sparsity ? &t.fixed.sparsity : sparsities,
                     .sparsity_count = setting->sparsity ? 1 : count_sparsities(patches->channels),
                     .norms = setting->norm ? 1 : CBL_NORMS};
    const cbl_search search = {.job = fit->job,
                               .subject = "patch, norm and sparsity",
                               .rows = setting->side ? 1 : CBL_COUNT(sides),
                               .cols = t.norms * t.sparsity_count,
                               .max_samples = MAX_TUNING_SAMPLES,
                               .deadline = deadline,
                               .score = score_fold,
                               .context = &t};
    cbl_grid_point best = {CBL_MIN(DEFAULT_ROW, search.rows - 1), 0};
    CBL_TRY(cbl_search_grid(&best, &search, &fit->samples, err));
    *setting = setting_at(&t, best);

    cbl_dictionary d;
    CBL_TRY(make_dictionary(&d, fit->scratch, &fit->samples, t.lift, err));
    const int32_t numbers[] = {setting->side, setting->sparsity, setting->norm - 1};
    CBL_TRY(cbl_fit_store(fit, "jsr.setting", CBL_I32, 1, (int[]){CBL_COUNT(numbers)}, numbers, err));
    CBL_TRY(cbl_fit_store(fit, "jsr.lift", CBL_F32, 1, (int[]){1}, &d.lift, err));
    CBL_TRY(cbl_fit_store(fit, "jsr.classes", CBL_I32, 1, &d.count, d.atom_classes, err));
    return cbl_fit_store(fit, "jsr.atoms", CBL_F32, 2, (int[]){d.count, d.channels + 1}, d.atoms, err);
}
