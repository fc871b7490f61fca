/* Finds the held-out labels that a fold's model would leave as unknown. The final model's novelty has seen
 * them all, so each fold fits one of its own. */
#pragma once

#include "classify/validate/validate.h"

typedef struct {
    const cbl_validation_request *request;
    const cbl_model *model;
    cbl_samples spectra; /* each one's group is the index of its sample */
} cbl_fold_novelty;

/* Reads the spectra of the samples into `pool`. Those for which memory is short will count as known. */
cbl_status cbl_fold_novelty_start(cbl_fold_novelty *novelty, cbl_pool *pool, const cbl_model *model,
                                  const cbl_validation_request *request, cbl_error *err);
/* Fits a novelty on the samples at `train`. `unknown` has an entry for each sample, and gains the bit of
 * `fold` for each of the others that this novelty rejects. */
cbl_status cbl_fold_novelty_mark(uint8_t *unknown, int fold, const cbl_fold_novelty *novelty,
                                 const size_t *train, size_t train_count, cbl_error *err);
