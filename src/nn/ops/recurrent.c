/* The rules of the recurrent layer. nn/recurrent.h has its formulas. */
#include "nn/recurrent.h"

#include <math.h>

const char *const cbl_cell_names[] = {"plain", "lstm", "gru", "pretanh", NULL};
static const int gate_counts[] = {
    [CBL_CELL_PLAIN] = 1, [CBL_CELL_LSTM] = 4, [CBL_CELL_GRU] = 3, [CBL_CELL_PRETANH] = 3};

static const cbl_option attribute_table[] = {
    {CBL_FIELD(cbl_recurrence, cell, CHOICE), .initial = "gru", .choices = cbl_cell_names},
    CBL_SIZE_ATTRIBUTE("units", offsetof(cbl_recurrence, units), 1),
    {0},
};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    *y = *x;
    y->c = ((const cbl_recurrence *)attributes)->units;
    return y->c < 1 ? "it has no units" : NULL;
}

static int describe_params(const void *attributes, cbl_shape x, cbl_param *params)
{
    const cbl_recurrence *a = attributes;
    int gates = gate_counts[a->cell], units = a->units;
    params[CBL_CELL_WEIGHT] = (cbl_param){.name = "weight",
                                          .kind = CBL_PARAM_WEIGHT,
                                          .rank = 3,
                                          .dims = {gates, x.c, units},
                                          .deviation = 1 / sqrt(x.c)};
    /* The recurrent matrix starts with a spectral radius of about 0.6, so that the state fades and does not
     * diverge. */
    params[CBL_CELL_RECURRENT] = (cbl_param){.name = "recurrent",
                                             .kind = CBL_PARAM_WEIGHT,
                                             .rank = 3,
                                             .dims = {gates, units, units},
                                             .deviation = 0.6 / sqrt(units)};
    params[CBL_CELL_BIAS] =
        (cbl_param){.name = "bias", .kind = CBL_PARAM_OFFSET, .rank = 2, .dims = {gates, units}};
    params[CBL_CELL_LEAK] = (cbl_param){.name = "leak",
                                        .kind = CBL_PARAM_OFFSET,
                                        .rank = 1,
                                        .dims = {units},
                                        .mean = -log(3)}; /* whose sigmoid is 1/4 */
    return a->cell == CBL_CELL_PRETANH ? CBL_CELL_PARAMS : CBL_CELL_LEAK;
}

const cbl_op cbl_op_recurrent = {
    .name = "recurrent",
    .attributes = attribute_table,
    .attributes_size = sizeof(cbl_recurrence),
    .inputs = 1,
    .shape = shape,
    .params = describe_params,
};

int cbl_recurrent(cbl_graph *graph, const char *name, int x, cbl_cell_kind cell, int units)
{
    return cbl_graph_add(graph, &cbl_op_recurrent, name, &(cbl_recurrence){cell, units}, &x, 1);
}
