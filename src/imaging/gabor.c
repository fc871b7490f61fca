#include "imaging/gabor.h"

#include <math.h>

enum { REAL, IMAGINARY, ENVELOPE, PARTS };

/* The envelope's deviation in wavelengths, for a bandwidth of one octave, and its aspect ratio. See
 * gabor.h. */
static const double SPREAD = 0.56, ASPECT = 0.5;

typedef struct cbl_gabor_tap {
    float parts[PARTS][CBL_GABOR_ANGLES];
} tap;

int cbl_gabor_reach(double frequency)
{
    return (int)ceil(2 * SPREAD / frequency / ASPECT);
}

cbl_status cbl_gabor_new(cbl_gabor *bank, cbl_pool *pool, double frequency, cbl_error *err)
{
    const int reach = cbl_gabor_reach(frequency);
    const double s = SPREAD / frequency;
    tap *next = CBL_NEW(pool, tap, 2 * reach + 1, 2 * reach + 1);
    if (!next) return cbl_out_of_memory(err);
    *bank = (cbl_gabor){reach, next};
    for (int y = -reach; y <= reach; y++)
        for (int x = -reach; x <= reach; x++, next++)
            for (int a = 0; a < CBL_GABOR_ANGLES; a++) {
                const double t = M_PI * a / CBL_GABOR_ANGLES;
                const double u = x * cos(t) + y * sin(t), v = ASPECT * (y * cos(t) - x * sin(t));
                const double envelope = exp(-(u * u + v * v) / (2 * s * s));
                next->parts[REAL][a] = (float)(envelope * cos(2 * M_PI * frequency * u));
                next->parts[IMAGINARY][a] = (float)(envelope * sin(2 * M_PI * frequency * u));
                next->parts[ENVELOPE][a] = (float)envelope;
            }
    return CBL_OK;
}

/* The sum of the taps that fall on data, each times that pixel's `channel`, or times 1 if that is negative.
 */
static tap correlate(const cbl_gabor *bank, const cbl_tile *in, int row, int col, int channel)
{
    const cbl_window near = cbl_window_grow((cbl_window){row, col, 1, 1}, bank->reach, in->window);
    const ptrdiff_t side = 2 * bank->reach + 1;
    tap sum = {0};
    for (int i = near.row; i < near.row + near.rows; i++) {
        const tap *taps = bank->taps + (i - row + bank->reach) * side + (near.col - col + bank->reach);
        const bool *valid = in->valid + cbl_tile_index(in, i, near.col);
        const float *pixel = cbl_tile_pixel(in, i, near.col);
        for (int j = 0; j < near.cols; j++, pixel += in->bands) {
            if (!valid[j]) continue;
            const float value = channel < 0 ? 1 : pixel[channel];
            for (int p = 0; p < PARTS; p++)
                for (int a = 0; a < CBL_GABOR_ANGLES; a++) sum.parts[p][a] += value * taps[j].parts[p][a];
        }
    }
    return sum;
}

static void respond(float *to, const cbl_gabor *bank, const cbl_tile *in, int channels, int row, int col)
{
    const tap flat = correlate(bank, in, row, col, -1);
    for (int c = 0; c < channels; c++) {
        const tap sum = correlate(bank, in, row, col, c);
        for (int a = 0; a < CBL_GABOR_ANGLES; a++) {
            const float mean = sum.parts[ENVELOPE][a] / flat.parts[ENVELOPE][a];
            *to++ = hypotf(sum.parts[REAL][a] - mean * flat.parts[REAL][a],
                           sum.parts[IMAGINARY][a] - mean * flat.parts[IMAGINARY][a]) /
                    flat.parts[ENVELOPE][a];
        }
    }
}

void cbl_gabor_filter(const cbl_gabor *bank, const cbl_tile *in, int channels, cbl_tile *out, int first,
                      int threads)
{
    const cbl_window w = out->window;
#pragma omp parallel for num_threads(threads)
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (out->valid[cbl_tile_index(out, row, col)])
                respond(cbl_tile_pixel(out, row, col) + first, bank, in, channels, row, col);
}

void cbl_gabor_kernels(const cbl_gabor *bank, bool imaginary, float *kernels)
{
    const int count = (2 * bank->reach + 1) * (2 * bank->reach + 1), part = imaginary ? IMAGINARY : REAL;
    for (int a = 0; a < CBL_GABOR_ANGLES; a++) {
        double sum = 0, envelope = 0;
        for (int t = 0; t < count; t++) {
            sum += bank->taps[t].parts[part][a];
            envelope += bank->taps[t].parts[ENVELOPE][a];
        }
        for (const tap *t = bank->taps; t < bank->taps + count; t++)
            *kernels++ = (float)((t->parts[part][a] - t->parts[ENVELOPE][a] * sum / envelope) / envelope);
    }
}
