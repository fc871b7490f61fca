/* Fills one layer of a generated scene with things: single shapes, lines, grids and lettering. */
#pragma once

#include "upscale/train/generated/shape.h"

enum { CBL_TEXTURE_FIELDS = 3 };

/* Each layer draws a style of its own: its materials, sizes, directions and strength of texture. It is
 * painted until `coverage` times the canvas's area has been. An opaque layer starts from a background. */
void cbl_paint_layer(cbl_canvas *canvas, cbl_random *random, const cbl_tile fields[CBL_TEXTURE_FIELDS],
                     double coverage, bool opaque);
