/* Maps a cube in windows of 32 x 32 pixels, with a model that is read and packed only once.
 *
 *     open_model MODEL CUBE
 *
 * It prints the pixels of each class, and the time for a window. To show what the open model saves, it then
 * does the same while opening the model anew for each window. */
#include <cubelens.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SIDE = 32 };

typedef struct {
    const char *model_path;
    cbl_model *model;
    cbl_cube *cube;
    long pixels[UINT16_MAX + 1]; /* for each class id */
} mapping;

static int min(int a, int b)
{
    return a < b ? a : b;
}

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* The window gets the classes that a map of the whole cube has there. */
static cbl_status map_window(mapping *m, int row, int col, cbl_error *err)
{
    const cbl_image *cube = cbl_cube_get_info(m->cube);
    const int rows = min(SIDE, cube->rows - row), cols = min(SIDE, cube->cols - col);
    const size_t pixels = (size_t)rows * cols;
    uint16_t ids[SIDE * SIDE];
    const cbl_status status =
        cbl_model_classify_window(m->model, m->cube, row, col, rows, cols, ids, pixels, NULL, err);
    if (status) return status;
    for (size_t i = 0; i < pixels; i++) m->pixels[ids[i]]++;
    return CBL_OK;
}

static cbl_status map_cube(mapping *m, bool reopen, cbl_error *err)
{
    const cbl_image *cube = cbl_cube_get_info(m->cube);
    const double start = milliseconds();
    int windows = 0;
    memset(m->pixels, 0, sizeof m->pixels);
    for (int row = 0; row < cube->rows; row += SIDE)
        for (int col = 0; col < cube->cols; col += SIDE, windows++) {
            if (reopen) cbl_model_free(m->model);
            cbl_status status = reopen ? cbl_model_open(&m->model, m->model_path, NULL, err) : CBL_OK;
            if (!status) status = map_window(m, row, col, err);
            if (status) return status;
        }
    printf("%.2f ms a window, with the model opened %s\n", (milliseconds() - start) / windows,
           reopen ? "each time" : "once");
    return CBL_OK;
}

static cbl_status run(mapping *m, cbl_error *err)
{
    const cbl_model_info model = cbl_model_get_info(m->model);
    const cbl_status status = map_cube(m, false, err);
    if (status) return status;
    for (int k = 0; k < model.class_count; k++)
        printf("class %d: %ld pixels\n", model.classes[k].id, m->pixels[model.classes[k].id]);
    printf("unknown or without data: %ld pixels\n", m->pixels[0]);
    return map_cube(m, true, err);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: open_model MODEL CUBE\n");
        return 2;
    }
    static mapping m;
    m.model_path = argv[1];
    cbl_error err;
    cbl_status status = cbl_model_open(&m.model, m.model_path, NULL, &err);
    if (!status) status = cbl_cube_open(&m.cube, argv[2], NULL, &err);
    if (!status) status = run(&m, &err);
    if (status) fprintf(stderr, "%s\n", err.message);
    cbl_cube_free(m.cube);
    cbl_model_free(m.model);
    return status != CBL_OK;
}
