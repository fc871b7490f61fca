#include "export/onnx.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The numbers of fields and constants in onnx.proto. */
enum {
    MODEL_IR = 1,
    MODEL_PRODUCER = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14
};
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_CONSTANT = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5 };
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_F = 2,
    ATTRIBUTE_I = 3,
    ATTRIBUTE_S = 4,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_TYPE = 20
};
enum { TENSOR_DIMS = 1, TENSOR_TYPE = 2, TENSOR_NAME = 8, TENSOR_BYTES = 9 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TENSOR_ELEMENT = 1, TENSOR_SHAPE = 2, SHAPE_DIM = 1 };
enum { DIM_LENGTH = 1, DIM_NAME = 2, OPSET_VERSION = 2, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { IS_FLOAT = 1, IS_INT = 2, IS_STRING = 3, IS_INTS = 7 }; /* attributes */
enum { FLOAT32 = 1, INT64 = 7, IR_VERSION = 7 };

static const char *new_name(cbl_onnx *onnx, const char *kind)
{
    const char *name = cbl_pool_printf(&onnx->pool, "%s%d", kind, onnx->value_count++);
    return name ? name : "";
}

static void close_node(cbl_onnx *onnx)
{
    if (onnx->node.size || onnx->node.failed) cbl_wire_message(&onnx->graph, GRAPH_NODE, &onnx->node);
}

static const char *add_node(cbl_onnx *onnx, const char *type, const char *const *inputs, const char *result)
{
    close_node(onnx);
    for (; *inputs; inputs++) cbl_wire_text(&onnx->node, NODE_INPUT, *inputs);
    cbl_wire_text(&onnx->node, NODE_OUTPUT, result);
    cbl_wire_text(&onnx->node, NODE_NAME, result);
    cbl_wire_text(&onnx->node, NODE_TYPE, type);
    return result;
}

const char *cbl_onnx_node(cbl_onnx *onnx, const char *type, const char *const *inputs)
{
    return add_node(onnx, type, inputs, new_name(onnx, type));
}

static void add_attribute(cbl_onnx *onnx, const char *name, int type, cbl_wire *attribute)
{
    cbl_wire_text(attribute, ATTRIBUTE_NAME, name);
    cbl_wire_integer(attribute, ATTRIBUTE_TYPE, type);
    cbl_wire_message(&onnx->node, NODE_ATTRIBUTE, attribute);
}

void cbl_onnx_set_integer(cbl_onnx *onnx, const char *name, int64_t value)
{
    cbl_wire attribute = {0};
    cbl_wire_integer(&attribute, ATTRIBUTE_I, value);
    add_attribute(onnx, name, IS_INT, &attribute);
}

void cbl_onnx_set_integers(cbl_onnx *onnx, const char *name, const int64_t *values, int count)
{
    cbl_wire attribute = {0};
    for (int i = 0; i < count; i++) cbl_wire_integer(&attribute, ATTRIBUTE_INTS, values[i]);
    add_attribute(onnx, name, IS_INTS, &attribute);
}

void cbl_onnx_set_real(cbl_onnx *onnx, const char *name, float value)
{
    cbl_wire attribute = {0};
    cbl_wire_real(&attribute, ATTRIBUTE_F, value);
    add_attribute(onnx, name, IS_FLOAT, &attribute);
}

void cbl_onnx_set_text(cbl_onnx *onnx, const char *name, const char *value)
{
    cbl_wire attribute = {0};
    cbl_wire_text(&attribute, ATTRIBUTE_S, value);
    add_attribute(onnx, name, IS_STRING, &attribute);
}

static const char *add_constant(cbl_onnx *onnx, int type, const void *values, const int64_t *dims, int rank)
{
    cbl_wire tensor = {.failed = !values};
    size_t count = 1;
    for (int i = 0; i < rank; i++) {
        cbl_wire_integer(&tensor, TENSOR_DIMS, dims[i]);
        count *= dims[i];
    }
    const char *name = new_name(onnx, "constant");
    cbl_wire_integer(&tensor, TENSOR_TYPE, type);
    cbl_wire_text(&tensor, TENSOR_NAME, name);
    cbl_wire_array(&tensor, TENSOR_BYTES, values, count, type == INT64 ? sizeof(int64_t) : sizeof(float));
    cbl_wire_message(&onnx->graph, GRAPH_CONSTANT, &tensor);
    return name;
}

const char *cbl_onnx_reals(cbl_onnx *onnx, const float *values, const int64_t *dims, int rank)
{
    return add_constant(onnx, FLOAT32, values, dims, rank);
}

const char *cbl_onnx_scalar(cbl_onnx *onnx, float value)
{
    return add_constant(onnx, FLOAT32, &value, NULL, 0);
}

const char *cbl_onnx_integers(cbl_onnx *onnx, const int64_t *values, int count)
{
    return add_constant(onnx, INT64, values, CBL_INTS(count));
}

const char *cbl_onnx_reshape(cbl_onnx *onnx, const char *x, const int64_t *dims, int rank)
{
    return cbl_onnx_op(onnx, "Reshape", x, cbl_onnx_integers(onnx, dims, rank));
}

const char *cbl_onnx_transpose(cbl_onnx *onnx, const char *x, const int64_t *axes, int rank)
{
    x = cbl_onnx_op(onnx, "Transpose", x);
    cbl_onnx_set_integers(onnx, "perm", axes, rank);
    return x;
}

const char *cbl_onnx_slice(cbl_onnx *onnx, const char *x, int axis, int64_t first, int64_t end)
{
    return cbl_onnx_op(onnx, "Slice", x, cbl_onnx_integers(onnx, &first, 1), cbl_onnx_integers(onnx, &end, 1),
                       cbl_onnx_integers(onnx, CBL_INTS(axis)));
}

const char *cbl_onnx_concat(cbl_onnx *onnx, int axis, const char *const *values)
{
    if (!values[1]) return values[0];
    const char *y = cbl_onnx_node(onnx, "Concat", values);
    cbl_onnx_set_integer(onnx, "axis", axis);
    return y;
}

const char *cbl_onnx_reduce(cbl_onnx *onnx, const char *type, const char *x, const int64_t *axes, int count)
{
    x = cbl_onnx_op(onnx, type, x);
    cbl_onnx_set_integers(onnx, "axes", axes, count);
    return x;
}

const char *cbl_onnx_indicator(cbl_onnx *onnx, const char *condition)
{
    const char *y = cbl_onnx_op(onnx, "Cast", condition);
    cbl_onnx_set_integer(onnx, "to", FLOAT32);
    return y;
}

static void declare(cbl_onnx *onnx, int field, const char *name, const json_t *lengths)
{
    cbl_wire value = {0}, type = {0}, tensor = {0}, shape = {.failed = !lengths};
    for (size_t i = 0; i < json_array_size(lengths); i++) {
        const json_t *length = json_array_get(lengths, i);
        cbl_wire dim = {0};
        if (json_is_string(length))
            cbl_wire_text(&dim, DIM_NAME, json_string_value(length));
        else
            cbl_wire_integer(&dim, DIM_LENGTH, json_integer_value(length));
        cbl_wire_message(&shape, SHAPE_DIM, &dim);
    }
    cbl_wire_integer(&tensor, TENSOR_ELEMENT, FLOAT32);
    cbl_wire_message(&tensor, TENSOR_SHAPE, &shape);
    cbl_wire_message(&type, TYPE_TENSOR, &tensor);
    cbl_wire_text(&value, VALUE_NAME, name);
    cbl_wire_message(&value, VALUE_TYPE, &type);
    cbl_wire_message(&onnx->graph, field, &value);
}

const char *cbl_onnx_input(cbl_onnx *onnx, const char *name, json_t *shape)
{
    declare(onnx, GRAPH_INPUT, name, shape);
    onnx->inputs = json_pack("{so}", name, shape);
    return name;
}

void cbl_onnx_output(cbl_onnx *onnx, const char *name, const char *value, json_t *shape)
{
    add_node(onnx, "Identity", (const char *[]){value, NULL}, name);
    declare(onnx, GRAPH_OUTPUT, name, shape);
    onnx->outputs = json_pack("{so}", name, shape);
}

static cbl_wire encode_model(cbl_onnx *onnx)
{
    cbl_wire model = {.failed = onnx->pool.failed || !onnx->metadata}, opset = {0};
    cbl_wire_integer(&model, MODEL_IR, IR_VERSION);
    cbl_wire_text(&model, MODEL_PRODUCER, "cubelens");
    cbl_wire_text(&model, MODEL_PRODUCER_VERSION, cbl_version());
    cbl_wire_integer(&opset, OPSET_VERSION, CBL_ONNX_OPSET);
    cbl_wire_message(&model, MODEL_OPSET, &opset);
    const char *key;
    json_t *value;
    json_object_foreach (onnx->metadata, key, value) {
        cbl_wire entry = {0};
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
        cbl_wire_text(&entry, ENTRY_KEY, key);
        cbl_wire_text(&entry, ENTRY_VALUE, json_is_string(value) ? json_string_value(value) : text);
        cbl_wire_message(&model, MODEL_METADATA, &entry);
        free(text);
    }
    close_node(onnx);
    cbl_wire_text(&onnx->graph, GRAPH_NAME, "cubelens");
    cbl_wire_message(&model, MODEL_GRAPH, &onnx->graph);
    return model;
}

static cbl_status write_file(const cbl_wire *model, cbl_output *output, cbl_error *err)
{
    if (model->failed) return cbl_out_of_memory(err);
    if (model->size > INT32_MAX)
        return cbl_fail(err, CBL_ERR_OUTPUT, "cannot write %s: an ONNX file holds at most 2 GB",
                        output->path);
    FILE *file = fopen(output->temporary, "wbe");
    const bool is_whole = file && fwrite(model->bytes, 1, model->size, file) == model->size;
    if ((file && fclose(file) != 0) || !is_whole)
        return cbl_fail(err, CBL_ERR_OUTPUT, "cannot write %s: %s", output->path, strerror(errno));
    return cbl_output_commit(output, err);
}

cbl_status cbl_onnx_write(cbl_onnx *onnx, cbl_output *output, cbl_error *err)
{
    cbl_wire model = encode_model(onnx);
    const cbl_status status = write_file(&model, output, err);
    cbl_wire_free(&model);
    return status;
}

void cbl_onnx_free(cbl_onnx *onnx)
{
    cbl_wire_free(&onnx->graph);
    cbl_wire_free(&onnx->node);
    json_decref(onnx->metadata);
    json_decref(onnx->inputs);
    json_decref(onnx->outputs);
    cbl_pool_free(&onnx->pool);
}
