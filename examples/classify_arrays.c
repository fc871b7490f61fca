/* Trains a classifier on one capture and maps the next, with the cubes and the model all in memory. */
#include <cubelens.h>
#include <stdio.h>

enum { ROWS = 12, COLS = 20, BANDS = 8, LEAF = 1, SOIL = 2 };

static float values[ROWS][COLS][BANDS];
static const cbl_image cube = {
    .data = values, .type = CBL_FLOAT32, .rows = ROWS, .cols = COLS, .bands = BANDS};

/* Stands in for a camera: leaf to the left of `edge`, and soil to the right. */
static void capture(int edge)
{
    for (int r = 0; r < ROWS; r++)
        for (int c = 0; c < COLS; c++)
            for (int b = 0; b < BANDS; b++) {
                const float leaf = b < BANDS / 2 ? 0.1F : 0.6F, soil = 0.2F + 0.02F * b;
                values[r][c][b] = (c < edge ? leaf : soil) + 0.002F * ((r * 7 + c * c * 3 + b * r * c) % 11);
            }
}

static cbl_status train(cbl_result **trained, cbl_error *err)
{
    static uint8_t ids[ROWS][COLS]; /* 0 is unlabelled */
    for (int r = 0; r < ROWS; r++)
        for (int c = r % 2; c < COLS; c += 2) ids[r][c] = c < 10 ? LEAF : SOIL;
    const cbl_image labels = {.data = ids, .type = CBL_UINT8, .rows = ROWS, .cols = COLS, .bands = 1};
    capture(10);

    cbl_options *options = cbl_options_new();
    cbl_status status = cbl_options_add_image(options, "<cube>", &cube, err);
    if (!status) status = cbl_options_add_image(options, "<labels>", &labels, err);
    if (!status) status = cbl_options_add_output(options, "<model>", err);
    if (!status) status = cbl_options_set(options, "labels", "<labels>", err);
    if (!status) status = cbl_train_classifier("<cube>", "<model>", options, trained, err);
    cbl_options_free(options);
    return status;
}

/* `model` could also be the bytes of a file from `cubelens train classifier`. */
static cbl_status predict(const void *model, size_t size, cbl_error *err)
{
    capture(5);
    const cbl_image *map = NULL;
    cbl_result *result = NULL;
    cbl_options *options = cbl_options_new();
    cbl_status status = cbl_options_add_model(options, "<model>", model, size, err);
    if (!status) status = cbl_options_set(options, "model", "<model>", err);
    if (!status) status = cbl_classify_image(&cube, NULL, &map, options, &result, err);
    for (int p = 0; !status && p < ROWS * COLS; p++)
        printf("%d%s", ((const uint8_t *)map->data)[p], (p + 1) % COLS ? "" : "\n");
    cbl_result_free(result);
    cbl_options_free(options);
    return status;
}

int main(void)
{
    cbl_error err;
    cbl_result *trained = NULL;
    cbl_status status = train(&trained, &err);
    size_t size;
    const void *model = cbl_result_model(trained, "<model>", &size);
    if (!status) status = predict(model, size, &err);
    if (status) fprintf(stderr, "%s\n", err.message);
    cbl_result_free(trained);
    return status != CBL_OK;
}
