#include "loss.h"

#include <math.h>

#include "base/numbers.h"
#include "upscale/frequency_response.h"

enum { ROUNDS = 12 }; /* SCT's default */
static const cbl_job one_thread = {.threads = 1};
/* A network leaves most of SCT's error in dense texture, and little where that lies at a few edges. These
 * shares are for the two extremes, and the density of the error interpolates between them. */
static const double share_at_edges = 0.2, share_in_texture = 1;
static const double tiny = 1e-30;
/* The share by which a network's error rises, for each squared difference in aliasing. */
static const double aliasing_cost = 0.7;
/* Once a guess has lost this share of SCT's gain over bicubic, each further dB counts so many times more. */
static const double tolerated_share = 0.7, penalty = 4;
/* The step of the central differences, and the pull on an output that is out of range. */
static const float output_step = 0.1F, range_pull = 0.05F;
/* In cycles for each small pixel. Sampling folds the second frequency onto the first. */
static const double detail_frequency = 0.35, alias_frequency = 0.65, min_response = 0.28;
/* In the middle of the band, a step of the second output undoes this many of the first. */
static const float undone_steps = 1.2F, shape_weight = 2;

/* `frequency` is in cycles per tap. */
static double response_at(const cbl_filter *filter, double frequency)
{
    double sum = 0;
    for (int t = 0; t < filter->taps; t++)
        sum += filter->weights[t] * cos(2 * M_PI * frequency * (t - (filter->taps - 1) / 2.0));
    return sum;
}

/* How much of a finer frequency folds onto the middle of the band. Blurs with equal round trips can differ in
 * this, and a network suffers from it. */
static double aliasing_of(const cbl_filter *blur)
{
    return response_at(blur, alias_frequency / blur->down) /
           fmax(min_response, response_at(blur, detail_frequency / blur->down));
}

static void find_round_trip(float *response, const cbl_filter *blur, int side)
{
    const cbl_filter bicubic = cbl_bicubic_enlarge(blur->down), trip = cbl_round_trip(blur, &bicubic);
    for (int k = 0; k < side; k++) response[k] = (float)response_at(&trip, 0.5 * k / side);
}

static void find_gains(float *gains, const cbl_filter *blur, int side)
{
    find_round_trip(gains, blur, side);
    for (int k = 0; k < side; k++) {
        const float response = fmaxf(gains[k], 1e-3F);
        gains[k] = (1 - powf(fmaxf(0, 1 - response), ROUNDS)) / response;
    }
}

static double mismatch_of(const blur_loss *loss, const float *gains)
{
    float sum = 0;
    for (int i = 0; i < loss->side; i++)
        for (int j = 0; j < loss->side; j++) {
            const float difference = gains[i] * gains[j] - loss->gains[i] * loss->gains[j];
            sum += loss->power[i * loss->side + j] * difference * difference;
        }
    return sum;
}

/* Takes the cosine transform of a square image's columns, and transposes the result. */
static void transform(float *to, const float *from, const float *cosines, int side, int bands)
{
    const int length = side * bands;
    for (int k = 0; k < side; k++) {
        float line[MAX_SIDE * CBL_BLUR_GROUPS] = {0};
        for (int row = 0; row < side; row++)
            for (int i = 0; i < length; i++) line[i] += cosines[k * side + row] * from[row * length + i];
        for (int col = 0; col < side; col++)
            for (int b = 0; b < bands; b++) to[(col * side + k) * bands + b] = line[col * bands + b];
    }
}

static cbl_status measure_power(blur_loss *loss, cbl_pool *pool, const cbl_tile *small, cbl_error *err)
{
    const int side = loss->side, bands = small->bands;
    float cosines[MAX_SIDE * MAX_SIDE], enlarging[MAX_SIDE];
    float *half = CBL_NEW(pool, float, cbl_value_count(small)),
          *spectrum = CBL_NEW(pool, float, cbl_value_count(small));
    if (!half || !spectrum) return cbl_out_of_memory(err);
    /* With this factor, the powers add up to the mean square. */
    for (int k = 0; k < side; k++)
        for (int i = 0; i < side; i++)
            cosines[k * side + i] =
                (float)((k ? M_SQRT2 : 1) / side) * cosf((float)(M_PI * k * (i + 0.5) / side));
    transform(half, small->values, cosines, side, bands);
    transform(spectrum, half, cosines, side, bands);
    /* The bicubic shrink is the transpose of Up, so its round trip is the power that Up passes. */
    const cbl_filter shrink = cbl_bicubic_shrink(loss->scale);
    find_round_trip(enlarging, &shrink, side);
    for (int p = 1; p < side * side; p++) {
        for (int b = 0; b < bands; b++) loss->power[p] += spectrum[p * bands + b] * spectrum[p * bands + b];
        loss->power[p] *= enlarging[p / side] * enlarging[p % side] / (float)bands;
    }
    return CBL_OK;
}

static cbl_status measure_error(blur_loss *loss, cbl_pool *pool, const cbl_tile *sharp, const cbl_tile *small,
                                const cbl_filter *blur, cbl_error *err)
{
    const cbl_filter bicubic = cbl_bicubic_enlarge(loss->scale),
                     inverse = cbl_round_trip_inverse(blur, &bicubic, ROUNDS);
    cbl_tile sharpened, restored;
    CBL_TRY(cbl_tile_alloc(&sharpened, pool, small->window, small->bands, err));
    CBL_TRY(cbl_tile_alloc(&restored, pool, sharp->window, small->bands, err));
    CBL_TRY(cbl_resample(&one_thread, &inverse, small, &sharpened, err));
    CBL_TRY(cbl_resample(&one_thread, &bicubic, &sharpened, &restored, err));
    const size_t count = cbl_value_count(sharp);
    float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (size_t i = 0; i < count; i++) {
        const float error = restored.values[i] - sharp->values[i];
        sum += fabsf(error);
        squares += error * error;
    }
    loss->error = squares / (double)count + tiny;
    /* This is 1 for errors with a normal distribution, and falls towards 0 as they get sparser. */
    const double density = M_PI / 2 * pow(sum / (double)count, 2) / loss->error;
    loss->network_error = loss->error * (share_at_edges + (share_in_texture - share_at_edges) * density);
    return CBL_OK;
}

cbl_status blur_loss_prepare(blur_loss *loss, cbl_pool *pool, const cbl_tile *sharp, const cbl_tile *small,
                             const cbl_filter *blur, double noise, cbl_error *err)
{
    *loss = (blur_loss){.side = small->window.rows, .scale = blur->down, .aliasing = aliasing_of(blur)};
    find_gains(loss->gains, blur, loss->side);
    CBL_TRY(measure_power(loss, pool, small, err));
    CBL_TRY(measure_error(loss, pool, sharp, small, blur, err));
    loss->error += noise * noise;
    loss->network_error += noise * noise;
    float no_gains[MAX_SIDE];
    for (int k = 0; k < loss->side; k++) no_gains[k] = 1;
    loss->bicubic_error = loss->error + mismatch_of(loss, no_gains);
    return CBL_OK;
}

static double decibels_lost(const blur_loss *loss, const float *outputs)
{
    const cbl_filter blur = cbl_filter_of_blur(cbl_blur_of_outputs(outputs), loss->scale);
    float gains[MAX_SIDE];
    find_gains(gains, &blur, loss->side);
    const double mismatch = mismatch_of(loss, gains), aliasing = aliasing_of(&blur) - loss->aliasing;
    const double gain = loss->bicubic_error - loss->error;
    const double lost = log10(1 + mismatch / loss->network_error + aliasing_cost * aliasing * aliasing);
    const double tolerated = loss->error + tolerated_share * gain;
    const bool overstates = gains[loss->side / 2] > loss->gains[loss->side / 2];
    return 10 * (lost + (overstates ? penalty * fmax(0, log10((loss->error + mismatch) / tolerated)) : 0));
}

double blur_loss_of(const blur_loss *loss, const float *outputs, float *gradient)
{
    float limited[CBL_BLUR_OUTPUTS];
    cbl_outputs_of_blur(limited, cbl_blur_of_outputs(outputs));
    double sum = 0;
    for (int i = 0; i < CBL_BLUR_OUTPUTS; i++) {
        float moved[CBL_BLUR_OUTPUTS] = {limited[0], limited[1]};
        moved[i] = limited[i] + output_step;
        const double above = decibels_lost(loss, moved);
        moved[i] = limited[i] - output_step;
        const double below = decibels_lost(loss, moved);
        gradient[i] = (float)(above - below) / (2 * output_step);
        /* An output that is out of range may be drawn back, but not pushed further. */
        const float beyond = outputs[i] - limited[i];
        if (fabsf(beyond) > output_step && gradient[i] * beyond < 0) gradient[i] = 0;
        gradient[i] += range_pull * beyond;
        sum += above + below;
    }
    return sum / (2 * CBL_BLUR_OUTPUTS);
}

/* A sensor's response at f is the box's, times exp(-2 (pi optics f)^2), times 1 + 4 s sin^2(pi f). The last
 * factor is the same at a frequency and its alias, so their ratio gives the optics. */
void blur_fit_outputs(float *outputs, const cbl_filter *blur)
{
    const cbl_filter box = cbl_filter_of_blur((cbl_blur){.kind = CBL_BLUR_BOX}, blur->down);
    const double low = detail_frequency / blur->down, high = alias_frequency / blur->down;
    const double detail = response_at(blur, low) / response_at(&box, low),
                 alias = fmax(0.01, response_at(blur, high) / response_at(&box, high));
    const double decay = fmax(0, log(detail / alias)) / (pow(alias_frequency, 2) - pow(detail_frequency, 2));
    const double boost = detail * exp(decay * pow(detail_frequency, 2));
    cbl_outputs_of_blur(outputs,
                        (cbl_blur){.optics = sqrt(decay / 2) / M_PI,
                                   .sharpening = (boost - 1) / pow(2 * sin(M_PI * detail_frequency), 2)});
}

double blur_distance(const float *best, const float *outputs, float *gradient)
{
    const float shape = outputs[CBL_BLUR_SHARPENING] - best[CBL_BLUR_SHARPENING],
                width = outputs[CBL_BLUR_OPTICS] - best[CBL_BLUR_OPTICS] - undone_steps * shape;
    gradient[CBL_BLUR_OPTICS] = width;
    gradient[CBL_BLUR_SHARPENING] = shape_weight * shape - undone_steps * width;
    return (width * width + shape_weight * shape * shape) / 2;
}
