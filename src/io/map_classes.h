/* Tells a map of class ids from a cube of one band, for the commands that take either. */
#pragma once

#include "io/format.h"

/* If the file is a map, lists the classes that it names or holds. Otherwise it leaves `classes` alone. */
cbl_status cbl_find_map_classes(cbl_classes *classes, cbl_reader *reader, const cbl_job *job, cbl_error *err);
