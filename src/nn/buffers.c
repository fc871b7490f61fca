/* Where tensors lie. A concatenation is a buffer whose parts are written in place, and buffers that are
 * never in use together share memory. */
#include <limits.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "nn/plan.h"

static bool is_exposed(const cbl_plan *plan, int node)
{
    return plan->nodes[node].is_output || plan->graph->nodes[node].op == &cbl_op_input;
}

static void place_alone(cbl_plan *plan, int index)
{
    cbl_planned_node *node = &plan->nodes[index];
    if (node->buffer >= 0) return;
    node->buffer = plan->buffer_count++;
    plan->buffers[node->buffer] = (cbl_buffer){.shape = node->shape, .first = INT_MAX, .last = -1};
    /* Where it wastes little, each position starts on a cache line. */
    if (node->shape.c > 128 && !is_exposed(plan, index))
        plan->buffers[node->buffer].shape.c = (int)cbl_round_up(node->shape.c, 16);
    plan->buffers[node->buffer].channels = node->shape.c;
}

static bool parts_are_side_by_side(const cbl_plan *plan, const cbl_node *concat)
{
    const cbl_planned_node *first = &plan->nodes[concat->inputs[0]];
    for (int i = 0, channel = first->channel; i < concat->input_count; i++) {
        const cbl_planned_node *part = &plan->nodes[concat->inputs[i]];
        if (part->buffer < 0 || part->buffer != first->buffer || part->channel != channel) return false;
        channel += part->shape.c;
    }
    return true;
}

static bool parts_are_free(const cbl_plan *plan, const cbl_node *concat)
{
    for (int i = 0; i < concat->input_count; i++) {
        if (plan->nodes[concat->inputs[i]].buffer >= 0 || is_exposed(plan, concat->inputs[i])) return false;
        for (int k = 0; k < i; k++)
            if (concat->inputs[k] == concat->inputs[i]) return false;
    }
    return true;
}

/* Returns true if the concatenation needs no copy. */
static bool place_as_view(cbl_plan *plan, const cbl_node *concat, cbl_planned_node *whole)
{
    if (whole->buffer < 0 && !whole->is_output && parts_are_side_by_side(plan, concat)) {
        whole->buffer = plan->nodes[concat->inputs[0]].buffer;
        whole->channel = plan->nodes[concat->inputs[0]].channel;
        return true;
    }
    if (!parts_are_free(plan, concat)) return false;
    place_alone(plan, (int)(whole - plan->nodes));
    for (int i = 0, channel = whole->channel; i < concat->input_count; i++) {
        cbl_planned_node *part = &plan->nodes[concat->inputs[i]];
        part->buffer = whole->buffer;
        part->channel = channel;
        channel += part->shape.c;
    }
    return true;
}

void cbl_buffer_use(cbl_buffer *buffer, int time)
{
    buffer->first = CBL_MIN(buffer->first, time);
    buffer->last = CBL_MAX(buffer->last, time);
}

void cbl_plan_place(cbl_plan *plan)
{
    /* Backwards, so that a dense block's widest concatenation comes first, and the others lie inside it. */
    for (int i = plan->step_count - 1; i >= 0; i--) {
        cbl_planned_step *planned = &plan->steps[i];
        cbl_planned_node *result = &plan->nodes[planned->result];
        if (planned->step.node->op == &cbl_op_concat)
            planned->idle = place_as_view(plan, planned->step.node, result);
        place_alone(plan, planned->result);
    }
    for (int i = 0; i < plan->step_count; i++) {
        const cbl_planned_step *planned = &plan->steps[i];
        cbl_buffer *result = &plan->buffers[plan->nodes[planned->result].buffer];
        cbl_buffer_use(result, i);
        if (is_exposed(plan, planned->result)) result->first = 0, result->last = INT_MAX;
        for (int k = 0; k < planned->step.node->input_count; k++)
            cbl_buffer_use(&plan->buffers[plan->nodes[planned->step.node->inputs[k]].buffer], i);
        if (planned->residual >= 0) cbl_buffer_use(&plan->buffers[plan->nodes[planned->residual].buffer], i);
    }
}

/* Memory that serves one buffer after another. */
typedef struct {
    size_t size;
    int last;
    float *data;
} slot;

typedef struct {
    cbl_buffer *buffer;
    int slot;
} tenant;

static int by_first_use(const void *a, const void *b)
{
    const cbl_buffer *x = ((const tenant *)a)->buffer, *y = ((const tenant *)b)->buffer;
    return x->first != y->first ? (x->first > y->first) - (x->first < y->first) : (x > y) - (x < y);
}

/* The free slot nearest in size and, among equals, the one most likely to be in cache. */
static int best_slot(const slot *slots, int count, size_t size, int time)
{
    int best = count;
    size_t best_gap = SIZE_MAX;
    for (int i = 0; i < count; i++) {
        if (slots[i].last >= time) continue;
        size_t gap = slots[i].size > size ? slots[i].size - size : size - slots[i].size;
        if (gap < best_gap || (gap == best_gap && slots[i].last > slots[best].last)) best = i, best_gap = gap;
    }
    return best;
}

cbl_status cbl_plan_allocate(cbl_plan *plan, int count, cbl_error *err)
{
    tenant *tenants = CBL_NEW(&plan->pool, tenant, count);
    slot *slots = CBL_NEW(&plan->pool, slot, count);
    if (!tenants || !slots) return cbl_out_of_memory(err);
    int used = 0, slot_count = 0;
    for (int i = 0; i < count; i++)
        if (plan->buffers[i].first <= plan->buffers[i].last) tenants[used++].buffer = &plan->buffers[i];
    qsort(tenants, used, sizeof *tenants, by_first_use);

    enum {
        STAGGER = 80
    }; /* floats between slots, so that tensors of one size fall in different cache sets */
    double bytes = 0;
    for (int i = 0; i < used; i++) {
        const cbl_buffer *buffer = tenants[i].buffer;
        size_t size = cbl_round_up(cbl_elements(buffer->shape), 16) + STAGGER;
        slot *home = &slots[tenants[i].slot = best_slot(slots, slot_count, size, buffer->first)];
        if (tenants[i].slot == slot_count) slot_count++;
        if (size > home->size) bytes += (double)(size - home->size) * sizeof(float);
        *home = (slot){CBL_MAX(size, home->size), buffer->last, NULL};
    }
    CBL_TRY(cbl_require_memory(plan->job, bytes, "the network", err));
    float *arena = CBL_NEW(&plan->pool, float, (size_t)bytes / sizeof(float));
    if (!arena) return cbl_out_of_memory(err);
    for (int i = 0; i < slot_count; arena += slots[i++].size) slots[i].data = arena;
    for (int i = 0; i < used; i++) tenants[i].buffer->data = slots[tenants[i].slot].data;
    return CBL_OK;
}

cbl_tensor cbl_plan_tensor(const cbl_plan *plan, const cbl_buffer *buffer, int node)
{
    const cbl_planned_node *planned = &plan->nodes[node];
    return (cbl_tensor){buffer->data ? buffer->data + planned->channel : NULL, planned->shape,
                        buffer->shape.c};
}
