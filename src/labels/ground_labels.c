#include "labels/ground_labels.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

/* In pixels of a plane, so that differences fit an int. */
static const double FARTHEST = 5e8;

static int compare_places(const cbl_site *a, int plane, int row, int col)
{
    return a->plane != plane ? a->plane - plane : a->row != row ? a->row - row : a->col - col;
}

static int compare_sites(const void *first, const void *second)
{
    const cbl_site *a = first, *b = second;
    const int order = compare_places(a, b->plane, b->row, b->col);
    return order ? order : a->label - b->label;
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

/* Moves a site from the grid of one transform to that of another. */
static void regrid(cbl_site *site, const double *from, const double *to)
{
    const double across = site->col + 0.5, down = site->row + 0.5;
    const double x = from[0] - to[0] + across * from[1] + down * from[2];
    const double y = from[3] - to[3] + across * from[4] + down * from[5];
    site->col = (int)fmax(-FARTHEST, fmin(FARTHEST, floor((x * to[5] - y * to[2]) / determinant(to) + 1e-3)));
    site->row = (int)fmax(-FARTHEST, fmin(FARTHEST, floor((y * to[1] - x * to[4]) / determinant(to) + 1e-3)));
}

cbl_status cbl_sites_of_labels(cbl_sites *sites, cbl_pool *pool, const cbl_job *job,
                               const cbl_placed_labels *cubes, int count, const cbl_classes *classes,
                               cbl_error *err)
{
    size_t total = 0;
    for (int c = 0; c < count; c++) total += cubes[c].labels->count;
    CBL_TRY(cbl_require_memory(job, (double)total * CBL_SITE_BYTES, "finding the labels' regions", err));
    if (total > INT_MAX) return cbl_fail(err, CBL_ERR_INPUT, "there are over %d labelled pixels", INT_MAX);
    *sites = (cbl_sites){0, classes->count, count, CBL_NEW(pool, cbl_site, total),
                         CBL_NEW(pool, int, classes->count)};
    if (pool->failed) return cbl_out_of_memory(err);

    for (int c = 0; c < count; c++) {
        const int plane = coarsest_on_map(cubes, count, cubes[c].map);
        const cbl_labels *labels = cubes[c].labels;
        for (const cbl_label *label = labels->items; label < labels->items + labels->count; label++) {
            cbl_site site = {plane, label->row,     label->col,  cbl_class_index(classes, label->id),
                             c,     label->feature, sites->count};
            if (plane != c && determinant(cubes[plane].transform) != 0)
                regrid(&site, cubes[c].transform, cubes[plane].transform);
            sites->class_sizes[site.class_index]++;
            sites->items[sites->count++] = site;
        }
    }
    if (count > 1) qsort(sites->items, total, sizeof *sites->items, compare_sites);
    return CBL_OK;
}

int cbl_sites_seek(const cbl_sites *sites, int *cursor, const cbl_site *from, int down, int right)
{
    while (*cursor < sites->count &&
           compare_places(&sites->items[*cursor], from->plane, from->row + down, from->col + right) < 0)
        ++*cursor;
    return *cursor;
}

const cbl_site *cbl_site_in_row(const cbl_sites *sites, int index, const cbl_site *from, int down)
{
    if (index < 0 || index >= sites->count) return NULL;
    const cbl_site *site = &sites->items[index];
    return site->plane == from->plane && site->row == from->row + down ? site : NULL;
}

/* `cursors` points to the middle of one for each row from -most to most. */
static int distance_to(const cbl_sites *targets, int *cursors, const cbl_site *from, int most)
{
    int best = most + 1;
    for (int step = 0; (step + 1) / 2 < best; step++) {
        const int down = step % 2 ? (step + 1) / 2 : -step / 2; /* 0, 1, -1, 2, ... */
        const int next = cbl_sites_seek(targets, &cursors[down], from, down, 0);
        for (int i = next - 1; i <= next; i++) {
            const cbl_site *site = cbl_site_in_row(targets, i, from, down);
            if (site) best = CBL_MIN(best, CBL_MAX(abs(down), abs(site->col - from->col)));
        }
    }
    return best;
}

cbl_status cbl_sites_distances(int *distances, const cbl_sites *sites, const bool *marked, int most,
                               cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_sites targets = {0};
    for (int i = 0; i < sites->count; i++) targets.count += marked[i];
    targets.items = CBL_NEW(&pool, cbl_site, targets.count);
    int *cursors = CBL_NEW(&pool, int, 2 * most + 1);
    const cbl_status status = pool.failed ? cbl_out_of_memory(err) : CBL_OK;
    for (int i = 0, filled = 0; i < sites->count && !status; i++)
        if (marked[i]) targets.items[filled++] = sites->items[i];
    for (int i = 0; i < sites->count && !status; i++)
        distances[i] = marked[i] ? 0 : distance_to(&targets, cursors + most, &sites->items[i], most);
    cbl_pool_free(&pool);
    return status;
}
