/* Random crops of the training scenes: a square under one of its eight symmetries, perhaps zoomed and
 * rotated. A read may reach beyond the square. There the scene is mirrored at its edges, and a missing pixel
 * is replaced by one of the square's own. */
#pragma once

#include "base/random.h"
#include "cube/symmetry.h"
#include "upscale/train/scenes.h"

typedef struct {
    const cbl_sharp_scene *scene;
    cbl_window window; /* in the scene's tile */
    cbl_symmetry symmetry;
    /* Optional: a step in the crop is `zoom` pixels of the scene, turned about the centre. */
    bool warped;
    double zoom, angle;
} cbl_random_crop;

cbl_random_crop cbl_crop_place(const cbl_sharp_scenes *scenes, int side, cbl_random *random);
/* Fills a tile whose window counts from the crop's corner, and may reach beyond it. Scratch memory comes from
 * `pool`. */
cbl_status cbl_crop_read(const cbl_random_crop *crop, cbl_pool *pool, cbl_tile *tile, cbl_error *err);
