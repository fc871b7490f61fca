/* Pre-training on pseudo-labels: cluster unlabelled pixels into about three times as many groups as there
 * are classes, and train the network to tell a patch's cluster through a last layer that is thrown away.
 * Source: Wu and Prasad, IEEE TIP 27(3), 2018. Our choices: DP-means or k-means stands in for their Dirichlet
 * process mixture, on a pixel's first ten components, or on all its bands where there is no reduction. */
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/networks/training/pretraining.h"
#include "classify/methods/networks/training/stages.h"
#include "classify/methods/networks/training/supervised.h"
#include "imaging/clusters.h"

enum { CLUSTERS_PER_CLASS = 3, MAX_CLUSTERS = 96, COMPONENTS = 10 };

static cbl_status find_clusters(cbl_samples *pseudo, const cbl_network *network, cbl_error *err)
{
    const cbl_patches *patches = network->batches.unlabelled;
    const int dims =
        network->options->reduction.reduce ? CBL_MIN(COMPONENTS, patches->channels) : patches->channels;
    cbl_pool *pool = network->fit->scratch;
    float *pixels = CBL_NEW(pool, float, patches->count, dims);
    int *clusters = CBL_NEW(pool, int, patches->count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < patches->count; i++)
        memcpy(pixels + i * dims, cbl_patch_centre(patches, i), dims * sizeof *pixels);
    *pseudo =
        (cbl_samples){*patches, CBL_MIN(CLUSTERS_PER_CLASS * network->fit->samples.class_count, MAX_CLUSTERS),
                      .classes = clusters};
    const cbl_points points = {pixels, patches->count, dims};
    return (network->options->pretrain == CBL_PRETRAIN_K_MEANS ? cbl_k_means : cbl_dp_means)(
        clusters, &pseudo->class_count, points, network->job, err);
}

cbl_status cbl_pretrain_clusters(cbl_network *network, cbl_error *err)
{
    cbl_fit pseudo = *network->fit;
    cbl_batches batches;
    CBL_TRY(find_clusters(&pseudo.samples, network, err));
    CBL_TRY(cbl_batches_open(&batches, &pseudo, CBL_AUGMENT_TURNS, err));

    cbl_layers layers;
    cbl_layers_copy(&layers, network, network->features);
    cbl_graph *g = &layers.graph;
    cbl_graph_set_deviation(g, cbl_dense(g, "clusters", network->features, pseudo.samples.class_count),
                            CBL_OUTPUT_DEVIATION);
    const cbl_status status = cbl_pretrain_on_classes(network, &layers, &batches, err);
    cbl_layers_free(&layers);
    return status;
}
