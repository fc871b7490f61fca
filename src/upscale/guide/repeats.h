/* Undoes an enlargement by nearest neighbour, whose block edges would otherwise pass for detail.
 *
 * Such an image has runs of equal rows, and of equal columns, which start on a regular lattice. One line of
 * each run gives the image at its true resolution, which is then interpolated. If the image was also
 * turned a little, as by a change of reference system, no whole lines are equal. Its runs of equal pixels
 * still have about one length, and a moving mean of that width takes out their edges. */
#pragma once

#include "cube/source.h"
#include "imaging/affine.h"

/* Makes a view of the same size as the image, which it borrows. Free it even after a failure. `period` gets
 * how many of the image's pixels span a true one, across and down. Runs longer than `max_period` are taken
 * for part of the scene. If nothing is repeated, the period is 1 and the view is NULL. */
cbl_status cbl_view_without_repeats(cbl_source **view, cbl_point *period, cbl_source *image,
                                    double max_period, int threads, cbl_error *err);
