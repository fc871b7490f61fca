/* Each label looks for its nearest neighbour in each of four quadrants (a Yao graph), and joins it if it has
 * the same class. That follows the labels' own spacing: one pixel in a hundred still makes whole fields,
 * while small fields of one class do not merge across the others between them. */
#include "labels/regions.h"

#include <limits.h>
#include <stdlib.h>

#include "base/numbers.h"

enum {
    MIN_BLOB_SIZE = 9,    /* fewer touching pixels are taken for scattered ones that happen to touch */
    DRAWN_REACH = 6,      /* the widest gap between drawn blobs of one region: a road or a hedge */
    SCATTERED_REACH = 20, /* the same for a scattered label, or for the pieces of one polygon */
    MIN_BLOCK_SIDE = 16,  /* pixels */
    MANY_REGIONS = 100,   /* with this many, small drawn regions are merged by blocks too */
};

/* Joins the labels of one class and one feature that touch. Marks in `filled` each label that completes a
 * 2 x 2 square of them, which never happens in a thin line. */
static void join_touching(cbl_partition *touching, bool *filled, const cbl_ground_labels *ground)
{
    int cursors[2] = {0};
    for (int i = 0; i < ground->count; i++) {
        const cbl_ground_label *label = &ground->items[i], *other;
        int before = 0;
        for (int up = 0; up < 2; up++) {
            int j = cbl_ground_labels_seek(ground, &cursors[up], label, -up, -1);
            for (; j < i && (other = cbl_ground_label_in_row(ground, j, label, -up)) &&
                   other->col <= label->col + 1;
                 j++) {
                if (other->class_index != label->class_index || other->feature != label->feature) continue;
                cbl_partition_join(touching, i, j);
                before |= 1 << (3 * up + other->col - label->col + 1);
            }
        }
        const int left = 1, above_left = 1 << 3, above = 1 << 4, corner = left | above_left | above;
        filled[i] = (before & corner) == corner;
    }
}

static cbl_status find_blobs(cbl_regions *r, cbl_pool *scratch, const cbl_ground_labels *ground,
                             cbl_error *err)
{
    cbl_partition touching = cbl_partition_new(scratch, ground->count);
    if (!touching.of) return cbl_out_of_memory(err);
    join_touching(&touching, r->drawn, ground);
    cbl_partition_number(&touching, ground->count);
    const cbl_members members = cbl_partition_members(&touching, ground->count, scratch);
    if (scratch->failed) return cbl_out_of_memory(err);

    for (int p = 0; p < touching.count; p++) {
        const int *own = members.items + members.starts[p], size = cbl_part_size(&members, p);
        const bool polygon = ground->items[own[0]].feature && size > 1,
                   whole = polygon || size >= MIN_BLOB_SIZE;
        bool filled = polygon;
        for (int i = 0; i < size; i++) filled |= r->drawn[own[i]];
        for (int i = 0; i < size; i++) {
            r->drawn[own[i]] = whole && filled;
            if (whole) cbl_partition_join(&r->blobs, own[0], own[i]);
            cbl_partition_join(&r->regions, own[0], own[i]);
        }
    }
    cbl_partition_number(&r->blobs, ground->count);
    return CBL_OK;
}

typedef struct {
    int index, square; /* the squared distance */
} neighbour;

static void keep_nearer(neighbour *best, const cbl_ground_labels *ground, int index,
                        const cbl_ground_label *from, int down)
{
    const cbl_ground_label *label = cbl_ground_label_in_row(ground, index, from, down);
    if (!label || abs(label->col - from->col) > SCATTERED_REACH) return;
    const int square = down * down + (label->col - from->col) * (label->col - from->col);
    if (square < best->square) *best = (neighbour){index, square};
}

/* The quadrants turn like a pinwheel, so that each has one of the four axes. */
static void find_neighbours(neighbour nearest[4], const cbl_ground_labels *ground, int i, int cursors[][2])
{
    const cbl_ground_label *label = &ground->items[i];
    for (int q = 0; q < 4; q++) nearest[q] = (neighbour){-1, SCATTERED_REACH * SCATTERED_REACH + 1};
    keep_nearer(&nearest[0], ground, i + 1, label, 0);
    keep_nearer(&nearest[2], ground, i - 1, label, 0);
    for (int rows = 1; rows <= SCATTERED_REACH; rows++) {
        if (rows * rows < CBL_MAX(nearest[0].square, nearest[1].square)) {
            const int next = cbl_ground_labels_seek(ground, &cursors[rows][0], label, rows, 1);
            keep_nearer(&nearest[0], ground, next, label, rows);
            keep_nearer(&nearest[1], ground, next - 1, label, rows);
        }
        if (rows * rows < CBL_MAX(nearest[2].square, nearest[3].square)) {
            const int next = cbl_ground_labels_seek(ground, &cursors[rows][1], label, -rows, 0);
            keep_nearer(&nearest[2], ground, next - 1, label, -rows);
            keep_nearer(&nearest[3], ground, next, label, -rows);
        }
    }
}

static void join_neighbours(cbl_regions *r, const cbl_ground_labels *ground)
{
    int cursors[SCATTERED_REACH + 1][2] = {0};
    for (int i = 0; i < ground->count; i++) {
        neighbour nearest[4];
        find_neighbours(nearest, ground, i, cursors);
        for (const neighbour *n = nearest; n < nearest + 4; n++) {
            if (n->index < 0) continue;
            const cbl_ground_label *a = &ground->items[i], *b = &ground->items[n->index];
            const bool apart = r->drawn[i] && r->drawn[n->index] && (!a->feature || a->feature != b->feature);
            if (a->class_index == b->class_index && (!apart || n->square <= DRAWN_REACH * DRAWN_REACH))
                cbl_partition_join(&r->regions, i, n->index);
        }
    }
    cbl_partition_number(&r->regions, ground->count);
}

static cbl_window bounds_of(const cbl_regions *r, const cbl_ground_labels *ground, int region)
{
    const int *own = r->members.items + r->members.starts[region], size = cbl_part_size(&r->members, region);
    const int top = ground->items[own[0]].row, bottom = ground->items[own[size - 1]].row;
    int left = INT_MAX, right = INT_MIN;
    for (int i = 0; i < size; i++) {
        left = CBL_MIN(left, ground->items[own[i]].col);
        right = CBL_MAX(right, ground->items[own[i]].col);
    }
    return (cbl_window){top, left, bottom - top + 1, right - left + 1};
}

cbl_status cbl_regions_find(cbl_regions *r, cbl_pool *pool, const cbl_ground_labels *ground, cbl_error *err)
{
    *r = (cbl_regions){.blobs = cbl_partition_new(pool, ground->count),
                       .regions = cbl_partition_new(pool, ground->count),
                       .drawn = CBL_NEW(pool, bool, ground->count)};
    if (pool->failed) return cbl_out_of_memory(err);
    cbl_pool scratch = {0};
    const cbl_status status = find_blobs(r, &scratch, ground, err);
    cbl_pool_free(&scratch);
    CBL_TRY(status);
    join_neighbours(r, ground);
    r->members = cbl_partition_members(&r->regions, ground->count, pool);
    r->spans = CBL_NEW(pool, int, r->regions.count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (int region = 0; region < r->regions.count; region++) {
        const cbl_window box = bounds_of(r, ground, region);
        r->spans[region] = CBL_MAX(box.rows, box.cols);
    }
    return CBL_OK;
}

/* A label, and the block that it is assigned to. */
typedef struct {
    int plane, row, col, label;
} block_entry;

int cbl_block_side(int margin)
{
    return CBL_MAX(MIN_BLOCK_SIDE, margin + 1);
}

static block_entry block_of(const cbl_ground_labels *ground, int label, int row, int col, int side)
{
    return (block_entry){.plane = ground->items[label].plane,
                         .row = row / side - (row % side < 0),
                         .col = col / side - (col % side < 0),
                         .label = label};
}

static int compare_blocks(const void *first, const void *second)
{
    const block_entry *a = first, *b = second;
    return a->plane != b->plane ? a->plane - b->plane : a->row != b->row ? a->row - b->row : a->col - b->col;
}

/* Joins the labels that are assigned to the same block, numbers the units, and frees the entries. */
static void join_blocks(cbl_partition *units, const cbl_ground_labels *ground, block_entry *entries,
                        int count)
{
    qsort(entries, count, sizeof *entries, compare_blocks);
    for (int i = 1; i < count; i++)
        if (!compare_blocks(&entries[i - 1], &entries[i]))
            cbl_partition_join(units, entries[i - 1].label, entries[i].label);
    free(entries);
    cbl_partition_number(units, ground->count);
}

cbl_status cbl_regions_gather(cbl_partition *units, cbl_pool *pool, const cbl_regions *r,
                              const cbl_ground_labels *ground, int side, cbl_error *err)
{
    *units = cbl_partition_new(pool, ground->count);
    block_entry *entries = units->of ? calloc(r->regions.count + 1, sizeof *entries) : NULL;
    if (!entries) return cbl_out_of_memory(err);
    int count = 0;
    for (int region = 0; region < r->regions.count; region++) {
        const int *own = r->members.items + r->members.starts[region];
        bool drawn = false;
        for (int i = 0; i < cbl_part_size(&r->members, region); i++) {
            cbl_partition_join(units, own[0], own[i]);
            drawn |= r->drawn[own[i]];
        }
        if (r->spans[region] > side || (drawn && r->regions.count < MANY_REGIONS)) continue;
        const cbl_window box = bounds_of(r, ground, region);
        entries[count++] = block_of(ground, own[0], box.row + box.rows / 2, box.col + box.cols / 2, side);
    }
    join_blocks(units, ground, entries, count);
    return CBL_OK;
}

cbl_status cbl_regions_cut(cbl_partition *units, cbl_pool *pool, const cbl_regions *r,
                           const cbl_ground_labels *ground, int side, cbl_error *err)
{
    *units = cbl_partition_new(pool, ground->count);
    block_entry *entries = units->of ? calloc(ground->count + 1, sizeof *entries) : NULL;
    if (!entries) return cbl_out_of_memory(err);
    for (int i = 0; i < ground->count; i++) {
        const cbl_ground_label *label = &ground->items[i];
        entries[i] = r->drawn[i] ? (block_entry){.plane = -1, .row = r->blobs.of[i], .label = i}
                                 /* a block of its own */
                                 : block_of(ground, i, label->row, label->col, side);
    }
    join_blocks(units, ground, entries, ground->count);
    return CBL_OK;
}
