#include "io/calibration/frames.h"

#include <math.h>

#include "base/numbers.h"
#include "io/visit.h"

static const double most_clipped = 0.1; /* of the rows that make up a mean */
static const double most_drift = 1;     /* nm */

cbl_status cbl_check_frame(const cbl_reader *frame, const cbl_reader *cube, const cbl_job *job,
                           cbl_error *err)
{
    const cbl_cube_info *own = &frame->source.info, *info = &cube->source.info;
    const char *name = frame->source.name, *cube_name = cube->source.name;
    if (own->bands != info->bands || (own->cols != info->cols && own->cols != 1))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has %d columns and %d bands, but %s has %d and %d; a reference frame needs the "
                        "cube's bands, and its columns or just one",
                        name, own->cols, own->bands, cube_name, info->cols, info->bands);
    for (int b = 0; own->wavelengths && info->wavelengths && b < info->bands; b++)
        if (fabs(own->wavelengths[b] - info->wavelengths[b]) > most_drift)
            return cbl_fail(
                err, CBL_ERR_INPUT,
                "band %d is at %g nm in %s, but at %g nm in %s; give a frame from the same camera", b + 1,
                own->wavelengths[b], name, info->wavelengths[b], cube_name);
    if (frame->exposure && cube->exposure && fabs(frame->exposure / cube->exposure - 1) > 0.01)
        cbl_notice(job, "%s has an exposure of %g, and %s of %g; calibration does not make up for that", name,
                   frame->exposure, cube_name, cube->exposure);
    return CBL_OK;
}

/* ---- Saturation ---- */

bool cbl_add_peaks(void *context, const cbl_tile *tile)
{
    cbl_band_maximum *peaks = context;
    const float *value = tile->values;
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++)
        for (int b = 0; b < tile->bands; b++, value++)
            if (*value >= peaks[b].value)
                peaks[b] = (cbl_band_maximum){*value, *value == peaks[b].value ? peaks[b].count + 1 : 1};
    return true;
}

/* The top of 8 to 16 bits, or of 10, 12 or 14 that are shifted to fill 16. */
static bool is_full_scale(double stored)
{
    static const double levels[] = {255, 1023, 4095, 16383, 32767, 65535, 65472, 65520, 65532};
    for (int i = 0; i < CBL_COUNT(levels); i++)
        if (stored == levels[i]) return true;
    return false;
}

static double stored_number(const cbl_reader *reader, int band, float value)
{
    return reader->gains ? round((value - reader->offsets[band]) / reader->gains[band]) : value;
}

/* Few headers state the bit depth, so the values must: a full scale that none exceeds. A camera with two
 * detectors has two, so a band may have its own, if it has more evidence than chance would give. */
void cbl_set_ceilings(float *ceilings, const cbl_band_maximum *peaks, const cbl_reader *cube)
{
    enum { MIN_OWN_LEVEL = 4095, MIN_OWN_COUNT = 3 };
    const int bands = cube->source.info.bands;
    double highest = 0;
    for (int b = 0; b < bands; b++) highest = fmax(highest, stored_number(cube, b, peaks[b].value));
    for (int b = 0; b < bands; b++) {
        double stored = stored_number(cube, b, peaks[b].value);
        bool is_own = stored >= MIN_OWN_LEVEL && peaks[b].count >= MIN_OWN_COUNT;
        ceilings[b] = is_full_scale(stored) && (stored == highest || is_own) ? peaks[b].value : INFINITY;
    }
}

/* ---- Averaging ---- */

typedef struct {
    double sum, squares;
    int count, clipped;
} element;

typedef struct {
    element *elements;
    const float *ceilings;
} totals;

static bool add_rows(void *context, const cbl_tile *tile)
{
    const totals *t = context;
    const float *value = tile->values;
    for (int row = 0; row < tile->window.rows; row++) {
        element *e = t->elements + (size_t)tile->window.col * tile->bands;
        for (int col = 0; col < tile->window.cols; col++)
            for (int b = 0; b < tile->bands; b++, e++, value++) {
                if (isnan(*value)) continue;
                e->sum += *value;
                e->squares += (double)*value * *value;
                e->count++;
                e->clipped += *value >= t->ceilings[b];
            }
    }
    return true;
}

cbl_status cbl_average_frame(cbl_frame *frame, cbl_source *file, const float *ceilings, const cbl_job *job,
                             cbl_pool *pool, cbl_error *err)
{
    const int cols = file->info.cols, bands = file->info.bands;
    const size_t count = (size_t)cols * bands;
    CBL_TRY(cbl_require_memory(job, (double)pool->bytes + (double)count * (sizeof(element) + sizeof(double)),
                               "averaging the reference frames", err));
    totals t = {CBL_NEW(pool, element, count), ceilings};
    *frame = (cbl_frame){cols, bands, CBL_NEW(pool, double, count), CBL_NEW(pool, double, bands)};
    if (pool->failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_survey_values(file, job, add_rows, &t, err));
    for (size_t i = 0; i < count; i++) {
        const element *e = &t.elements[i];
        frame->means[i] = e->count && e->clipped <= most_clipped * e->count ? e->sum / e->count : NAN;
        if (e->count < 2) continue;
        double variance = (e->squares - e->sum * e->sum / e->count) / (e->count - 1);
        frame->noise[i % bands] += sqrt(fmax(variance, 0)) / cols;
    }
    return CBL_OK;
}
