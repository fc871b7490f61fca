/* Describes a model's network from its stored graph: a table of its layers, and pictures of the first
 * kernels. */
#pragma once

#include "model/model.h"
#include "report/page.h"

/* Whether the node has weights, as convolutions and dense and recurrent layers do. */
bool cbl_is_layer(const cbl_node *node);
int cbl_count_layers(const cbl_graph *graph);
/* Lists up to `max_count` layers that no other layer feeds, one for each branch, and returns their number. */
int cbl_first_layers(const cbl_graph *graph, int *nodes, int max_count);
/* Such as "32 maps of 24 × 24". */
const char *cbl_maps_text(cbl_page *page, cbl_shape shape);
/* Such as "max pool", or "dense" for a convolution that leaves one position. */
const char *cbl_op_text(cbl_page *page, const cbl_node *node);

/* Each writes a section. */
void cbl_page_kernels(cbl_page *page, const cbl_model *model);
void cbl_page_layers(cbl_page *page, const cbl_graph *graph);
