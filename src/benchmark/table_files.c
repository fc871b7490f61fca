#include "benchmark/table_files.h"

#include <string.h>

#include "base/json.h"
#include "base/numbers.h"
#include "benchmark/task.h"
#include "io/text/csv.h"
#include "report/text.h"

/* Writes a list of objects as CSV. The keys of the first object are the columns. */
static void put_csv(FILE *file, const json_t *rows)
{
    json_t *first = json_array_get(rows, 0), *unused;
    const char *key;
    for (size_t line = 0; line <= json_array_size(rows); line++) {
        const char *separator = "";
        json_object_foreach (first, key, unused) {
            const json_t *value = line ? json_object_get(json_array_get(rows, line - 1), key) : NULL;
            fputs(separator, file);
            separator = ",";
            if (!line || json_is_string(value)) cbl_csv_put_text(file, line ? json_string_value(value) : key);
            if (json_is_number(value)) fprintf(file, "%.10g", json_number_value(value));
            if (json_is_boolean(value)) fputs(json_is_true(value) ? "true" : "false", file);
        }
        fputc('\n', file);
    }
}

static void put_column(json_t *row, const json_t *run, const char *key)
{
    json_t *value = json_object_get(run, key);
    json_object_set(row, key, value ? value : json_null());
}

static json_t *list_runs(cbl_bench *bench)
{
    static const char *const before[] = {"case", "method", "scene", "run", "seed"};
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(bench->runs); i++) {
        json_t *row = json_object(), *run = json_array_get(bench->runs, i);
        for (int k = 0; k < CBL_COUNT(before); k++) put_column(row, run, before[k]);
        for (const cbl_bench_metric *m = bench->task->metrics; m->key; m++) put_column(row, run, m->key);
        for (const char *const *key = bench->task->run_columns; *key; key++) put_column(row, run, *key);
        put_column(row, run, "error");
        rows = cbl_json_append(rows, row);
    }
    return cbl_bench_keep(bench, rows);
}

/* Writes `text` with Markdown's special characters escaped, between two strings of markup. */
static void put_text(FILE *file, const char *before, const char *text, const char *after)
{
    fputs(before, file);
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&#~$", *text)) fputc('\\', file);
        fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
    }
    fputs(after, file);
}

static void put_table(FILE *file, const json_t *rows)
{
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        for (size_t c = 0; c < json_array_size(row); c++)
            put_text(file, "| ", json_string_value(json_array_get(row, c)), " ");
        for (size_t c = 0; r == 0 && c < json_array_size(row); c++) fputs(c ? "|--:" : "|\n|---", file);
        fputs("|\n", file);
    }
}

static void put_list(FILE *file, const char *heading, const json_t *texts)
{
    if (json_array_size(texts)) fprintf(file, "\n## %s\n\n", heading);
    for (size_t i = 0; i < json_array_size(texts); i++)
        put_text(file, "- ", json_string_value(json_array_get(texts, i)), "\n");
}

static void put_section(FILE *file, const json_t *section)
{
    const json_t *tables = json_object_get(section, "tables");
    put_text(file, "\n## ", cbl_text_at(section, "name"), "\n");
    put_text(file, "\n", cbl_text_at(section, "description"), "\n");
    for (size_t k = 0; k < json_array_size(tables); k++) {
        put_text(file, "\n### ", cbl_text_at(json_array_get(tables, k), "title"), "\n\n");
        put_table(file, json_object_get(json_array_get(tables, k), "rows"));
    }
}

static void put_markdown(FILE *file, const json_t *summary)
{
    put_text(file, "# ", cbl_text_at(summary, "title"), "\n");
    if (*cbl_text_at(summary, "source")) put_text(file, "\nAfter ", cbl_text_at(summary, "source"), ".\n");
    put_list(file, "Cautions", json_object_get(summary, "cautions"));
    put_list(file, "Failed runs", json_object_get(summary, "failures"));
    const json_t *cases = json_object_get(summary, "cases"), *overview = json_object_get(summary, "overview");
    if (json_is_object(overview)) put_section(file, overview);
    for (size_t i = 0; i < json_array_size(cases); i++) put_section(file, json_array_get(cases, i));
    put_list(file, "Notes", json_object_get(summary, "notes"));
}

cbl_status cbl_bench_write_tables(cbl_bench *bench, const json_t *summary, cbl_error *err)
{
    CBL_TRY(cbl_bench_write(bench, "runs.csv", put_csv, list_runs(bench), err));
    CBL_TRY(cbl_bench_write(bench, "results.csv", put_csv, json_object_get(summary, "results"), err));
    return cbl_bench_write(bench, "results.md", put_markdown, summary, err);
}
