#include "io/labels/options.h"

const cbl_option cbl_label_option_table[] = {
    {CBL_FIELD(cbl_label_options, field, TEXT), .placeholder = "NAME",
     .help = "the class column of a vector or CSV label file"},
    {CBL_FLAG("label-crs", cbl_label_options, crs, TEXT), .placeholder = "CRS",
     .help = "what the labels' coordinates are in: a code such as EPSG:4326, pixel, or pixel1 if from 1"},
    {CBL_FIELD(cbl_label_options, background, TEXT), .placeholder = "COLOUR",
     .help = "what is unlabelled in a mask: black, white, #RRGGBB, an id or none"},
    {0},
};
