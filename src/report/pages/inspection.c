#include "report/pages/inspection.h"

#include <math.h>
#include <strings.h>

#include "base/numbers.h"
#include "classify/preprocess/preprocess.h"
#include "model/bands.h"
#include "report/chart.h"
#include "report/figure.h"
#include "report/pages/feature_maps.h"
#include "report/pages/map.h"
#include "report/pages/training.h"
#include "report/pages/weights.h"
#include "report/text.h"

enum { MAP_SIDE = 512, MAX_AXES = 3, MAX_ARRAYS = 64 };

static void write_summary(cbl_page *page, const cbl_inspection *in, int layers)
{
    const cbl_model *model = in->model;
    const bool classifies = model->task == CBL_TASK_CLASSIFY;
    cbl_html(page, "<p class=\"lead\">A model that %s, trained with the method %s.</p>\n",
             classifies ? cbl_page_printf(page, "tells %d classes apart", model->classes.count)
                        : cbl_page_printf(page, "enlarges images %d times", model->scale),
             model->method);
    if (!layers) {
        cbl_page_caution(page, "It has no network, and so no kernels or feature maps.");
    } else {
        const double learned = (double)cbl_params_count_learned(&model->params);
        cbl_page_headlines(page,
                           (cbl_fact[]){{"Layers", cbl_count_text(page, layers), "Those with weights."},
                                        {"Numbers learned", cbl_count_text(page, learned), "In all layers."},
                                        {0}});
    }
    if (classifies && !in->cube)
        cbl_html(page,
                 "<p>With <code>--cube</code> and <code>--labels</code>, this page also shows %s.</p>\n",
                 layers ? "feature maps, and the class map" : "the class map");
}

/* Plots the first components' weights. It writes nothing for a model that takes the bands as they are. */
static void write_components(cbl_page *page, const cbl_model *model)
{
    const cbl_array *axes = cbl_archive_find(&model->state, "features.axes");
    const int *places = cbl_model_band_places(model, &page->pool);
    double *weights = CBL_NEW(&page->pool, double, MAX_AXES, model->bands);
    if (!axes || axes->type != CBL_F32 || axes->rank != 2 || !axes->count || !places || !weights) return;
    cbl_series series[MAX_AXES];
    const int count = CBL_MIN(MAX_AXES, axes->dims[0]), bands = axes->dims[1];
    for (int k = 0; k < count; k++, weights += model->bands) {
        const float *axis = (const float *)axes->data + (size_t)k * bands;
        double peak = 0;
        for (int b = 0; b < bands; b++) peak = fmax(peak, fabsf(axis[b]));
        for (int b = 0; b < model->bands; b++)
            weights[b] = places[b] >= 0 && places[b] < bands ? axis[places[b]] / peak : NAN;
        series[k] = (cbl_series){.name = cbl_page_printf(page, "Component %d", k + 1),
                                 .y = weights,
                                 .colour = cbl_chart_colours[k],
                                 .dashed = false};
    }
    cbl_page_section(page, "The input");
    const char *steps = cbl_model_preprocess_list(model);
    if (strcasecmp(steps, "none") != 0)
        cbl_html(page, "<p>Each spectrum is preprocessed with <code>%s</code>.</p>\n", steps);
    cbl_html(page, "<p>The model first mixes %d bands into %s.</p>\n", bands,
             cbl_plural_text(page, axes->dims[0], "component"));
    cbl_page_spectra(page,
                     (cbl_chart){.title = "The first components",
                                 .caption = "Each is scaled to its largest weight.",
                                 .y_label = "Weight of the band",
                                 .series = series,
                                 .count = count},
                     &(cbl_cube_info){.bands = model->bands,
                                      .wavelengths = model->wavelengths,
                                      .bad_bands = model->bad_bands});
}

static void write_arrays(cbl_page *page, const cbl_archive *state)
{
    cbl_page_section(page, "What it holds");
    cbl_html(page,
             "<div class=\"scroll\"><table><thead><tr><th>Array</th><th>Shape</th></tr></thead><tbody>\n");
    for (const cbl_array *a = state->arrays; a < state->arrays + CBL_MIN(state->count, MAX_ARRAYS); a++) {
        cbl_html(page, "<tr><th>%s</th><td>", a->name);
        for (int i = 0; i < a->rank; i++) cbl_html(page, "%s%d", i ? " × " : "", a->dims[i]);
        cbl_html(page, "</td></tr>\n");
    }
    cbl_html(page, "</tbody></table></div>\n");
}

/* Returns the whole of a small cube. Mapping a large one might take hours, so there it returns the part with
 * the most examples. */
static cbl_window window_to_map(const cbl_cube_info *info, const cbl_examples *examples)
{
    const int rows = CBL_MIN(info->rows, MAP_SIDE * MAP_SIDE / CBL_MIN(info->cols, MAP_SIDE));
    const int cols = CBL_MIN(info->cols, MAP_SIDE * MAP_SIDE / rows);
    const cbl_example *end = examples->items + examples->count;
    cbl_window best = {0};
    int max_count = 0;
    for (const cbl_example *centre = examples->items; centre < end; centre++) {
        const cbl_window w = {CBL_MAX(0, CBL_MIN(centre->row - rows / 2, info->rows - rows)),
                              CBL_MAX(0, CBL_MIN(centre->col - cols / 2, info->cols - cols)), rows, cols};
        int count = 0;
        for (const cbl_example *e = examples->items; e < end; e++)
            count += cbl_window_holds(w, e->row, e->col);
        if (count > max_count) best = w;
        max_count = CBL_MAX(max_count, count);
    }
    return best;
}

static cbl_status map_window(cbl_overview *map, bool *has_unknown, cbl_page *page, const cbl_inspection *in,
                             cbl_window window, cbl_error *err)
{
    CBL_TRY(cbl_overview_start(map, page, window, 1, err));
    map->holds_ids = true;
    uint16_t *ids = CBL_NEW(&page->pool, uint16_t, window.rows, window.cols);
    bool *is_unknown = CBL_NEW(&page->pool, bool, window.rows, window.cols);
    if (!ids || !is_unknown) return cbl_out_of_memory(err);
    cbl_job job = *page->job;
    /* Any notices about the bands and the light were already given while finding the examples. */
    job.listener.notice = NULL;
    CBL_TRY(cbl_classifier_map_window(ids, is_unknown, in->model, &job, in->cube, window,
                                      (cbl_map_options){.unknown = NAN}, err));
    for (int row = 0, i = 0; row < window.rows; row++)
        for (int col = 0; col < window.cols; col++, i++) {
            if (!ids[i] && !is_unknown[i]) continue;
            *has_unknown |= !ids[i];
            cbl_overview_add_pixel(map, row, col, &(float){ids[i]});
        }
    return CBL_OK;
}

static cbl_status paint_labels(cbl_overview *truth, cbl_page *page, const cbl_labels *labels,
                               cbl_window window, cbl_error *err)
{
    CBL_TRY(cbl_overview_start(truth, page, window, 1, err));
    truth->holds_ids = true;
    for (ptrdiff_t i = -1; (i = cbl_labels_next(labels, window, i)) >= 0;) {
        const cbl_label *label = &labels->items[i];
        cbl_overview_add_pixel(truth, label->row - window.row, label->col - window.col,
                               &(float){(float)label->id});
    }
    return CBL_OK;
}

/* Lists the model's classes, and those that only the labels have. */
static cbl_status list_classes(cbl_classes *classes, cbl_page *page, const cbl_inspection *in, cbl_error *err)
{
    const cbl_classes *known = &in->model->classes, *labelled = &in->labels->classes;
    cbl_class *items = CBL_NEW(&page->pool, cbl_class, known->count + labelled->count);
    if (!items) return cbl_out_of_memory(err);
    *classes = (cbl_classes){0, items};
    for (int k = 0; k < known->count; k++) items[classes->count++] = known->items[k];
    for (int k = 0; k < labelled->count; k++)
        if (cbl_class_index(known, labelled->items[k].id) < 0) items[classes->count++] = labelled->items[k];
    cbl_sort_classes(items, classes->count);
    return CBL_OK;
}

static cbl_status write_maps(cbl_page *page, const cbl_inspection *in, cbl_error *err)
{
    const cbl_cube_info *info = &in->cube->info;
    const cbl_window window = window_to_map(info, in->examples);
    cbl_colour_bands colours;
    cbl_overview picture, truth, map;
    cbl_stretch stretch;
    CBL_TRY(cbl_choose_colour_bands(&colours, info, NULL, &page->pool, err));
    cbl_prefer_infrared(&colours, info);
    CBL_TRY(cbl_overview_of_cube(&picture, page, in->cube, window, &colours, err));
    CBL_TRY(cbl_overview_stretch(&stretch, &picture, err));
    CBL_TRY(paint_labels(&truth, page, in->labels, window, err));
    bool has_unknown = false;
    CBL_TRY(map_window(&map, &has_unknown, page, in, window, err));

    cbl_classes classes;
    CBL_TRY(list_classes(&classes, page, in, err));
    cbl_page_section(page, "The class map");
    if (cbl_window_pixels(window) < cbl_window_pixels(cbl_whole_window(info)))
        cbl_html(page,
                 "<p>Only a part of the image is mapped here: %d rows from row %d, and %d columns from "
                 "column %d.</p>\n",
                 window.rows, window.row, window.cols, window.col);
    cbl_page_figures(page,
                     (cbl_figure[]){{.overview = &picture,
                                     .title = "Image",
                                     .caption = cbl_colours_text(page, &colours, info),
                                     .stretch = &stretch},
                                    {.overview = &truth,
                                     .title = "Labels",
                                     .caption = cbl_file_name_text(page, in->labels->name),
                                     .classes = &classes},
                                    cbl_map_figure(&map, &classes, has_unknown)},
                     3);
    cbl_page_map_legend(page, &classes, has_unknown);
    return CBL_OK;
}

cbl_status cbl_report_inspection(cbl_page *page, const cbl_inspection *in, cbl_error *err)
{
    const cbl_model *model = in->model;
    const int layers = cbl_count_layers(&model->graph);
    cbl_page_begin(page, "Inside a model", cbl_file_name_text(page, model->name));
    write_summary(page, in, layers);
    if (in->cube) CBL_TRY(write_maps(page, in, err));
    write_components(page, model);
    if (layers) cbl_page_kernels(page, model);
    if (layers && in->cube)
        CBL_TRY(cbl_page_feature_maps(page, model, in->examples, in->labels->classes.count, err));
    if (layers)
        cbl_page_layers(page, &model->graph);
    else
        write_arrays(page, &model->state);
    cbl_page_section(page, "Settings");
    cbl_page_model(page, model);
    return cbl_page_finish(page, err);
}
