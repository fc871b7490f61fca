/* A small real scene as a camera would record it, and a model of every method for it. */
#pragma once

#include "support/cubes.h"

enum { SCENE_ROWS = 120, SCENE_COLS = 24, SCENE_BANDS = 20, SCENE_PIXELS = SCENE_ROWS * SCENE_COLS };

/* Writes scene.hdr, a strip of Indian Pines in uint16 and BIL, whose header ends with `more`, and labels.npy.
 * The last rows have a gap of zeros. Returns the stored values. */
uint16_t *scratch_scene(const char *more);
/* Trains briefly on that scene. Returns the path of model.safetensors. */
const char *scratch_model(const char *method);
