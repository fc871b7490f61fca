/* Draws scenes to train on, so that training needs no files.
 *
 * A scene is a dead-leaves model: shapes of all sizes are dropped on each other, which gives the edges,
 * corners and power spectrum of real images (Lee, Mumford and Huang, "Occlusion models for natural images",
 * IJCV 2001; Achddou, Gousseau and Ladjal, "Synthetic images as a regularity prior for image restoration
 * neural networks", SSVM 2021). Ours have spectra, textures and shadows, and lie in layers that are more or
 * less in focus. They are drawn at twice the size, and then pass through a camera's blur and noise. */
#pragma once

#include "cube/source.h"

enum { CBL_GENERATED_BANDS = 8, CBL_GENERATED_SIDE = 192 /* the size that the shapes suit */ };

/* Makes a cube of side x side pixels that depends only on `seed` and `index`. It works on the calling thread.
 * `pool` owns the values, and the caller frees the source. */
cbl_status cbl_generate_scene(cbl_source **scene, cbl_pool *pool, uint64_t seed, uint64_t index, int side,
                              cbl_error *err);
