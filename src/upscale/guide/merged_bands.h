/* Views of a cube with fewer bands, each of which is the mean of some of its good bands. */
#pragma once

#include "cube/source.h"

/* Both views borrow the parent. Free them even after a failure. */

/* The good bands, averaged with their neighbours where there are more than `max_bands`. */
cbl_status cbl_view_merged(cbl_source **view, cbl_source *parent, int max_bands, cbl_error *err);
/* The rendering of Zhao et al. 2019: red, green and blue are the means of the last, middle and first third of
 * the good bands, by wavelength. Neighbouring thirds share a band. Where a cube covers the visible, only
 * that part counts, and `is_visible` is set. */
cbl_status cbl_view_rendering(cbl_source **view, bool *is_visible, cbl_source *parent, cbl_error *err);
