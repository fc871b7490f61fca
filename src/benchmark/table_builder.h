/* Builds a benchmark's tables cell by cell, as JSON that the page, the Markdown file and the tool all
 * print. */
#pragma once

#include "benchmark/bench.h"
#include "report/page.h"

/* `list` holds objects of {title, rows}. Each row is a list of texts, and the first row has the headings. */
typedef struct {
    cbl_bench *bench;
    json_t *list;
    cbl_page texts; /* never written; its pool owns the formatted numbers */
    json_t *rows;   /* of the last table */
} cbl_table_builder;

void cbl_start_table(cbl_table_builder *tables, const char *title);
/* Both add a cell, the first in a new row. A heading is only used while the table's first row is being
 * filled. */
void cbl_start_row(cbl_table_builder *tables, const char *heading, const char *text);
void cbl_put_cell(cbl_table_builder *tables, const char *heading, const char *text);
/* Formats "mean ± deviation", or only the mean if the deviation is NaN. */
const char *cbl_mean_and_deviation_text(cbl_table_builder *tables, double mean, double deviation,
                                        int decimals);
/* Returns the method's name from a row of results, with a remark if it failed or was trained on test
 * scenes. */
const char *cbl_method_text(cbl_table_builder *tables, const json_t *result);
