/* What a classifying network makes of a typical pixel of each class. */
#pragma once

#include "classify/samples/typical_pixels.h"
#include "report/page.h"

/* Two sections: the first layer's maps for every class, and every layer's for the examples' pair. The labels
 * have `classes`. */
cbl_status cbl_page_feature_maps(cbl_page *page, const cbl_model *model, const cbl_examples *examples,
                                 int classes, cbl_error *err);
