#include "classify/validate/confidence.h"

#include <math.h>

#include "model/bands.h"

static const char key[] = "calibration";

cbl_status cbl_confidence_store(cbl_model *model, const cbl_confidence *c, cbl_error *err)
{
    json_t *stored =
        json_pack("{s[ff] s[ff] sf sb}", "away", c->away.intercept, c->away.slope, "among",
                  c->among.intercept, c->among.slope, "spacing", c->spacing, "flatters", c->flatters);
    return json_object_set_new(model->training, key, stored) ? cbl_out_of_memory(err) : CBL_OK;
}

bool cbl_has_confidence(const cbl_model *model)
{
    return json_object_get(model->training, key);
}

cbl_status cbl_confidence_load(cbl_confidence *c, const cbl_job *job, const cbl_model *model,
                               cbl_source *cube, cbl_error *err)
{
    int flatters;
    if (json_unpack(json_object_get(model->training, key), "{s[FF] s[FF] sF sb}", "away", &c->away.intercept,
                    &c->away.slope, "among", &c->among.intercept, &c->among.slope, "spacing", &c->spacing,
                    "flatters", &flatters))
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "%s was never tried on held-out labels, so it has no calibrated confidence; train it again "
            "with validation, which needs time and two labels in some class, or leave out --confidence",
            model->name);
    cbl_source *view;
    CBL_TRY(cbl_view_model_bands(&view, &(cbl_job){0}, cube, model, err)); /* mapping gives its notices */
    const cbl_status status = cbl_label_positions_load(&c->positions, model, view, err);
    cbl_source_free(view);
    c->flatters = flatters;
    if (flatters && !status)
        cbl_notice(job,
                   "confidence was not calibrated on held-out regions, so it may be too high on new ground");
    return status;
}

float cbl_score_lead(const float *scores, int classes)
{
    const int best = cbl_best_class(scores, classes);
    float next = -INFINITY;
    for (int k = 0; k < classes; k++)
        if (k != best && scores[k] > next) next = scores[k];
    return isfinite(scores[best] - next) ? scores[best] - next : 0;
}

void cbl_confidence_of_tile(float *probabilities, const cbl_confidence *c, const cbl_tile *scores,
                            const int *classes)
{
    /* The output holds the distances first, and each is replaced by its probability. */
    float *distances = probabilities;
    cbl_label_positions_distances(distances, &c->positions, scores->window);
    for (size_t i = 0; i < cbl_window_pixels(scores->window); i++) {
        const float lead = cbl_score_lead(scores->values + i * scores->bands, scores->bands);
        const double near = c->spacing > 0 ? fmin(1, 2 - distances[i] / c->spacing) : 0;
        double probability = cbl_platt_probability(c->away, lead);
        if (near > 0) probability += near * (cbl_platt_probability(c->among, lead) - probability);
        probabilities[i] = classes[i] < 0 ? NAN : (float)probability;
    }
}
