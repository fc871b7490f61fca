/* Chooses the blur to assume when the user has not stated one, as cubelens 0.1.0 did. Only a model with the
 * first rules uses this, so that it keeps giving the same result. All others use upscale/blur/estimate.h.
 *
 * Undoing a wider blur than the true one oversharpens, and the narrowest that a sensor can have is the box.
 * So we assume the mixture box + t (guess - box), whose result is about Z_box + t (Z_guess - Z_box). If the
 * true blur is the box, that stays above bicubic for t up to about 0.8, except in scenes with very sharp
 * edges or much texture. Let B be the result of bicubic, and S that of bicubic and SCT for the box. Three
 * ratios, measured in a few windows, detect those scenes:
 *
 *     headroom  = |S - B| / |Z_guess - Z_box|   is low where edges are sharper than the guess allows;
 *     structure = |Z_box - S| / |S - B|         is low in texture, where the network has little to add;
 *     sparsity  = the RMS of Z_box - B over its mean magnitude, which is low in texture too.
 *
 * t falls with each of them. */
#pragma once

#include "upscale/methods/eigen/network.h"

/* `blur` holds the guess, and is replaced by the mixture. */
cbl_status cbl_eigen_first_blur_rule(cbl_filter *blur, const cbl_eigen_network *network, cbl_source *cube,
                                     cbl_error *err);
