/* The cells of nn/recurrent.h as ONNX's RNN, LSTM and GRU, whose gates come in the same order. */
#include "nn/recurrent.h"

#include "export/layers.h"

enum { WEIGHT, RECURRENT, BIAS, LSTM_FORGET = 2, GRU_UPDATE = 0 };

/* ONNX's update gate weighs the old state, and ours the new one. */
static float sign_of(int cell, size_t gate)
{
    return cell == CBL_CELL_GRU && gate == GRU_UPDATE ? -1 : 1;
}

/* From gates x inputs x units to (gates units) x inputs. */
static const char *matrices(cbl_onnx *onnx, const cbl_param *param, int cell)
{
    const size_t inputs = param->dims[1], units = param->dims[2];
    float *values = CBL_NEW(&onnx->pool, float, param->count);
    for (size_t i = 0; values && i < param->count; i++) {
        const size_t gate = i / units / inputs;
        values[(gate * units + i % units) * inputs + i / units % inputs] =
            sign_of(cell, gate) * param->value[i];
    }
    return cbl_onnx_reals(onnx, values, CBL_INTS(1, (int64_t)(param->count / inputs), (int64_t)inputs));
}

/* ONNX has a second set, for the state, which stays zero. */
static const char *biases(cbl_onnx *onnx, const cbl_param *param, int cell)
{
    float *values = CBL_NEW(&onnx->pool, float, 2, param->count);
    for (size_t i = 0; values && i < param->count; i++) {
        const size_t gate = i / param->dims[1];
        values[i] =
            sign_of(cell, gate) * param->value[i] + (float)(cell == CBL_CELL_LSTM && gate == LSTM_FORGET);
    }
    return cbl_onnx_reals(onnx, values, CBL_INTS(1, 2 * (int64_t)param->count));
}

const char *cbl_onnx_recurrent(const cbl_onnx_layer *layer)
{
    static const char *const types[] = {
        [CBL_CELL_PLAIN] = "RNN", [CBL_CELL_LSTM] = "LSTM", [CBL_CELL_GRU] = "GRU"};
    const cbl_recurrence *a = layer->node->attributes;
    if (a->cell == CBL_CELL_PRETANH) return NULL;
    cbl_onnx *onnx = layer->onnx;
    cbl_param *const *params = layer->node->params;
    const char *x =
        cbl_onnx_transpose(onnx, cbl_onnx_to_sequence(onnx, layer->inputs[0], layer->in), CBL_INTS(1, 0, 2));
    x = cbl_onnx_op(onnx, types[a->cell], x, matrices(onnx, params[WEIGHT], a->cell),
                    matrices(onnx, params[RECURRENT], a->cell), biases(onnx, params[BIAS], a->cell));
    cbl_onnx_set_integer(onnx, "hidden_size", a->units);
    x = cbl_onnx_transpose(onnx, cbl_onnx_reshape(onnx, x, CBL_INTS(0, -1, a->units)), CBL_INTS(1, 0, 2));
    return cbl_onnx_from_sequence(onnx, x, layer->node->shape);
}
