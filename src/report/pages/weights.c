#include "report/pages/weights.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "nn/op.h"
#include "report/mosaic.h"
#include "report/text.h"

enum { MAX_BRANCHES = 4, MAX_LISTED = 200, PANELS_ACROSS = 16, CURVES_ACROSS = 8, MAX_ROWS = 6 };

bool cbl_is_layer(const cbl_node *node)
{
    return node->params[0] && node->params[0]->kind == CBL_PARAM_WEIGHT;
}

int cbl_count_layers(const cbl_graph *graph)
{
    int count = 0;
    for (int i = 0; i < graph->count; i++) count += cbl_is_layer(&graph->nodes[i]);
    return count;
}

int cbl_first_layers(const cbl_graph *graph, int *nodes, int max_count)
{
    bool is_learned[CBL_MAX_NODES] = {0};
    int count = 0;
    for (int i = 0; i < graph->count && count < max_count; i++) {
        const cbl_node *node = &graph->nodes[i];
        for (int k = 0; k < node->input_count; k++) is_learned[i] |= is_learned[node->inputs[k]];
        if (!is_learned[i] && cbl_is_layer(node)) nodes[count++] = i;
        is_learned[i] |= cbl_is_layer(node);
    }
    return count;
}

/* Formats lengths as "3 × 3", leaving out those of 1. */
static const char *lengths_text(cbl_page *page, const int lengths[3])
{
    const char *text = NULL;
    for (int i = 0; i < 3; i++)
        if (lengths[i] > 1)
            text = cbl_page_printf(page, "%s%s%d", text ? text : "", text ? " × " : "", lengths[i]);
    return text ? text : "1";
}

const char *cbl_maps_text(cbl_page *page, cbl_shape shape)
{
    if (cbl_sample_positions(shape) == 1) return cbl_plural_text(page, shape.c, "value");
    return cbl_page_printf(page, "%d map%s of %s", shape.c, shape.c == 1 ? "" : "s",
                           lengths_text(page, (int[]){shape.d, shape.h, shape.w}));
}

const char *cbl_op_text(cbl_page *page, const cbl_node *node)
{
    if (node->op == &cbl_op_conv) return cbl_sample_positions(node->shape) > 1 ? "convolution" : "dense";
    if (node->op == &cbl_op_relu) return "ReLU";
    char *text = cbl_page_printf(page, "%s", node->op->name);
    for (char *c = text; c && (c = strchr(c, '_'));) *c = ' ';
    return text;
}

/* How to draw a parameter, with the caption that explains the picture. */
typedef struct {
    cbl_mosaic mosaic;
    const char *caption;
} kernel_view;

/* A convolution's weights are depth x rows x columns x inputs x maps. Others are matrices, one after another.
 */
static kernel_view view_of(cbl_page *page, const cbl_param *p)
{
    const cbl_mosaic_axis one = {1, 0}, maps = {p->dims[p->rank - 1], 1};
    const cbl_mosaic_axis inputs = {p->rank > 1 ? p->dims[p->rank - 2] : 1, maps.count};
    const size_t tap = (size_t)inputs.count * maps.count;
    const cbl_mosaic_axis taps = {(int)(p->count / tap), tap};
    if (p->rank < 5 && inputs.count == 1)
        return (kernel_view){{p->value, one, taps, one, maps}, "A curve for each gate, over the units."};
    if (p->rank < 5)
        return (kernel_view){{p->value, one, taps, inputs, maps},
                             "A tile for each gate, with inputs down and units across."};
    if (taps.count == 1)
        return (kernel_view){
            {p->value, one, maps, one, inputs},
            cbl_page_printf(page, "A curve for each unit, over its %d inputs.", inputs.count)};
    const cbl_mosaic_axis last = {p->dims[2], tap}, middle = {p->dims[1], tap * last.count};
    const cbl_mosaic_axis first = {p->dims[0], middle.stride * middle.count};
    const bool by_depth = first.count > 1; /* a volume is rows x columns x bands */
    cbl_mosaic_axis groups = by_depth ? last : inputs;
    const char *caption = cbl_page_printf(page, "%d kernels of %s.", maps.count, lengths_text(page, p->dims));
    if (groups.count > 1)
        caption = cbl_page_printf(
            page, "%d kernels of %s, a column each. The rows are %s%d %s.", maps.count,
            lengths_text(page, p->dims),
            groups.count > MAX_ROWS ? cbl_page_printf(page, "the first %d of ", MAX_ROWS) : "", groups.count,
            by_depth ? "slices along the spectrum" : "input channels");
    groups.count = CBL_MIN(groups.count, MAX_ROWS);
    return (kernel_view){{p->value, groups, maps, by_depth ? first : middle, by_depth ? middle : last},
                         caption};
}

static void write_kernels(cbl_page *page, kernel_view view, const float *values, const char *title)
{
    view.mosaic.values = values;
    cbl_html(page, "<figure>");
    cbl_page_mosaic(page, view.mosaic,
                    view.mosaic.rows.count == 1    ? CURVES_ACROSS
                    : view.mosaic.groups.count > 1 ? 2 * PANELS_ACROSS
                                                   : PANELS_ACROSS,
                    title);
    cbl_html(page, "<figcaption><b>%s.</b> %s</figcaption></figure>\n", title, view.caption);
}

static double dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += (double)a[i] * b[i];
    return sum;
}

static void write_before_and_after(cbl_page *page, const cbl_model *model, const cbl_param *p)
{
    const cbl_array *initial = cbl_archive_find(&model->state, "initial.weight");
    const bool has_initial = initial && initial->type == CBL_F32 && initial->count == p->count;
    const kernel_view view = view_of(page, p);
    if (has_initial) write_kernels(page, view, initial->data, "Before training");
    write_kernels(page, view, p->value, "After training");
    if (!has_initial) {
        cbl_html(page, "<p class=\"note\">The model does not keep the weights that it started from.</p>\n");
        return;
    }
    const float *before = initial->data;
    const double lengths = sqrt(dot(before, before, p->count) * dot(p->value, p->value, p->count));
    cbl_html(
        page,
        "<p>The cosine between the weights before and after is %s. It is 1 if training changed only their "
        "size, and near 0 if it left nothing of the start.</p>\n",
        cbl_fixed_text(page, dot(before, p->value, p->count) / lengths, 2, ""));
}

void cbl_page_kernels(cbl_page *page, const cbl_model *model)
{
    int firsts[MAX_BRANCHES];
    const int count = cbl_first_layers(&model->graph, firsts, MAX_BRANCHES);
    cbl_page_section(page, "The first kernels");
    cbl_html(page, "<p>These weights meet the input itself, so they show the patterns that the network looks "
                   "for. Each tile or curve is stretched to its own range.</p>\n");
    for (int i = 0; i < count; i++) {
        const cbl_node *node = &model->graph.nodes[firsts[i]];
        cbl_html(page, "<h3>%s</h3>\n", node->name);
        if (i == 0) write_before_and_after(page, model, node->params[0]);
        for (int k = i == 0; k < CBL_MAX_NODE_PARAMS && node->params[k]; k++) {
            const cbl_param *p = node->params[k];
            if (p->kind == CBL_PARAM_WEIGHT) write_kernels(page, view_of(page, p), p->value, p->name);
        }
    }
}

void cbl_page_layers(cbl_page *page, const cbl_graph *graph)
{
    cbl_page_section(page, "Layers");
    cbl_html(page,
             "<div class=\"scroll\"><table><thead><tr><th>Layer</th><th class=\"text\">Kind</th><th>Kernel"
             "</th><th>Gives</th><th>Weights</th><th>Their root mean square</th></tr></thead><tbody>\n");
    int count = 0;
    for (const cbl_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (!cbl_is_layer(node) || ++count > MAX_LISTED) continue;
        double weights = 0, squares = 0;
        for (int k = 0; k < CBL_MAX_NODE_PARAMS && node->params[k]; k++) {
            const cbl_param *p = node->params[k];
            if (p->kind != CBL_PARAM_WEIGHT) continue;
            weights += (double)p->count;
            squares += dot(p->value, p->value, p->count);
        }
        const cbl_param *first = node->params[0];
        cbl_html(
            page,
            "<tr><th>%s</th><td class=\"text\">%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
            node->name, cbl_op_text(page, node), first->rank == 5 ? lengths_text(page, first->dims) : "",
            cbl_maps_text(page, node->shape), cbl_count_text(page, weights),
            cbl_amount_text(page, sqrt(squares / weights), ""));
    }
    cbl_html(page, "</tbody></table></div>\n");
    if (count > MAX_LISTED) cbl_html(page, "<p class=\"note\">The first %d of %d.</p>\n", MAX_LISTED, count);
}
