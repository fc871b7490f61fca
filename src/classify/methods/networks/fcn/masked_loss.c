/* Training a fully convolutional network, with a loss that is masked to the fit's own samples. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/networks/fcn/fcn.h"
#include "classify/methods/networks/training/supervised.h"

enum { ORIENTATIONS = 8 };

typedef struct {
    int cube, row, col, class;
} label;

typedef struct {
    const cbl_network *network;
    const cbl_samples *samples;
    int area, side;          /* of the scores, and of the input */
    label *labels;           /* sorted by place */
    float *ground, *numbers; /* an area's features, and its targets, before they are turned */
    int *targets;
    cbl_net *net;
} trainer;

static int by_place(const void *left, const void *right)
{
    const label *a = left, *b = right;
    return a->cube != b->cube ? a->cube - b->cube : a->row != b->row ? a->row - b->row : a->col - b->col;
}

/* A sample's block may end inside the area. The rest is then mirrored, and has no targets. */
static void cut_area(const trainer *t, const cbl_place *place)
{
    const cbl_feature_block *block = place->block;
    const cbl_window core = block->core;
    const cbl_patch all = cbl_block_patch(block, core.row, core.col);
    const int top = place->row - t->area / 2 - core.row, left = place->col - t->area / 2 - core.col;
    float *to = t->ground, *number = t->numbers;
    for (int i = top; i < top + t->side; i++) {
        const float *row = all.corner + cbl_mirror(i, core.rows + 2 * block->margin) * all.stride;
        for (int j = left; j < left + t->side; j++, to += block->channels)
            memcpy(to, row + (size_t)cbl_mirror(j, core.cols + 2 * block->margin) * block->channels,
                   block->channels * sizeof *to);
    }
    for (int i = top; i < top + t->area; i++)
        for (int j = left; j < left + t->area; j++) {
            const label wanted = {place->cube, core.row + i, core.col + j, 0}, *found = NULL;
            if (i >= 0 && i < core.rows && j >= 0 && j < core.cols)
                found = bsearch(&wanted, t->labels, t->samples->patches.count, sizeof wanted, by_place);
            *number++ = found ? (float)found->class : -1;
        }
}

static void turn(float *to, const float *square, int side, int channels, unsigned orientation)
{
    const cbl_patches one = {1, side, channels, &(cbl_patch){square, (size_t)side * channels}};
    cbl_copy_patch(to, &one, 0, orientation);
}

static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step, (void)err;
    const trainer *t = context;
    const cbl_network *network = t->network;
    const cbl_tensor input = cbl_net_value(t->net, CBL_PATCH_NODE);
    const size_t positions = (size_t)t->area * t->area;
    for (size_t slot = 0; slot < (size_t)input.shape.n; slot++) {
        cut_area(t, &t->samples->places[cbl_random_below(random, t->samples->patches.count)]);
        const unsigned orientation = network->options->augment ? cbl_random_below(random, ORIENTATIONS) : 0;
        turn(cbl_tensor_at(input, slot * t->side * t->side), t->ground, t->side, input.shape.c, orientation);
        turn(t->numbers + positions, t->numbers, t->area, 1, orientation);
        for (size_t i = 0; i < positions; i++)
            t->targets[slot * positions + i] = (int)t->numbers[positions + i];
    }
    cbl_net_seed(t->net, cbl_random_bits(random));
    cbl_net_forward(t->net);
    *loss = cbl_smoothed_loss(t->net, network->scores, t->targets, network->recipe->smoothing);
    cbl_net_backward(t->net);
    return CBL_OK;
}

cbl_status cbl_train_on_areas(cbl_network *network, int area, cbl_error *err)
{
    const cbl_samples *samples = &network->fit->samples;
    if (area == 1) return cbl_train_on_classes(network, &network->layers, &network->batches, true, err);
    cbl_pool *pool = network->fit->scratch;
    const int side = samples->patches.side + area - 1, batch = network->options->batch;
    trainer t = {network,
                 samples,
                 area,
                 side,
                 CBL_NEW(pool, label, samples->patches.count),
                 CBL_NEW(pool, float, side, side, samples->patches.channels),
                 CBL_NEW(pool, float, 2, area, area),
                 CBL_NEW(pool, int, batch, area, area),
                 NULL};
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < samples->patches.count; i++) {
        const cbl_place *place = &samples->places[i];
        t.labels[i] = (label){place->cube, place->row, place->col, samples->classes[i]};
    }
    qsort(t.labels, samples->patches.count, sizeof *t.labels, by_place);

    const cbl_net_config config = {batch, side, side, .training = true};
    CBL_TRY(cbl_net_compile(&t.net, network->job, &network->layers.graph, &config, err));
    const cbl_training training = {.params = &network->layers.params,
                                   .groups = {{.prefix = "", .optimiser = network->optimiser}},
                                   .phases = {{"loss", train_step}},
                                   .context = &t};
    const cbl_status status = cbl_network_train(network, training, err);
    cbl_net_free(t.net);
    return status;
}
