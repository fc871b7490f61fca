/* The scenes that eigen trains on, each held as its leading components: the user's cubes, and generated
 * scenes. */
#pragma once

#include "base/random.h"
#include "upscale/method.h"
#include "upscale/train/scenes.h"

enum { CBL_EIGEN_SCENE_COMPONENTS = 8 };

typedef struct {
    cbl_sharp_scenes sharp;
    double (*levels)[CBL_EIGEN_SCENE_COMPONENTS]; /* of each scene's detail */
} cbl_eigen_scene_set;

typedef struct {
    const cbl_job *job;
    int scale, patch;
    cbl_eigen_scene_set cubes;        /* may be empty */
    struct cbl_generated_slot *slots; /* hold the latest generated scenes */
    int slot_count;
} cbl_eigen_scenes;

/* `patch` counts fine pixels. `pool` owns the result. */
cbl_status cbl_eigen_scenes_load(cbl_eigen_scenes *scenes, cbl_pool *pool, const cbl_upscaler_fit *fit,
                                 int patch, cbl_error *err);
/* Chooses between the cubes and one of the generated scenes of this step, which it draws if that is new. The
 * choice lasts until it is called for another step. One thread at a time. */
cbl_status cbl_eigen_scenes_choose(const cbl_eigen_scene_set **set, const cbl_eigen_scenes *scenes, int step,
                                   cbl_random *random, cbl_error *err);
