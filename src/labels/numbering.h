/* Gives each class of one or many label files an id that is the same in all of them.
 *
 * A class is known by its name, or else by its id; a class of a painted mask is known by its colour. It
 * keeps the id that it first comes with, if that is free. The others take the lowest free ids: names in
 * alphabetical order, then colours from the highest #rrggbb down, so that red, green and blue are 1, 2 and
 * 3. */
#pragma once

#include "labels/raw_labels.h"

/* Renumbers and completes the labels and the legend of each file. `classes` gets the classes that have a
 * pixel, and belongs to `pool`. */
cbl_status cbl_number_classes(cbl_classes *classes, cbl_raw_labels *files, int count, const cbl_job *job,
                              cbl_pool *pool, cbl_error *err);
