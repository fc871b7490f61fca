/* A graph as JSON: a list of {"op", "name", "inputs", "attributes"}, in the order of its nodes. */
#include "base/json.h"
#include "nn/graph.h"

static json_t *describe_node(const cbl_node *node)
{
    json_t *inputs = json_array();
    for (int i = 0; i < node->input_count; i++)
        inputs = cbl_json_append(inputs, json_integer(node->inputs[i]));
    return json_pack("{s:s, s:s*, s:o, s:o}", "op", node->op->name, "name", node->name, "inputs", inputs,
                     "attributes", cbl_option_values(node->op->attributes, node->attributes));
}

json_t *cbl_graph_describe(const cbl_graph *graph)
{
    json_t *ops = json_array();
    for (int i = 0; i < graph->count; i++) ops = cbl_json_append(ops, describe_node(&graph->nodes[i]));
    return ops;
}

static cbl_status load_node(cbl_graph *graph, json_t *entry, cbl_error *err)
{
    const char *op_name, *name = NULL;
    json_t *input_list, *stored_attributes;
    if (json_unpack(entry, "{s:s, s?s, s:o, s:o}", "op", &op_name, "name", &name, "inputs", &input_list,
                    "attributes", &stored_attributes) ||
        !json_is_array(input_list) || json_array_size(input_list) > CBL_MAX_NODES)
        return cbl_fail(err, CBL_ERR_INPUT, "layer %d is not described properly", graph->count);
    const cbl_op *op = cbl_op_find(op_name);
    if (!op) return cbl_fail(err, CBL_ERR_INPUT, "this version of cubelens has no op '%s'", op_name);

    int count = (int)json_array_size(input_list), *inputs = CBL_NEW(&graph->pool, int, count);
    void *attributes = cbl_pool_alloc(&graph->pool, 1, op->attributes_size);
    if (!inputs || !attributes) return cbl_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        json_t *input = json_array_get(input_list, i);
        json_int_t index = json_integer_value(input);
        inputs[i] = json_is_integer(input) && index >= 0 && index < CBL_MAX_NODES ? (int)index : -1;
    }
    CBL_TRY(cbl_option_load(op->attributes, stored_attributes, attributes, err));
    cbl_graph_add(graph, op, name, attributes, inputs, count);
    return cbl_graph_check(graph, err);
}

cbl_status cbl_graph_load(cbl_graph *graph, const json_t *ops, const cbl_archive *weights, cbl_error *err)
{
    if (!json_is_array(ops)) return cbl_fail(err, CBL_ERR_INPUT, "the network is not a list of layers");
    cbl_status status = CBL_OK;
    graph->stored = weights;
    for (size_t i = 0; i < json_array_size(ops); i++) {
        status = load_node(graph, json_array_get(ops, i), err);
        if (status) break;
    }
    graph->stored = NULL;
    return status;
}
