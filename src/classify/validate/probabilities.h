/* A probability for each class, from a method's scores and the confidence in the best of them. It is the
 * softmax of the scores, at the temperature at which the best class gets its confidence. So the classes keep
 * their order, whatever the scale of the scores. */
#pragma once

/* `confidence` is above 1 / classes and below 1. The best class gets exactly that, and the others less. */
void cbl_class_probabilities(float *probabilities, const float *scores, int classes, float confidence);
