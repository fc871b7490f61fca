#include "support/scene.h"

#include <stdio.h>
#include <string.h>

#include "support/tool.h"

uint16_t *scratch_scene(const char *more)
{
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    uint16_t *lines = CBL_NEW(&scratch_pool, uint16_t, SCENE_PIXELS, SCENE_BANDS), *next = lines;
    float *labels = CBL_NEW(&scratch_pool, float, SCENE_PIXELS);
    for (int row = 0; row < SCENE_ROWS; row++)
        for (int b = 0; b < SCENE_BANDS; b++)
            for (int col = 0; col < SCENE_COLS; col++) {
                const bool is_gap = row >= 110 && row < 113 && col >= 5 && col < 9;
                const float *pixel = cbl_tile_pixel(&pines, row, 40 + col);
                *next++ = is_gap ? 0 : (uint16_t)pixel[2 + 5 * b];
                if (row % 7 == 3 && col % 6 == 2 && !is_gap)
                    labels[row * SCENE_COLS + col] = pixel[47] > 6000 ? 300 : pixel[22] > 4300 ? 7 : 2;
            }
    scratch_bytes("scene.img", lines, sizeof *lines * SCENE_PIXELS * SCENE_BANDS);
    scratch_text("scene.hdr", cbl_pool_printf(&scratch_pool,
                                              "ENVI\nsamples = %d\nlines = %d\nbands = %d\ndata type = "
                                              "12\ninterleave = bil\ndata ignore value = 0\n%s\n",
                                              SCENE_COLS, SCENE_ROWS, SCENE_BANDS, more));
    remove(scratch("labels.npy"));
    scratch_cube("labels.npy", &(cbl_cube_info){SCENE_ROWS, SCENE_COLS, .bands = 1}, labels);
    return lines;
}

const char *scratch_model(const char *method)
{
    const char *model = scratch("model.safetensors");
    run_ok("train", "classifier", scratch("scene.hdr"), "--labels", scratch("labels.npy"), "-o", model,
           "--method", method, "--steps=12", "--validate=none", "--threads=1", "--overwrite",
           strcmp(method, "dffn") ? NULL : "--set=patch=5"); /* its own is slow under the sanitizers */
    return model;
}
