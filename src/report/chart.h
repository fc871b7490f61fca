/* Charts, as inline SVG. They stretch to the page's width, and their text keeps its size. */
#pragma once

#include "cube/cube.h"
#include "labels/classes.h"
#include "report/page.h"

/* Colours for lines, as RGB, which colour-blind readers can tell apart too. The first four have names. */
enum { CBL_BLUE, CBL_ORANGE, CBL_GREEN, CBL_GREY, CBL_CHART_COLOURS = 8 };
extern const uint8_t cbl_chart_colours[][3];

typedef struct {
    const char *name; /* NULL keeps it out of the legend */
    const double *y;  /* NaN where there is no value */
    const uint8_t *colour;
    bool dashed;
} cbl_series;

typedef struct {
    const char *title, *caption, *x_label, *y_label;
    const double *x;
    int points;
    const cbl_series *series;
    int count;
    bool logarithmic; /* in y, where the values are positive and span a factor of ten */
    bool from_zero;
    const double *y_range; /* two more values for the axis to cover, so that charts can share it; or NULL */
} cbl_chart;

/* Draws a line chart. x should rise: a line breaks where x falls or jumps, as between a sensor's
 * spectrometers. */
void cbl_page_chart(cbl_page *page, const cbl_chart *chart);
/* Draws series that have a value for each band of a cube, over its wavelengths or band numbers. Bad bands are
 * left out. */
void cbl_page_spectra(cbl_page *page, cbl_chart chart, const cbl_cube_info *info);

/* Writes a row of a bar chart as two table cells: `share` as a percentage, and a bar that fills its cell when
 * `length` is 1. */
void cbl_page_bar_cells(cbl_page *page, double share, double length, const uint8_t colour[3]);
/* A square of colour, as in a legend. */
void cbl_page_swatch(cbl_page *page, const uint8_t colour[3]);
void cbl_page_legend(cbl_page *page, const cbl_classes *classes);
/* The heading of a table's row: a class with its colour. */
void cbl_page_class_cell(cbl_page *page, const cbl_class *item);

/* Rounds a positive number up to 1, 2 or 5 times a power of ten. */
double cbl_round_step(double value);
