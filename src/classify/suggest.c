/* Each pixel gets a certainty from its class scores s. The least certain pixels are picked in turn,
 * skipping any that lies within the spacing of an earlier pick. The certainty depends on the strategy:
 *
 *     margin    The lead of the highest score over the next.
 *     entropy   sum p log p, with p = softmax(s / T). Each method has its own scale of scores, so a
 *               first pass sets T such that the scene's mean lead stands for odds of 20 to 1.
 *     random    Always 0, so that the random draw which breaks ties gives the order.
 *
 * To pick N of A pixels, the default spacing is sqrt(A / N) / 2: N discs of that radius cover less than A,
 * so all the picks fit. Memory is bounded by keeping one candidate in each cell of a grid. The cells' side
 * is the smallest of 1, 2, 4 ... at which the occupied cells fit the list, which does not depend on the
 * order of the tiles. */
#include "classify/suggest.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/random.h"
#include "classify/validate/confidence.h"

/* Doubling the cells' side leaves at least a quarter of them, which must still exceed the picks. */
enum { MAX_CELLS = 8 * CBL_MAX_PICKS, CAPACITY = 2 * MAX_CELLS };
static const double MEAN_ODDS = 20;

const char *const cbl_pick_strategy_names[] = {
    [CBL_PICK_MARGIN] = "margin", [CBL_PICK_ENTROPY] = "entropy", [CBL_PICK_RANDOM] = "random", NULL};

typedef struct {
    uint64_t cell;
    int row, col, class_index;
    float certainty;
    uint64_t draw;
} candidate;

typedef struct {
    const cbl_pick_rule *rule;
    int seed;
    double lead_sum, leads; /* of the first pass */
    candidate *list;
    size_t count, eligible;
    int shift; /* a cell's side is 2 to this power */
} picker;

static int by_certainty(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    if (a->certainty != b->certainty) return a->certainty < b->certainty ? -1 : 1;
    return (a->draw > b->draw) - (a->draw < b->draw);
}

static int by_cell(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    return a->cell == b->cell ? by_certainty(a, b) : a->cell < b->cell ? -1 : 1;
}

static uint64_t cell_of(int row, int col, int shift)
{
    return (uint64_t)(row >> shift) << 32 | (uint64_t)(col >> shift);
}

/* Keeps the least certain candidate of each cell, and enlarges the cells until few enough are left. */
static void thin_out(picker *p)
{
    for (;; p->shift++) {
        for (candidate *c = p->list; c < p->list + p->count; c++) c->cell = cell_of(c->row, c->col, p->shift);
        qsort(p->list, p->count, sizeof *p->list, by_cell);
        size_t kept = 0;
        for (size_t i = 0; i < p->count; i++)
            if (!kept || p->list[i].cell != p->list[kept - 1].cell) p->list[kept++] = p->list[i];
        if ((p->count = kept) <= MAX_CELLS) return;
    }
}

static void add_candidate(picker *p, candidate c)
{
    if (p->count && p->list[p->count - 1].cell == c.cell) {
        if (by_certainty(&c, &p->list[p->count - 1]) < 0) p->list[p->count - 1] = c;
        return;
    }
    p->list[p->count++] = c;
    if (p->count == CAPACITY) thin_out(p);
}

static float certainty_of(const picker *p, const float *scores, int classes, int best)
{
    if (p->rule->strategy == CBL_PICK_RANDOM) return 0;
    if (p->rule->strategy == CBL_PICK_MARGIN) return cbl_score_lead(scores, classes);
    const double sharpness = p->lead_sum > 0 ? log(MEAN_ODDS) * p->leads / p->lead_sum : 1;
    double sum = 0, weighted = 0;
    for (int k = 0; k < classes; k++) {
        const double z = sharpness * (scores[k] - scores[best]), odds = exp(z);
        if (!(odds > 0)) continue;
        sum += odds;
        weighted += odds * z;
    }
    return sum > 0 ? (float)(weighted / sum - log(sum)) : 0;
}

static cbl_status add_tile(void *context, const cbl_map_tile *tile, cbl_error *err)
{
    (void)err;
    const cbl_tile *scores = tile->scores;
    const int *classes = tile->classes;
    picker *p = context;
    const cbl_labels *labelled = p->rule->labelled, *pool = p->rule->pool;
    const cbl_window w = scores->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            const int best = *classes++;
            if (best < 0 || (pool && !cbl_labels_contain(pool, row, col)) ||
                (labelled && cbl_labels_contain(labelled, row, col)))
                continue;
            cbl_random random = cbl_random_stream(p->seed, cell_of(row, col, 0));
            p->eligible++;
            add_candidate(p, (candidate){.cell = cell_of(row, col, p->shift),
                                         .row = row,
                                         .col = col,
                                         .class_index = best,
                                         .certainty = certainty_of(p, cbl_tile_pixel(scores, row, col),
                                                                   scores->bands, best),
                                         .draw = cbl_random_bits(&random)});
        }
    return CBL_OK;
}

static cbl_status add_leads(void *context, const cbl_map_tile *tile, cbl_error *err)
{
    (void)err;
    const cbl_tile *scores = tile->scores;
    picker *p = context;
    for (size_t i = 0; i < cbl_window_pixels(scores->window); i++) {
        if (tile->classes[i] < 0) continue;
        p->lead_sum += cbl_score_lead(scores->values + i * scores->bands, scores->bands);
        p->leads++;
    }
    return CBL_OK;
}

static cbl_status discard(cbl_sink *sink, const cbl_tile *tile, cbl_error *err)
{
    (void)sink, (void)tile, (void)err;
    return CBL_OK;
}

static cbl_status score_cube(const cbl_job *job, const cbl_model *model, cbl_source *cube,
                             cbl_map_observer observer, cbl_error *err)
{
    return cbl_classifier_map(model, job, cube, &(cbl_sink){.write = discard},
                              (cbl_map_options){.unknown = 0}, NULL, &observer, err);
}

static bool is_clear_of_picks(const cbl_picks *picks, const candidate *c)
{
    for (const cbl_label *pick = picks->items; pick < picks->items + picks->count; pick++) {
        const double down = pick->row - c->row, right = pick->col - c->col;
        if (down * down + right * right < picks->spacing * picks->spacing) return false;
    }
    return true;
}

static void take_spaced(cbl_picks *picks, const picker *p, const cbl_classes *classes)
{
    picks->count = 0;
    for (const candidate *c = p->list; c < p->list + p->count && picks->count < p->rule->count; c++)
        if (is_clear_of_picks(picks, c))
            picks->items[picks->count++] =
                (cbl_label){.row = c->row, .col = c->col, .id = classes->items[c->class_index].id};
}

cbl_status cbl_pick_pixels(cbl_picks *picks, cbl_pool *pool, const cbl_job *job, const cbl_model *model,
                           cbl_source *cube, const cbl_pick_rule *rule, cbl_error *err)
{
    const size_t bytes = 2 * sizeof(candidate) * CAPACITY; /* with the copy that sorting may take */
    CBL_TRY(cbl_require_memory(job, (double)bytes, "ranking the pixels", err));
    cbl_job rest = *job;
    rest.ram -= bytes;
    picker p = {.rule = rule, .seed = job->seed, .list = CBL_NEW(pool, candidate, CAPACITY)};
    *picks = (cbl_picks){.items = CBL_NEW(pool, cbl_label, rule->count)};
    if (pool->failed) return cbl_out_of_memory(err);
    if (rule->strategy == CBL_PICK_ENTROPY) {
        CBL_TRY(score_cube(&rest, model, cube, (cbl_map_observer){.observe = add_leads, .context = &p}, err));
        rest.listener.notice = NULL; /* the second pass would repeat them */
    }
    CBL_TRY(score_cube(&rest, model, cube, (cbl_map_observer){.observe = add_tile, .context = &p}, err));
    thin_out(&p);
    qsort(p.list, p.count, sizeof *p.list, by_certainty);

    picks->eligible = p.eligible;
    picks->spacing = isnan(rule->spacing) ? sqrt((double)p.eligible / rule->count) / 2 : rule->spacing;
    take_spaced(picks, &p, &model->classes);
    while (isnan(rule->spacing) && picks->count < rule->count && picks->spacing > 1) {
        picks->spacing /= 2; /* whole pixels and cells fill a disc less evenly than an area does */
        take_spaced(picks, &p, &model->classes);
    }
    return CBL_OK;
}
