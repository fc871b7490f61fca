/* The validation report as JSON. A model keeps it under "validation" in its training record, and the API's
 * results share that object. No other code of the library knows its keys. */
#pragma once

#include "base/json.h"
#include "classify/validate/report.h"
#include "model/model.h"

cbl_status cbl_validation_report_store(cbl_model *model, const cbl_validation_report *report, cbl_error *err);
/* The stored object, which belongs to the model. NULL if the model was not validated. */
json_t *cbl_validation_json(const cbl_model *model);

/* Reads a model's report into `pool`; it borrows from the model. *report is NULL if there is none.
 *
 * The model may come from any file, so a value that is missing, of another type or out of range reads as NaN
 * or 0, and the only failure is a lack of memory. The accuracy has only the fields that are stored. */
cbl_status cbl_validation_report_load(cbl_validation_report **report, cbl_pool *pool, const cbl_model *model,
                                      cbl_error *err);

/* A confusion matrix as a list of rows, which is also how `assess` gives it. NULL when out of memory. */
json_t *cbl_confusion_json(const cbl_accuracy *accuracy);
