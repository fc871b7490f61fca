#include "export/heads.h"

#include <float.h>

#include "classify/methods/linear/affine.h"
#include "classify/methods/svm/svm.h"

/* x weights' + bias. */
static const char *affine(cbl_onnx *onnx, const char *x, const float *weights, const float *bias, int outputs,
                          int inputs)
{
    x = cbl_onnx_op(onnx, "Gemm", x, cbl_onnx_reals(onnx, weights, CBL_INTS(outputs, inputs)),
                    cbl_onnx_reals(onnx, bias, CBL_INTS(outputs)));
    cbl_onnx_set_integer(onnx, "transB", 1);
    return x;
}

cbl_status cbl_onnx_elm(cbl_onnx *onnx, const cbl_prediction *prediction, const char **x, cbl_error *err)
{
    cbl_affine hidden, output;
    CBL_TRY(cbl_affine_load(&hidden, prediction, "elm.hidden", prediction->channels, -1, err));
    CBL_TRY(cbl_affine_load(&output, prediction, "elm.output", hidden.outputs,
                            prediction->model->classes.count, err));
    *x = cbl_onnx_op(onnx, "Tanh",
                     affine(onnx, *x, hidden.weights, hidden.bias, hidden.outputs, hidden.inputs));
    *x = affine(onnx, *x, output.weights, output.bias, output.outputs, output.inputs);
    return CBL_OK;
}

/* 1 for the first of the highest values along the last axis, which has `count`, and otherwise 0. */
static const char *mark_best(cbl_onnx *onnx, const char *x, int count)
{
    int64_t *places = CBL_NEW(&onnx->pool, int64_t, count);
    if (!places) return "";
    for (int k = 0; k < count; k++) places[k] = k;
    x = cbl_onnx_op(onnx, "ArgMax", x);
    cbl_onnx_set_integer(onnx, "axis", -1);
    return cbl_onnx_indicator(onnx, cbl_onnx_op(onnx, "Equal", x, cbl_onnx_integers(onnx, places, count)));
}

/* The kernel between each pixel and each support vector: N x vectors. */
static const char *kernel_of(cbl_onnx *onnx, const cbl_svm_machine *m, const char *x)
{
    float *half_norms = CBL_NEW(&onnx->pool, float, m->count);
    if (!half_norms) return "";
    if (m->gamma > 0)
        for (size_t i = 0; i < (size_t)m->count * m->channels; i++)
            half_norms[i / m->channels] -= m->vectors[i] * m->vectors[i] / 2;
    const char *y = affine(onnx, x, m->vectors, half_norms, m->count, m->channels);
    if (m->gamma == 0) return y;
    const char *norm =
        cbl_onnx_op(onnx, "ReduceSum", cbl_onnx_op(onnx, "Mul", x, x), cbl_onnx_integers(onnx, CBL_INTS(1)));
    y = cbl_onnx_op(onnx, "Sub", cbl_onnx_op(onnx, "Add", y, y), norm);
    return cbl_onnx_op(onnx, "Exp", cbl_onnx_op(onnx, "Mul", y, cbl_onnx_scalar(onnx, m->gamma)));
}

/* N x classes x classes: the part of the decision between two classes that comes from the vectors of the
 * first. */
static const char *partial_decisions(cbl_onnx *onnx, const cbl_svm_machine *m, const char *kernel)
{
    const size_t classes = m->classes;
    const char **partials = CBL_NEW(&onnx->pool, const char *, classes + 1);
    float *weights = CBL_NEW(&onnx->pool, float, m->count, classes);
    if (onnx->pool.failed) return "";
    for (size_t k = 0, first = 0; k < classes; first += m->counts[k++]) {
        const size_t end = first + m->counts[k];
        for (size_t v = first; v < end; v++)
            for (size_t j = 0; j < classes - 1; j++)
                weights[v * classes + j + (j >= k)] = m->weights[v * (classes - 1) + j];
        partials[k] =
            cbl_onnx_op(onnx, "MatMul", cbl_onnx_slice(onnx, kernel, 1, (int64_t)first, (int64_t)end),
                        cbl_onnx_reals(onnx, weights + first * classes, CBL_INTS(m->counts[k], m->classes)));
    }
    return cbl_onnx_reshape(onnx, cbl_onnx_concat(onnx, 1, partials), CBL_INTS(-1, m->classes, m->classes));
}

/* The scores of classify/methods/svm/predict.c. */
cbl_status cbl_onnx_svm(cbl_onnx *onnx, const cbl_prediction *prediction, const char **x, cbl_error *err)
{
    cbl_svm_machine m;
    CBL_TRY(cbl_svm_load(&m, &prediction->model->state, prediction->channels,
                         prediction->model->classes.count, err));
    const size_t n = m.classes;
    float *signs = CBL_NEW(&onnx->pool, float, n, n), *offsets = CBL_NEW(&onnx->pool, float, n, n);
    if (onnx->pool.failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < n; i++) {
        offsets[i * n + i] = FLT_MAX; /* no class loses to itself */
        for (size_t j = i + 1; j < n; j++) {
            signs[j * n + i] = -(signs[i * n + j] = 1);
            offsets[i * n + j] = -(offsets[j * n + i] = *m.thresholds++);
        }
    }
    const char *partials = partial_decisions(onnx, &m, kernel_of(onnx, &m, *x));
    const char *margins =
        cbl_onnx_op(onnx, "Add", partials, cbl_onnx_transpose(onnx, partials, CBL_INTS(0, 2, 1)));
    margins = cbl_onnx_op(onnx, "Mul", margins, cbl_onnx_reals(onnx, signs, CBL_INTS(m.classes, m.classes)));
    margins =
        cbl_onnx_op(onnx, "Add", margins, cbl_onnx_reals(onnx, offsets, CBL_INTS(m.classes, m.classes)));
    const char *wins =
        cbl_onnx_indicator(onnx, cbl_onnx_op(onnx, "Greater", margins, cbl_onnx_scalar(onnx, 0)));
    const char *votes = cbl_onnx_op(onnx, "ReduceSum", wins, cbl_onnx_integers(onnx, CBL_INTS(2)));
    const char *scores = cbl_onnx_reshape(onnx, cbl_onnx_reduce(onnx, "ReduceMin", margins, CBL_INTS(2)),
                                          CBL_INTS(-1, m.classes));

    /* The class with the most votes goes just past the highest score. */
    const char *lift =
        cbl_onnx_op(onnx, "Sub", cbl_onnx_reduce(onnx, "ReduceMax", scores, CBL_INTS(1)), scores);
    lift = cbl_onnx_op(onnx, "Add", cbl_onnx_op(onnx, "Mul", lift, cbl_onnx_scalar(onnx, 1.0001F)),
                       cbl_onnx_scalar(onnx, 1e-5F));
    const char *winner = mark_best(onnx, cbl_onnx_reshape(onnx, votes, CBL_INTS(-1, m.classes)), m.classes);
    *x = cbl_onnx_op(onnx, "Add", scores, cbl_onnx_op(onnx, "Mul", lift, winner));
    return CBL_OK;
}

cbl_status cbl_onnx_pairs(cbl_onnx_network *network, const cbl_prediction *prediction, bool by_majority,
                          const char **x, cbl_error *err)
{
    cbl_onnx *onnx = network->onnx;
    const int pairs = prediction->side * prediction->side, channels = prediction->channels,
              classes = prediction->model->classes.count;
    int64_t *members = CBL_NEW(&onnx->pool, int64_t, 2, pairs);
    if (!members) return cbl_out_of_memory(err);
    for (int i = 0; i < 2 * pairs; i++) members[i] = i % 2 ? i / 2 : pairs / 2;
    const char *y =
        cbl_onnx_to_sequence(onnx, *x, (cbl_shape){1, 1, prediction->side, prediction->side, channels});
    y = cbl_onnx_op(onnx, "Gather", y, cbl_onnx_integers(onnx, members, 2 * pairs));
    cbl_onnx_set_integer(onnx, "axis", 1);
    y = cbl_onnx_reshape(onnx, y, CBL_INTS(-1, 1, 2, channels));
    CBL_TRY(cbl_onnx_run(network, &y, err));
    y = cbl_onnx_reshape(onnx, y, CBL_INTS(-1, classes + 1));
    const char *votes = cbl_onnx_slice(onnx, cbl_onnx_op(onnx, "Softmax", y), 1, 0, classes);
    if (by_majority) {
        votes = cbl_onnx_op(onnx, "Mul", votes, cbl_onnx_scalar(onnx, 1 / (float)(pairs + 1)));
        votes =
            cbl_onnx_op(onnx, "Add", votes, mark_best(onnx, cbl_onnx_slice(onnx, y, 1, 0, classes), classes));
    }
    votes = cbl_onnx_op(onnx, "ReduceSum", cbl_onnx_reshape(onnx, votes, CBL_INTS(-1, pairs, classes)),
                        cbl_onnx_integers(onnx, CBL_INTS(1)));
    *x = cbl_onnx_reshape(onnx, votes, CBL_INTS(-1, classes));
    return CBL_OK;
}
