/* A probability for each class, from a method's scores and the confidence in the best of them. It is the
 * softmax of the scores, at the temperature at which the best class gets its confidence. So the classes keep
 * their order, whatever the scale of the scores. */
#pragma once

/* The nearest value that the best class can have: one above 1 / classes, and below 1. */
float cbl_bound_confidence(double confidence, int classes);
/* The best class gets exactly its confidence, once that is bounded, and the others get less. */
void cbl_class_probabilities(float *probabilities, const float *scores, int classes, float confidence);
