#include "nn/cpu/update.h"

#include <math.h>

#include "kernels/denormals.h"
#include "nn/cpu/muon.h"
#include "nn/cpu/team.h"

static double gradient_norm(const cbl_kernels *kernels, const cbl_optimiser_state *group, int count)
{
    double total = 0;
    cbl_float_mode mode = cbl_flush_denormals();
    for (int i = 0; i < count; i++)
        total += kernels->sum_of_squares(group[i].param->gradient, group[i].param->count);
    cbl_restore_float_mode(mode);
    return sqrt(total);
}

bool cbl_cpu_update(const cbl_optimiser *optimiser, const cbl_optimiser_state *group, int count, int step,
                    double fraction, int threads)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    double norm = gradient_norm(kernels, group, count);
    if (!isfinite(norm)) return false;
    const cbl_descent shared = {
        .rate = (float)cbl_optimiser_rate(optimiser, fraction),
        .gradient_scale = optimiser->clip > 0 && norm > optimiser->clip ? (float)(optimiser->clip / norm) : 1,
        .momentum = (float)optimiser->momentum,
        .square_momentum = CBL_ADAM_BETA2,
        /* These undo the bias of Adam's means towards their start at zero. */
        .mean_scale = (float)(1 / (1 - pow(optimiser->momentum, step))),
        .square_scale = (float)(1 / (1 - pow(CBL_ADAM_BETA2, step))),
        .epsilon = CBL_ADAM_EPSILON,
    };
#pragma omp parallel num_threads(threads)
    {
        cbl_float_mode mode = cbl_flush_denormals();
        /* Muon's threads take whole parameters, and the others' take a part of each. */
        const bool is_muon = optimiser->rule == CBL_MUON;
        const cbl_range members = is_muon ? cbl_my_share(count, 1) : (cbl_range){0, count};
        for (const cbl_optimiser_state *member = group + members.first; member < group + members.end;
             member++) {
            const size_t size = member->param->count;
            const cbl_range mine = is_muon ? (cbl_range){0, size} : cbl_my_share(size, CBL_CACHE_LINE);
            cbl_descent own = shared;
            own.count = mine.end - mine.first;
            own.gradient = member->param->gradient + mine.first;
            own.value = member->param->value + mine.first;
            own.mean = member->mean + mine.first;
            own.square = optimiser->rule == CBL_ADAM ? member->square + mine.first : NULL;
            own.decay = member->param->kind == CBL_PARAM_WEIGHT ? (float)optimiser->decay : 0;
            if (is_muon)
                cbl_muon_update(&own, cbl_param_maps(member->param), member->scratch);
            else
                kernels->descend(&own);
        }
        cbl_restore_float_mode(mode);
    }
    return true;
}
