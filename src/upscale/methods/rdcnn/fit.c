/* Trains a network on pairs of a bicubic enlargement and a sharp patch. */
#include "imaging/blur.h"
#include "upscale/methods/rdcnn/rdcnn.h"
#include "upscale/train/pairs.h"
#include "upscale/train/trainer.h"

enum { LOSS_L1, LOSS_L2 };

static cbl_status draw(void *context, cbl_random *random, bool scoring, int count, float *bicubic,
                       float *sharp, cbl_error *err)
{
    cbl_pair_source pairs = *(const cbl_pair_source *)context;
    if (scoring) pairs.augment = CBL_PAIRS_PLAIN;
    return cbl_draw_pairs(&pairs, random, count, bicubic, sharp, err);
}

static cbl_status train(cbl_regression *r, const cbl_fit_options *o, cbl_error *err)
{
    const cbl_upscaler_fit *fit = r->fit;
    cbl_sharp_scenes scenes;
    cbl_pair_source pairs = {fit->job, &scenes, .side = o->patch, .snr = fit->snr, .augment = o->augment};
    CBL_TRY(cbl_blur_filter(&pairs.blur, fit->model->blur, fit->model->scale, err));
    CBL_TRY(cbl_regression_compile(r, o->patch, err));
    CBL_TRY(cbl_scenes_load(&scenes, &r->pool, fit->job, fit->cubes, fit->cube_count, o->patch, err));
    r->context = &pairs;
    return cbl_regression_train(r, scenes.checksum, err);
}

cbl_status cbl_network_fit(cbl_upscaler_fit *fit, const cbl_fit_options *o, cbl_error *err)
{
    cbl_regression r = {
        fit,
        o->batch,
        .draw = draw,
        .optimiser = {o->optimiser, o->rate, .decay = o->optimiser == CBL_ADAM ? o->decay : 0},
        .squared_error = o->loss == LOSS_L2,
        .learns_biases = o->biases,
        .whitens = o->whiten};
    cbl_status status = train(&r, o, err);
    cbl_regression_free(&r);
    return status;
}
