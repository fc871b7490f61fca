/* A caller's cbl_image as one more format, so that it is read and written just as a file is. */
#pragma once

#include "cube/cube.h"
#include "labels/classes.h"

/* An image of floats without data, with a copy of this metadata. Running out of memory shows in the pool. */
cbl_image cbl_describe_image(const cbl_cube_info *info, const cbl_classes *classes, cbl_pool *pool);
