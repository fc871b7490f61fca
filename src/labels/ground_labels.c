#include "labels/ground_labels.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

/* Rows and columns are clamped to this, so that their differences fit an int. */
static const double MAX_COORDINATE = 5e8;

static int compare_positions(const cbl_ground_label *a, int plane, int row, int col)
{
    return a->plane != plane ? a->plane - plane : a->row != row ? a->row - row : a->col - col;
}

static int compare_labels(const void *first, const void *second)
{
    const cbl_ground_label *a = first, *b = second;
    const int order = compare_positions(a, b->plane, b->row, b->col);
    return order ? order : a->index - b->index;
}

static double determinant(const double *t)
{
    return t[1] * t[5] - t[2] * t[4];
}

static int coarsest_on_map(const cbl_placed_labels *cubes, int count, int map)
{
    int best = -1;
    for (int c = 0; c < count; c++)
        if (cubes[c].map == map &&
            (best < 0 || fabs(determinant(cubes[c].transform)) > fabs(determinant(cubes[best].transform))))
            best = c;
    return best;
}

/* Moves a label from the grid of one transform to that of another. */
static void regrid(cbl_ground_label *label, const double *from, const double *to)
{
    const double across = label->col + 0.5, down = label->row + 0.5;
    const double x = from[0] - to[0] + across * from[1] + down * from[2];
    const double y = from[3] - to[3] + across * from[4] + down * from[5];
    label->col = (int)fmax(-MAX_COORDINATE,
                           fmin(MAX_COORDINATE, floor((x * to[5] - y * to[2]) / determinant(to) + 1e-3)));
    label->row = (int)fmax(-MAX_COORDINATE,
                           fmin(MAX_COORDINATE, floor((y * to[1] - x * to[4]) / determinant(to) + 1e-3)));
}

cbl_status cbl_ground_labels_new(cbl_ground_labels *ground, cbl_pool *pool, const cbl_job *job,
                                 const cbl_placed_labels *cubes, int count, const cbl_classes *classes,
                                 cbl_error *err)
{
    size_t total = 0;
    for (int c = 0; c < count; c++) total += cubes[c].labels->count;
    CBL_TRY(
        cbl_require_memory(job, (double)total * CBL_GROUND_LABEL_BYTES, "finding the labels' regions", err));
    if (total > INT_MAX) return cbl_fail(err, CBL_ERR_INPUT, "there are over %d labelled pixels", INT_MAX);
    *ground = (cbl_ground_labels){.class_count = classes->count,
                                  .cube_count = count,
                                  .items = CBL_NEW(pool, cbl_ground_label, total),
                                  .class_sizes = CBL_NEW(pool, int, classes->count)};
    if (pool->failed) return cbl_out_of_memory(err);

    for (int c = 0; c < count; c++) {
        const int plane = coarsest_on_map(cubes, count, cubes[c].map);
        const cbl_labels *labels = cubes[c].labels;
        for (const cbl_label *own = labels->items; own < labels->items + labels->count; own++) {
            cbl_ground_label label = {.plane = plane,
                                      .row = own->row,
                                      .col = own->col,
                                      .class_index = cbl_class_index(classes, own->id),
                                      .cube = c,
                                      .feature = own->feature,
                                      .index = ground->count};
            if (plane != c && determinant(cubes[plane].transform) != 0)
                regrid(&label, cubes[c].transform, cubes[plane].transform);
            ground->class_sizes[label.class_index]++;
            ground->items[ground->count++] = label;
        }
    }
    if (count > 1) qsort(ground->items, total, sizeof *ground->items, compare_labels);
    return CBL_OK;
}

int cbl_ground_labels_seek(const cbl_ground_labels *ground, int *cursor, const cbl_ground_label *from,
                           int down, int right)
{
    while (*cursor < ground->count &&
           compare_positions(&ground->items[*cursor], from->plane, from->row + down, from->col + right) < 0)
        ++*cursor;
    return *cursor;
}

const cbl_ground_label *cbl_ground_label_in_row(const cbl_ground_labels *ground, int index,
                                                const cbl_ground_label *from, int down)
{
    if (index < 0 || index >= ground->count) return NULL;
    const cbl_ground_label *label = &ground->items[index];
    return label->plane == from->plane && label->row == from->row + down ? label : NULL;
}

/* `cursors` points to the middle of an array that has a cursor for each row from -max to max. */
static int distance_to(const cbl_ground_labels *targets, int *cursors, const cbl_ground_label *from, int max)
{
    int best = max + 1;
    for (int step = 0; (step + 1) / 2 < best; step++) {
        const int down = step % 2 ? (step + 1) / 2 : -step / 2; /* 0, 1, -1, 2, ... */
        const int next = cbl_ground_labels_seek(targets, &cursors[down], from, down, 0);
        for (int i = next - 1; i <= next; i++) {
            const cbl_ground_label *label = cbl_ground_label_in_row(targets, i, from, down);
            if (label) best = CBL_MIN(best, CBL_MAX(abs(down), abs(label->col - from->col)));
        }
    }
    return best;
}

cbl_status cbl_ground_labels_distances(int *distances, const cbl_ground_labels *ground, const bool *marked,
                                       int max, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_ground_labels targets = {0};
    for (int i = 0; i < ground->count; i++) targets.count += marked[i];
    targets.items = CBL_NEW(&pool, cbl_ground_label, targets.count);
    int *cursors = CBL_NEW(&pool, int, 2 * max + 1);
    const cbl_status status = pool.failed ? cbl_out_of_memory(err) : CBL_OK;
    if (!status) {
        for (int i = 0, filled = 0; i < ground->count; i++)
            if (marked[i]) targets.items[filled++] = ground->items[i];
        for (int i = 0; i < ground->count; i++)
            distances[i] = marked[i] ? 0 : distance_to(&targets, cursors + max, &ground->items[i], max);
    }
    cbl_pool_free(&pool);
    return status;
}
