/* Compiling a graph: its steps (plan.c) and their memory (buffers.c). net.c and stream.c run the result. */
#pragma once

#include "nn/net.h"
#include "nn/profile.h"

typedef struct {
    cbl_shape shape;
    int readers;
    bool needed, is_output;
    bool wants_gradient;
    int buffer, channel; /* where its value lies; no buffer, -1, inside a fused step */
} cbl_planned_node;

typedef struct {
    cbl_step step;
    int result;   /* the last of the nodes that it computes */
    int residual; /* or -1 */
    bool idle;    /* an input, or a concatenation whose parts already lie side by side */
    bool packs;   /* it is the first step to use its entry of the pack cache */
    cbl_timing timings[CBL_DIRECTIONS];
} cbl_planned_step;

/* Memory that is in use from one time to another. Forward step i runs at time i. */
typedef struct {
    cbl_shape shape;
    int channels;    /* in use; those of the shape include padding */
    int first, last; /* first > last if it is never used */
    float *data;
} cbl_buffer;

typedef struct {
    const cbl_job *job;
    const cbl_graph *graph;
    cbl_net_config config;
    cbl_planned_node *nodes;
    cbl_planned_step *steps;
    int step_count;
    cbl_buffer *buffers; /* of values, with room for as many again */
    int buffer_count;
    cbl_barrier *barrier;
    cbl_pack_cache *pack_cache; /* the parameters', or else its own */
    bool packed;
    uint64_t packed_version;
    cbl_pool pool;
} cbl_plan;

/* Finds the shapes, and fuses the nodes that the outputs need into steps. */
cbl_status cbl_plan_steps(cbl_plan *plan, const cbl_job *job, const cbl_graph *graph,
                          const cbl_net_config *config, cbl_error *err);
/* Gives each result a place in a buffer, and each buffer its time in the forward pass. */
void cbl_plan_place(cbl_plan *plan);
void cbl_buffer_use(cbl_buffer *buffer, int time);
/* Allocates the first `count` buffers, which share memory where their times allow. */
cbl_status cbl_plan_allocate(cbl_plan *plan, int count, cbl_error *err);
/* A node's part of `buffer`. */
cbl_tensor cbl_plan_tensor(const cbl_plan *plan, const cbl_buffer *buffer, int node);
/* Prepares each step, once its tensors are set. */
cbl_status cbl_plan_prepare(cbl_plan *plan, cbl_error *err);

/* Runs `work` on every thread of a team, after packing any parameters that have changed. */
void cbl_plan_run(cbl_plan *plan, void (*work)(void *context), void *context);
/* For that work: every thread calls it, and waits for the others. `rows` are for a band. */
void cbl_plan_run_step(cbl_planned_step *planned, cbl_direction direction, cbl_range rows);
void cbl_plan_free(cbl_plan *plan);
