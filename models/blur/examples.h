/* Training examples for the blur estimate: windows of sharp scenes, reduced by a random blur and scale. */
#pragma once

#include "base/random.h"
#include "loss.h"

typedef struct {
    cbl_tile *items;
    int count;
} scene_list;

/* A zeroed set is empty. */
typedef struct {
    scene_list generated, real;
    cbl_pool pool;
} blur_scenes;

/* Generates scenes, and reads the images, which must have no gaps and at most eight bands. */
cbl_status blur_scenes_load(blur_scenes *scenes, cbl_job *job, char *const *paths, int count, cbl_error *err);

/* Each window is reduced by this many blurs. The scene's own part of the gradient then partly cancels. */
enum { BLURS_OF_WINDOW = 4 };

/* What the network is to learn of one example. */
typedef struct {
    int scale;
    float best_outputs[CBL_BLUR_OUTPUTS];
    blur_loss loss;
} blur_truth;

/* Draws BLURS_OF_WINDOW examples of side x side pixels. Their losses are prepared only `with_loss`. */
cbl_status blur_examples_draw(const blur_scenes *scenes, cbl_random *random, int side, bool with_loss,
                              float *inputs, blur_truth *truths, cbl_error *err);
