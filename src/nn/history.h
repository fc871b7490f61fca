/* The loss of a whole training run, in bounded memory: means over equal spans of steps, which double in
 * length whenever the list is full. */
#pragma once

enum { CBL_HISTORY_POINTS = 256 };

/* A zeroed history is empty. */
typedef struct {
    int steps;
    double means[CBL_HISTORY_POINTS]; /* NaN where the loss is not known */
} cbl_loss_history;

void cbl_history_add(cbl_loss_history *history, double loss);
/* The number of steps in each mean. The last may have fewer. */
int cbl_history_span(const cbl_loss_history *history);
/* The number of means. */
int cbl_history_count(const cbl_loss_history *history);
