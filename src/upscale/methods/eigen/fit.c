#include "imaging/blur.h"
#include "upscale/methods/eigen/eigen.h"
#include "upscale/methods/eigen/examples.h"
#include "upscale/train/trainer.h"

static cbl_status draw(void *context, cbl_random *random, bool scoring, int count, float *inputs,
                       float *outputs, cbl_error *err)
{
    cbl_eigen_examples examples = *(const cbl_eigen_examples *)context;
    examples.plain |= scoring;
    return cbl_eigen_examples_draw(&examples, random, count, inputs, outputs, err);
}

static cbl_status train(cbl_regression *r, const cbl_eigen_training *o, cbl_error *err)
{
    const cbl_upscaler_fit *fit = r->fit;
    cbl_filter blur;
    cbl_eigen_examples examples;
    CBL_TRY(cbl_blur_filter(&blur, fit->model->blur, fit->model->scale, err));
    CBL_TRY(cbl_regression_compile(r, o->patch, err));
    CBL_TRY(cbl_eigen_examples_load(&examples, &r->pool, fit->job, fit->cubes, fit->cube_count, &blur,
                                    cbl_net_value(r->net, 0).shape.w, err));
    examples.plain = !o->augment;
    r->context = &examples;
    return cbl_regression_train(r, examples.scenes.checksum, err);
}

cbl_status cbl_eigen_fit(cbl_upscaler_fit *fit, const cbl_eigen_training *o, cbl_error *err)
{
    cbl_regression r = {fit, o->batch, .draw = draw, .predicts_residual = true,
                        .optimiser = {CBL_ADAM, o->rate, .decay = o->decay}};
    cbl_status status = train(&r, o, err);
    cbl_regression_free(&r);
    return status;
}
