/* What every classifying network shares. A method gives the layers from a patch to its features, and then
 *     transfer or pre-training -> the final fit -> a head
 * follow from the options. A saved graph's first node takes the patch. Its last is the dense layer "scores"
 * or, under an SVM or ELM head, the features. */
#pragma once

#include "classify/methods/networks/training/batches.h"
#include "nn/layers.h"
#include "nn/loss.h"

enum { CBL_PATCH_NODE = 0 };

typedef struct cbl_network cbl_network;

typedef struct {
    /* Adds the layers that follow `patch`, and returns the features. See also `input` and `outputs`. */
    int (*build)(cbl_graph *graph, int patch, const void *options);
    int steps;               /* without --steps and --minutes */
    int pretraining_steps;   /* with 0, `steps` */
    cbl_optimiser optimiser; /* less the rate, which is an option */
    float smoothing;         /* the share of each target that is spread over all classes */

    /* The rest is optional. */
    cbl_shape input; /* where a sample is not one patch */
    int outputs;     /* of "scores", where they are not the classes */
    /* In place of cbl_draw_samples. */
    void (*draw)(float *to, int *targets, const cbl_batches *batches, int count, cbl_random *random);
    /* For pretrain=layers. Calls cbl_network_pretrain for each stage. */
    cbl_status (*pretrain)(cbl_network *network, cbl_error *err);
    /* In place of cross-entropy on patches. Calls cbl_network_train once. */
    cbl_status (*train)(cbl_network *network, cbl_error *err);
} cbl_network_recipe;

/* Adam with a warm-up, a cosine schedule and this weight decay. */
#define CBL_ADAM_COSINE(weight_decay)                                                                        \
    {                                                                                                        \
        CBL_ADAM, .schedule = CBL_COSINE, .warmup = 0.05, .momentum = 0.9, .decay = (weight_decay)           \
    }

/* Layers with parameters of their own. It must not move once it is open. */
typedef struct {
    cbl_params params;
    cbl_graph graph;
} cbl_layers;

/* A network in training. The final fit may add nodes to `layers`, or build other graphs on its parameters,
 * as a GAN does for its generator: the model gets only the nodes up to `scores`. */
struct cbl_network {
    cbl_fit *fit;
    const cbl_job *job;
    const cbl_network_options *options;
    const cbl_network_recipe *recipe;
    cbl_optimiser optimiser; /* the recipe's, with its rate */
    cbl_layers layers;       /* initialised */
    int features, scores;    /* nodes */
    cbl_batches batches;

    cbl_train_options limits; /* of the final fit */
    cbl_params borrowed;      /* from --from */
    double pretrained;        /* the share of pre-training that is done */
};

/* A method's `fit` calls the first, and its `open` is the second. */
cbl_status cbl_fit_network(cbl_fit *fit, const cbl_network_recipe *recipe, cbl_error *err);
cbl_status cbl_open_network(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);

/* ---- Stages ---- */

/* Both take the parameters, groups, phases and context, and see to the length, the checkpoint and transfer.
 */
cbl_status cbl_network_train(cbl_network *network, cbl_training training, cbl_error *err);
/* The shares of a pre-training's stages add up to 1. */
cbl_status cbl_network_pretrain(cbl_network *network, cbl_training training, double share, cbl_error *err);

/* Opens a copy of the network's nodes up to `last`, under the same numbers and names, for a pre-training to
 * add its own to. Then cbl_layers_start, train, and cbl_params_borrow into the network. */
void cbl_layers_copy(cbl_layers *copy, const cbl_network *network, int last);
/* Parameters that the network has take its values. The others are initialised. */
void cbl_layers_start(cbl_layers *layers, const cbl_network *network);
void cbl_layers_free(cbl_layers *layers);

/* The cross-entropy of a net in training against `targets`, with a share `smoothing` of each spread over all
 * classes (Szegedy et al., CVPR 2016). Sets the gradient of `node`; a target of -1 takes no part. */
double cbl_smoothed_loss(cbl_net *net, int node, const int *targets, float smoothing);

/* A square convolution that is padded by size / 2, and batch norm. */
int cbl_conv_norm(cbl_graph *graph, const char *name, int x, int maps, int size, int stride);
/* Batch norm and ReLU after the layer `x`, from which it takes its name. */
int cbl_norm_relu(cbl_graph *graph, int x);
