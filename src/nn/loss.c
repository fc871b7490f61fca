#include "nn/loss.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* The mean of |d| or of d^2. Blocks are summed in float lanes, which the compiler can vectorise. */
static inline double mean_difference(cbl_net *net, int node, const float *target, bool squared)
{
    enum { BLOCK = 1024 };
    cbl_tensor y = cbl_net_value(net, node);
    float *gradient = cbl_net_gradient(net, node).data;
    size_t count = cbl_elements(y.shape);
    float weight = 1 / (float)count;
    double total = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t end = CBL_MIN(count, first + BLOCK);
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = first; i < end; i++) {
            float d = y.data[i] - target[i];
            sum += squared ? d * d : fabsf(d);
            gradient[i] = weight * (squared ? 2 * d : (float)((d > 0) - (d < 0)));
        }
        total += sum;
    }
    return total / (double)count;
}

double cbl_loss_l1(cbl_net *net, int node, const float *target)
{
    return mean_difference(net, node, target, false);
}

double cbl_loss_l2(cbl_net *net, int node, const float *target)
{
    return mean_difference(net, node, target, true);
}

double cbl_loss_cross_entropy(cbl_net *net, int node, const int *labels)
{
    cbl_tensor y = cbl_net_value(net, node), dy = cbl_net_gradient(net, node);
    size_t positions = cbl_positions(y.shape), labelled = 0;
    for (size_t p = 0; p < positions; p++) labelled += labels[p] >= 0;
    double total = 0, weight = labelled ? 1 / (double)labelled : 0;
    for (size_t p = 0; p < positions; p++) {
        const float *scores = cbl_tensor_at(y, p);
        float *gradient = cbl_tensor_at(dy, p);
        double largest = scores[0], sum = 0;
        for (int c = 1; c < y.shape.c; c++) largest = fmax(largest, scores[c]);
        for (int c = 0; c < y.shape.c; c++) sum += exp(scores[c] - largest);
        double log_sum = largest + log(sum);
        for (int c = 0; c < y.shape.c; c++)
            gradient[c] = labels[p] < 0 ? 0 : (float)(weight * (exp(scores[c] - log_sum) - (c == labels[p])));
        if (labels[p] >= 0) total += log_sum - scores[labels[p]];
    }
    return total * weight;
}

double cbl_loss_logistic(cbl_net *net, int node, const float *target)
{
    cbl_tensor y = cbl_net_value(net, node);
    float *gradient = cbl_net_gradient(net, node).data;
    size_t count = cbl_elements(y.shape);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        float logit = y.data[i], odds = expf(-fabsf(logit)); /* of the less likely side: it cannot overflow */
        total += fmaxf(logit, 0) - logit * target[i] + log1pf(odds);
        gradient[i] = ((logit < 0 ? odds : 1) / (1 + odds) - target[i]) / (float)count;
    }
    return total / (double)count;
}

/* Adds the gradient of one pair's loss, times `weight`, and returns that product. */
static double pair_loss(cbl_tensor y, cbl_tensor dy, size_t i, size_t j, bool same_label, float weight)
{
    const float *a = cbl_tensor_at(y, i), *b = cbl_tensor_at(y, j);
    float *da = cbl_tensor_at(dy, i), *db = cbl_tensor_at(dy, j), square = 0;
#pragma omp simd reduction(+ : square)
    for (int c = 0; c < y.shape.c; c++) square += (a[c] - b[c]) * (a[c] - b[c]);
    const float distance = sqrtf(square), error = same_label ? distance : distance > 1 ? 0 : distance - 1;
    if (error == 0 || distance == 0) return weight * error * error;
    const float slope = 2 * weight * error / distance;
#pragma omp simd
    for (int c = 0; c < y.shape.c; c++) {
        da[c] += slope * (a[c] - b[c]);
        db[c] -= slope * (a[c] - b[c]);
    }
    return weight * error * error;
}

double cbl_loss_contrastive(cbl_net *net, int node, const int *labels)
{
    cbl_tensor y = cbl_net_value(net, node), dy = cbl_net_gradient(net, node);
    size_t positions = cbl_positions(y.shape), pairs[2] = {0};
    memset(dy.data, 0, cbl_elements(y.shape) * sizeof(float));
    for (size_t i = 0; i < positions; i++)
        for (size_t j = 0; j < i; j++) pairs[labels[i] == labels[j]]++;
    double total = 0;
    for (size_t i = 0; i < positions; i++)
        for (size_t j = 0; j < i; j++) {
            const bool same_label = labels[i] == labels[j];
            total += pair_loss(y, dy, i, j, same_label, 0.5f / (float)pairs[same_label]);
        }
    return total;
}
