#include "upscale/guide/displacement.h"

#include <string.h>

#include "base/numbers.h"
#include "linalg/banded.h"
#include "linalg/cholesky.h"

enum { AFFINE_TERMS = 6, NO_FOLD = -1 };
static const double stiffnesses[] = {100, 10, 1, 0.1, 0.01};
/* This share of the mean H draws a fit towards no displacement, where the blocks leave it open. */
static const double ridge = 1e-6;
/* A richer model is kept if the held-out cost falls by this much for each pixel, and by so many standard
 * errors. */
static const double min_gain = 0.005, min_standard_errors = 0.5;
/* It must also move the blocks by this many pixels, as an RMS. Less may come from the edges, or the blur. */
static const double min_move = 0.015;

static double cost_of(const cbl_block_cost *b, cbl_point d)
{
    return (b->xx * d.x * d.x + b->yy * d.y * d.y) / 2 + b->xy * d.x * d.y - b->pull.x * d.x -
           b->pull.y * d.y;
}

/* The sum over the blocks of H's mean eigenvalue. */
static double total_curvature(cbl_block_costs costs)
{
    double sum = 0;
    for (int i = 0; i < costs.count; i++) sum += (costs.blocks[i].xx + costs.blocks[i].yy) / 2;
    return sum;
}

/* Fits the first `count` of the terms: two shifts, a change of scale, a rotation and two shears. */
static void fit_affine(cbl_spline *spline, cbl_block_costs costs, int count, int held_out)
{
    const cbl_point centre = {(spline->cols - 2) * spline->cell.x / 2,
                              (spline->rows - 2) * spline->cell.y / 2};
    const double unit = 1 / hypot(centre.x, centre.y);
    double matrix[AFFINE_TERMS * AFFINE_TERMS] = {0}, a[AFFINE_TERMS] = {0};
    for (const cbl_block_cost *b = costs.blocks; b < costs.blocks + costs.count; b++) {
        if (b->fold == held_out) continue;
        const double x = unit * (b->at.x - centre.x), y = unit * (b->at.y - centre.y);
        const cbl_point terms[AFFINE_TERMS] = {{1, 0}, {0, 1}, {x, y}, {-y, x}, {x, -y}, {y, x}};
        for (int i = 0; i < count; i++) {
            const cbl_point t = terms[i], h = {b->xx * t.x + b->xy * t.y, b->xy * t.x + b->yy * t.y};
            a[i] += b->pull.x * t.x + b->pull.y * t.y;
            for (int j = 0; j <= i; j++) matrix[i * count + j] += h.x * terms[j].x + h.y * terms[j].y;
        }
    }
    const double diagonal = ridge * total_curvature(costs);
    for (int i = 0; i < count; i++) matrix[i * count + i] += diagonal;
    if (cbl_cholesky(matrix, count))
        cbl_cholesky_solve(matrix, count, a, 1);
    else
        memset(a, 0, sizeof a);
    const cbl_affine_map linear = {.across = {unit * (a[2] + a[4]), unit * (a[3] + a[5])},
                                   .down = {unit * (a[5] - a[3]), unit * (a[2] - a[4])}};
    cbl_spline_set_affine(spline, cbl_affine_through(linear, centre, (cbl_point){a[0], a[1]}));
}

/* Adds the cost d' H d / 2 of the displacement d = the sum of weights[i] nodes[i]. The unknowns 2 n and 2 n +
 * 1 are the x and the y of node n. */
static void add_cost(const cbl_banded *matrix, const cbl_spline_terms *terms, int count,
                     const cbl_block_cost *h)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++) {
            const int row = 2 * terms->nodes[i], col = 2 * terms->nodes[j];
            if (col > row) continue;
            const double weight = terms->weights[i] * terms->weights[j];
            *cbl_banded_at(matrix, row, col) += weight * h->xx;
            *cbl_banded_at(matrix, row + 1, col) += weight * h->xy;
            *cbl_banded_at(matrix, row + 1, col + 1) += weight * h->yy;
            if (col < row) *cbl_banded_at(matrix, row, col + 1) += weight * h->xy;
        }
}

/* Penalises the squares of the nodes' second differences, which are 0 for an affine map. */
static void add_bending(const cbl_banded *matrix, const cbl_spline *spline, double stiffness)
{
    static const struct {
        int count, rows[4], cols[4];
        double weights[4];
    } differences[] = {{3, {0, 0, 0}, {0, 1, 2}, {1, -2, 1}},
                       {3, {0, 1, 2}, {0, 0, 0}, {1, -2, 1}},
                       {4, {0, 0, 1, 1}, {0, 1, 0, 1}, {M_SQRT2, -M_SQRT2, -M_SQRT2, M_SQRT2}}};
    for (int d = 0; d < CBL_COUNT(differences); d++) {
        const int count = differences[d].count, *rows = differences[d].rows, *cols = differences[d].cols;
        cbl_spline_terms terms;
        memcpy(terms.weights, differences[d].weights, sizeof differences[d].weights);
        for (int row = 0; row + rows[count - 1] < spline->rows; row++)
            for (int col = 0; col + cols[count - 1] < spline->cols; col++) {
                for (int i = 0; i < count; i++)
                    terms.nodes[i] = cbl_spline_index(spline, row + rows[i], col + cols[i]);
                add_cost(matrix, &terms, count, &(cbl_block_cost){.xx = stiffness, .yy = stiffness});
            }
    }
}

static cbl_status fit_smooth(cbl_spline *spline, cbl_block_costs costs, double stiffness, int held_out,
                             cbl_error *err)
{
    const int nodes = spline->rows * spline->cols;
    cbl_pool pool = {0};
    cbl_banded matrix = {.size = 2 * nodes, .reach = 4 * CBL_MIN(spline->rows, spline->cols) + 5};
    matrix.values = CBL_NEW(&pool, double, matrix.size, matrix.reach + 1);
    if (!matrix.values) return cbl_out_of_memory(err);
    double side[2 * CBL_MAX_SPLINE_NODES] = {0};
    for (const cbl_block_cost *b = costs.blocks; b < costs.blocks + costs.count; b++) {
        if (b->fold == held_out) continue;
        const cbl_spline_terms terms = cbl_spline_terms_at(spline, b->at);
        add_cost(&matrix, &terms, CBL_SPLINE_TERMS, b);
        for (int i = 0; i < CBL_SPLINE_TERMS; i++) {
            side[2 * terms.nodes[i]] += terms.weights[i] * b->pull.x;
            side[2 * terms.nodes[i] + 1] += terms.weights[i] * b->pull.y;
        }
    }
    const double curvature = total_curvature(costs) / nodes;
    add_bending(&matrix, spline, stiffness * curvature);
    for (int i = 0; i < matrix.size; i++) *cbl_banded_at(&matrix, i, i) += ridge * curvature;
    if (!cbl_banded_solve(&matrix, side)) memset(side, 0, sizeof side);
    for (int n = 0; n < nodes; n++) spline->nodes[n] = (cbl_point){side[2 * n], side[2 * n + 1]};
    cbl_pool_free(&pool);
    return CBL_OK;
}

static cbl_status fit(cbl_spline *spline, cbl_block_costs costs, cbl_displacement_model model, int held_out,
                      cbl_error *err)
{
    static const int terms[] = {[CBL_SHIFT] = 2, [CBL_SIMILARITY] = 4, [CBL_AFFINE] = AFFINE_TERMS};
    if (model.kind == CBL_SMOOTH) return fit_smooth(spline, costs, model.stiffness, held_out, err);
    fit_affine(spline, costs, terms[model.kind], held_out);
    return CBL_OK;
}

cbl_status cbl_fit_displacement(cbl_spline *spline, cbl_block_costs costs, cbl_displacement_model model,
                                cbl_error *err)
{
    return fit(spline, costs, model, NO_FOLD, err);
}

/* A model, and the displacement of each block under a fit to the other folds. */
typedef struct {
    cbl_displacement_model model;
    cbl_point *displacements;
    double total; /* of their costs */
} validation;

static cbl_status validate(validation *v, cbl_block_costs costs, cbl_spline spline, cbl_error *err)
{
    v->total = 0;
    for (int fold = 0; fold < CBL_DISPLACEMENT_FOLDS; fold++) {
        CBL_TRY(fit(&spline, costs, v->model, fold, err));
        for (int i = 0; i < costs.count; i++) {
            const cbl_block_cost *b = &costs.blocks[i];
            if (b->fold != fold) continue;
            v->displacements[i] = cbl_spline_at(&spline, b->at);
            v->total += cost_of(b, v->displacements[i]);
        }
    }
    return CBL_OK;
}

static bool is_clearly_better(const validation *richer, const validation *kept, cbl_block_costs costs)
{
    const double gain = kept->total - richer->total;
    double squares = 0, squared_moves = 0, pixels = 0;
    for (int i = 0; i < costs.count; i++) {
        const cbl_block_cost *b = &costs.blocks[i];
        const cbl_point before = kept->displacements[i], after = richer->displacements[i];
        squares += pow(cost_of(b, before) - cost_of(b, after) - gain / costs.count, 2);
        squared_moves += pow(cbl_point_distance(before, after), 2);
        pixels += b->pixels;
    }
    return gain > min_gain * pixels && gain > min_standard_errors * sqrt(squares) &&
           sqrt(squared_moves / costs.count) > min_move;
}

static void swap(validation *a, validation *b)
{
    const validation first = *a;
    *a = *b;
    *b = first;
}

/* Loosens the spline for as long as the held-out cost falls. */
static cbl_status validate_smooth(validation *best, validation *scratch, cbl_block_costs costs,
                                  const cbl_spline *spline, cbl_error *err)
{
    for (int i = 0; i < CBL_COUNT(stiffnesses); i++) {
        scratch->model = (cbl_displacement_model){CBL_SMOOTH, stiffnesses[i]};
        CBL_TRY(validate(scratch, costs, *spline, err));
        if (i > 1 && !(scratch->total < best->total)) break;
        if (i == 0 || scratch->total < best->total) swap(best, scratch);
    }
    return CBL_OK;
}

cbl_status cbl_choose_displacement(cbl_displacement_model *model, cbl_block_costs costs,
                                   const cbl_spline *spline, cbl_displacement_kind richest, cbl_error *err)
{
    cbl_pool pool = {0};
    validation kept = {.displacements = CBL_NEW(&pool, cbl_point, costs.count)};
    validation richer = {.displacements = CBL_NEW(&pool, cbl_point, costs.count)};
    validation scratch = {.displacements = CBL_NEW(&pool, cbl_point, costs.count)};
    cbl_status status = pool.failed ? cbl_out_of_memory(err) : CBL_OK;
    for (cbl_displacement_kind kind = CBL_SHIFT; kind <= richest && !status; kind++) {
        richer.model = (cbl_displacement_model){.kind = kind};
        status = kind == CBL_SMOOTH ? validate_smooth(&richer, &scratch, costs, spline, err)
                                    : validate(&richer, costs, *spline, err);
        if (!status && is_clearly_better(&richer, &kept, costs)) swap(&kept, &richer);
    }
    *model = kept.model;
    cbl_pool_free(&pool);
    return status;
}
