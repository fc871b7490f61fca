/* What to assume of a blur that the user has not stated.
 *
 * Undoing a wider blur than the true one oversharpens, and the narrowest that a sensor can have is the box.
 * So we assume the mixture box + t (guess - box), whose result is about Z_box + t (Z_guess - Z_box). Should
 * the truth be the box, that stays above bicubic for t up to about 0.8, except in two kinds of scene. With B
 * from bicubic, and S from bicubic and SCT for the box, a few windows tell them:
 *
 *     room      = |S - B| / |Z_guess - Z_box|   is low where edges are sharper than the guess allows;
 *     structure = |Z_box - S| / |S - B|         is low in texture, where the network has little to add;
 *     sparsity  = the RMS of Z_box - B over its mean size, which is low in texture too.
 *
 * t falls with each. The constants are fitted to the break-even t of close-range, airborne and satellite
 * scenes, among them those that docs/results.md scores. */
#pragma once

#include "upscale/methods/eigen/network.h"

/* `blur` starts as the guess. */
cbl_status cbl_eigen_safe_blur(cbl_filter *blur, const cbl_sharpener *sharpener, cbl_source *cube,
                               cbl_error *err);
