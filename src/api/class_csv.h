/* The file of `classify --table`: a row for each class, with its size and its mean spectrum. */
#pragma once

#include "classify/class_totals.h"
#include "model/model.h"

/* Fills and closes the output's temporary file. The totals have the bands that `model` uses of `cube`. */
cbl_status cbl_write_class_csv(const cbl_output *output, const cbl_class_totals *totals,
                               const cbl_model *model, const cbl_source *cube, cbl_error *err);
