/* Our own symmetric eigensolver, behind cbl_symmetric_eigen. */
#pragma once

#include "base/error.h"

cbl_status cbl_eigen_by_rotations(double *matrix, int size, double *values, cbl_error *err);
#define cbl_eigen_failed(err)                                                                                \
    cbl_fail(err, CBL_ERR_INPUT, "the eigenvalues did not converge; check the data's values")
