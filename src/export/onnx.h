/* An ONNX graph under construction. A value is known by its name, which the graph's pool owns. Running out of
 * memory is remembered and reported by cbl_onnx_write, so the code that builds a graph needs no checks. */
#pragma once

#include <jansson.h>

#include "base/output.h"
#include "export/wire.h"

enum { CBL_ONNX_OPSET = 13 };

/* A zeroed graph is empty. */
typedef struct {
    cbl_wire graph, node; /* the last node stays open for its attributes */
    int value_count;
    json_t *metadata;         /* owned by the graph; each member is stored as text */
    json_t *inputs, *outputs; /* their shapes by name, for the user */
    cbl_pool pool;
} cbl_onnx;

/* A list as two arguments: its items and their number. */
#define CBL_INTS(...)                                                                                        \
    (const int64_t[]){__VA_ARGS__}, (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

/* Adds a node with one result. `inputs` ends with NULL. */
const char *cbl_onnx_node(cbl_onnx *onnx, const char *type, const char *const *inputs);
#define cbl_onnx_op(onnx, type, ...) cbl_onnx_node(onnx, type, (const char *const[]){__VA_ARGS__, NULL})
/* Each gives the last node an attribute. */
void cbl_onnx_set_integer(cbl_onnx *onnx, const char *name, int64_t value);
void cbl_onnx_set_integers(cbl_onnx *onnx, const char *name, const int64_t *values, int count);
void cbl_onnx_set_real(cbl_onnx *onnx, const char *name, float value);
void cbl_onnx_set_text(cbl_onnx *onnx, const char *name, const char *value);

/* Constants. `values` may be NULL after a lack of memory. */
const char *cbl_onnx_reals(cbl_onnx *onnx, const float *values, const int64_t *dims, int rank);
const char *cbl_onnx_scalar(cbl_onnx *onnx, float value);
const char *cbl_onnx_integers(cbl_onnx *onnx, const int64_t *values, int count);

/* Nodes that take their settings as constants or attributes. In a new shape, 0 keeps an axis's length. */
const char *cbl_onnx_reshape(cbl_onnx *onnx, const char *x, const int64_t *dims, int rank);
const char *cbl_onnx_transpose(cbl_onnx *onnx, const char *x, const int64_t *axes, int rank);
/* A negative place counts from the end, and INT32_MAX is the end itself. */
const char *cbl_onnx_slice(cbl_onnx *onnx, const char *x, int axis, int64_t first, int64_t end);
const char *cbl_onnx_concat(cbl_onnx *onnx, int axis, const char *const *values);
/* `type` is ReduceMean or the like, but not ReduceSum. The axes stay, with length 1. */
const char *cbl_onnx_reduce(cbl_onnx *onnx, const char *type, const char *x, const int64_t *axes, int count);
/* 1 where `condition` holds, and otherwise 0. */
const char *cbl_onnx_indicator(cbl_onnx *onnx, const char *condition);

/* `shape` lists each axis's length or, where that is free, its name. Both functions take over the reference.
 */
const char *cbl_onnx_input(cbl_onnx *onnx, const char *name, json_t *shape);
void cbl_onnx_output(cbl_onnx *onnx, const char *name, const char *value, json_t *shape);

/* Writes the model to an open output, and commits it. */
cbl_status cbl_onnx_write(cbl_onnx *onnx, cbl_output *output, cbl_error *err);
void cbl_onnx_free(cbl_onnx *onnx);
