/* A model's network, from its stored graph: its layers, and the kernels of the first. */
#pragma once

#include "model/model.h"
#include "report/page.h"

/* Whether it is a convolution, a dense or a recurrent layer, or any other with weights. */
bool cbl_is_layer(const cbl_node *node);
int cbl_count_layers(const cbl_graph *graph);
/* Lists up to `most` layers that no other layer feeds, one for each branch, and returns their number. */
int cbl_first_layers(const cbl_graph *graph, int *nodes, int most);
/* Such as "32 maps of 24 × 24". */
const char *cbl_say_maps(cbl_page *page, cbl_shape shape);
/* Such as "max pool", or "dense" for a convolution that leaves one position. */
const char *cbl_say_op(cbl_page *page, const cbl_node *node);

/* Each writes a section. */
void cbl_page_kernels(cbl_page *page, const cbl_model *model);
void cbl_page_layers(cbl_page *page, const cbl_graph *graph);
