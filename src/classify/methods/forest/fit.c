/* Training a random forest. Trees grow in rounds, one on each thread. A tree's random numbers depend only
 * on its index in the forest, so the number of threads changes nothing. */
#include <limits.h>
#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/methods/forest/forest.h"

enum { FIRST_STREAM = 1000 };
/* Shares of the memory budget: for the threads' tree builders, and for the trees, which the model then
 * copies. */
static const double BUILDERS_SHARE = 0.25, TREES_SHARE = 0.15;

typedef struct {
    cbl_tree_builder *builder;
    cbl_tree_node *nodes;
    int count;
} tree;

typedef struct {
    tree *trees;
    int count;
    size_t nodes;
} forest;

static cbl_status store(cbl_fit *fit, const forest *f, cbl_error *err)
{
    cbl_archive *state = &fit->model->state;
    int32_t *roots = cbl_archive_add(state, "forest.roots", CBL_I32, 1, (int[]){f->count + 1});
    int32_t *links = cbl_archive_add(state, "forest.links", CBL_I32, 2, (int[]){(int)f->nodes, 2});
    float *thresholds = cbl_archive_add(state, "forest.thresholds", CBL_F32, 1, (int[]){(int)f->nodes});
    if (!roots || !links || !thresholds) return cbl_out_of_memory(err);
    for (int t = 0, root = 0; t < f->count; root += f->trees[t++].count) {
        roots[t] = root;
        for (const cbl_tree_node *node = f->trees[t].nodes; node < f->trees[t].nodes + f->trees[t].count;
             node++) {
            *links++ = node->feature;
            *links++ = node->next + (node->feature == CBL_LEAF ? 0 : root);
            *thresholds++ = node->threshold;
        }
    }
    roots[f->count] = (int32_t)f->nodes;
    fit->parameters += f->nodes;
    return CBL_OK;
}

static cbl_status start_threads(tree **growing, int *threads, cbl_fit *fit, cbl_error *err)
{
    const cbl_patches *patches = &fit->samples.patches;
    const double count = (double)patches->count,
                 thread_bytes =
                     count * (CBL_TREE_BUILDER_BYTES + CBL_NODES_PER_SAMPLE * sizeof(cbl_tree_node));
    *threads = (int)fmax(1, fmin(fit->job->threads, BUILDERS_SHARE * (double)fit->job->ram / thread_bytes));
    CBL_TRY(cbl_require_memory(fit->job, thread_bytes + count * patches->channels * sizeof(float),
                               "growing trees", err));
    const float *columns = cbl_feature_columns(fit->scratch, patches);
    *growing = CBL_NEW(fit->scratch, tree, *threads);
    if (fit->scratch->failed) return cbl_out_of_memory(err);
    for (int t = 0; t < *threads; t++)
        (*growing)[t] = (tree){cbl_tree_builder_new(fit->scratch, &fit->samples, columns),
                               CBL_NEW(fit->scratch, cbl_tree_node, CBL_NODES_PER_SAMPLE, patches->count), 0};
    return fit->scratch->failed ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_forest_fit(cbl_fit *fit, int *trees, int tries, double deadline, cbl_error *err)
{
    tree *growing;
    int threads;
    forest f = {CBL_NEW(fit->scratch, tree, *trees), 0, 0};
    CBL_TRY(start_threads(&growing, &threads, fit, err));
    const double max_nodes = fmin(INT_MAX / 4.0, TREES_SHARE * (double)fit->job->ram / sizeof(cbl_tree_node));
    const cbl_task task = cbl_task_start(fit->job, "growing trees", 0);
    do {
        const int round = CBL_MIN(threads, *trees - f.count);
#pragma omp parallel for num_threads(threads)
        for (int t = 0; t < round; t++)
            growing[t].count = cbl_grow_tree(growing[t].nodes, growing[t].builder, tries,
                                             cbl_random_stream(fit->job->seed, FIRST_STREAM + f.count + t));
        for (const tree *t = growing; t < growing + round && (double)f.nodes <= max_nodes; t++) {
            f.trees[f.count++] =
                (tree){NULL, cbl_pool_copy(fit->scratch, t->nodes, t->count, sizeof *t->nodes), t->count};
            f.nodes += t->count;
        }
        if (fit->scratch->failed) return cbl_out_of_memory(err);
        CBL_TRY(cbl_task_report(&task, (double)f.count / *trees, "", err));
    } while (f.count < *trees && (double)f.nodes <= max_nodes && cbl_now() < deadline);
    if (f.count < *trees)
        cbl_notice(fit->job, "%s allows only %d trees", (double)f.nodes > max_nodes ? "--ram" : "--minutes",
                   f.count);
    *trees = f.count;
    return store(fit, &f, err);
}
