/* Regularised linear discriminant analysis (Bandos, Bruzzone and Camps-Valls, IEEE TGRS 47(3), 2009). With W
 * and B the covariances within and between classes, the axes v solve B v = e (W + g I) v, by falling e, where
 * g is a hundredth of W's mean diagonal entry. */
#pragma once

#include "imaging/covariance.h"

/* Accumulates labelled spectra that arrive one at a time. */
typedef struct {
    cbl_covariance all;
    int classes;
    double *sizes, *sums; /* for each class; `sums` has a row of bands */
} cbl_lda;

cbl_status cbl_lda_start(cbl_lda *lda, cbl_pool *pool, const cbl_job *job, int bands, int classes,
                         cbl_error *err);
void cbl_lda_add(cbl_lda *lda, const float *spectrum, int class);
/* Fills the count x bands `axes`, which apply to spectra minus lda->all.mean. `count` is at most the number
 * of bands. All axes have the same v' (W + g I) v, and the components' variances average about 1. An axis
 * that separates no classes is zero. */
cbl_status cbl_lda_finish(double *axes, int count, cbl_lda *lda, cbl_pool *pool, cbl_error *err);
