/* Finds the factor that brings a table to the units of a cube. */
#include <math.h>

#include "classify/table/table.h"
#include "cube/statistics.h"

/* The level of the brightest spectra, and the value that they take for a reflectance of 1. */
typedef struct {
    double level, unit;
} brightness;

static cbl_status measure(brightness *b, cbl_source *cube, const int *bands, int count, cbl_error *err)
{
    cbl_source *view;
    CBL_TRY(cbl_view_bands(&view, cube, bands, count, err));
    cbl_cube_sample sample = {0};
    const cbl_status status = cbl_sample_cube(&sample, view, err);
    *b = (brightness){0};
    if (!status && sample.count) {
        double peak = 0;
        for (int i = 0; i < count; i++) peak = fmax(peak, sample.means[i]);
        b->level = sample.levels[sample.count - 1 - sample.count / 100];
        b->unit = peak <= 1.2 ? 1 : peak <= 120 ? 100 : 10000;
    }
    cbl_pool_free(&sample.pool);
    cbl_source_free(view);
    return status;
}

/* Reflectance comes in 0..1, in percent or times 10,000. Other values, such as counts, may lie on both sides
 * of a limit between those, so a factor counts only if it brings the two levels closer. */
cbl_status cbl_table_units_factor(double *factor, const cbl_table *table, cbl_source *cube, const int *bands,
                                  int count, cbl_error *err)
{
    cbl_source *source;
    brightness from, to;
    CBL_TRY(measure(&to, cube, bands, count, err));
    CBL_TRY(cbl_source_of_array(&source, &table->info, table->values, table->name, err));
    const cbl_status status = measure(&from, source, bands, count, err);
    cbl_source_free(source);
    CBL_TRY(status);
    *factor = 1;
    if (from.level == 0 || to.level == 0) return CBL_OK;
    const double apart = log(to.level / from.level), by_units = to.unit / from.unit;
    if (fabs(apart - log(by_units)) < fabs(apart)) *factor = by_units;
    return CBL_OK;
}
