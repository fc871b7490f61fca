/* Draws the feature maps that a classifying network computes for a typical pixel of each class. */
#pragma once

#include "classify/samples/typical_pixels.h"
#include "report/page.h"

/* Writes two sections: the first layer's maps for every class, and every layer's maps for the examples' pair.
 * `classes` is the number of labelled classes, which may exceed that of the examples. */
cbl_status cbl_page_feature_maps(cbl_page *page, const cbl_model *model, const cbl_examples *examples,
                                 int classes, cbl_error *err);
