/* The sharp images that an upscaler trains on, standardised and held in memory. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

typedef struct {
    cbl_tile tile;
    double rms; /* of the cube before its means were removed, in standardised units; an SNR refers to this */
    /* The top left corners, as indices in the tile, of the patches that miss no value. NULL when all do. */
    uint32_t *corners;
    size_t corner_count;
} cbl_sharp_scene;

typedef struct {
    cbl_sharp_scene *items;
    int count;
    size_t corner_count;
    uint32_t checksum; /* of the values, to tell whether a run resumes on the same data */
} cbl_sharp_scenes;

/* Loads each cube whole or, if together they exceed half of the memory budget, windows from all over it.
 * Every scene holds at least one complete patch of `side` pixels. `pool` owns the result. */
cbl_status cbl_scenes_load(cbl_sharp_scenes *scenes, cbl_pool *pool, const cbl_job *job,
                           cbl_source *const *cubes, int count, int side, cbl_error *err);
