/* Matches the classes of reference labels to those of a map or a model, so that the two can be compared. */
#pragma once

#include "labels/labels.h"

/* Renumbers the labels to the ids of the map. `known` lists the map's classes, as far as the map names or
 * colours them. Classes match by name where both sides have names, by colour for a painted mask, and
 * otherwise by id. A class that the map lacks gets an id that the map does not use. Fails when only names
 * could match, and none does. */
cbl_status cbl_match_classes(cbl_labels *labels, const cbl_classes *known, const char *map_name,
                             const cbl_job *job, cbl_error *err);
