/* `cubelens benchmark`, which runs a recipe and prints its main tables. */
#include <stdio.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/json.h"
#include "cli/command.h"
#include "cli/print.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
#ifdef M_MMAP_THRESHOLD
    /* By default glibc raises these thresholds as it goes, which would make the memory measured for one run
     * depend on the runs before it. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
    return cbl_benchmark(call->args[0], call->args[1], call->options, call->result, err);
}

static void print_texts(const char *label, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        printf("%s: %s\n", label, cbl_format_value(json_array_get(texts, i)).text);
}

static void print_table(const json_t *table)
{
    cbl_print_table(json_object_get(table, "rows"), 2);
    putchar('\n');
}

/* Prints the overview if there is one, and otherwise the first table of each case. */
static void print(const json_t *result)
{
    const json_t *cases = json_object_get(result, "cases");
    const json_t *overview = json_object_get(json_object_get(result, "overview"), "tables");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *one = json_array_get(cases, i);
        printf("%s: %s\n", cbl_text_at(one, "name"), cbl_text_at(one, "description"));
        if (!overview) print_table(json_array_get(json_object_get(one, "tables"), 0));
    }
    if (overview) putchar('\n');
    for (size_t i = 0; i < json_array_size(overview); i++) {
        puts(cbl_text_at(json_array_get(overview, i), "title"));
        print_table(json_array_get(overview, i));
    }
    print_texts("Caution", json_object_get(result, "cautions"));
    print_texts("Failed", json_object_get(result, "failures"));
    printf("All tables are in %s, and beside it as .md and .csv.\n",
           cbl_format_value(json_object_get(result, "report")).text);
}

const cbl_command cbl_command_benchmark = {
    .name = "benchmark",
    .arguments = "RECIPE OUTDIR",
    .summary = "repeat a published comparison, and write its tables",
    .details = "RECIPE is a JSON file, or a shipped one: zhao2019-methods, -noise, -trained, -t, -m, -uc, "
               "-ablation or -pictures, jiang2020-cave (SSPSR's protocol) or real-guides for upscaling; "
               "li2019-houston, -pavia, -salinas or -few, pines-methods, -few or -active, pavia-crop or "
               "new-ground for classifying. It runs on whichever of its data sets are in --data, and shows "
               "published figures only if it follows their protocol in full. OUTDIR gets the tables, and "
               "every input, setting and score. The same command goes on after an interruption; --overwrite "
               "replaces only what was made with other settings. See docs/benchmark.md.",
    .example =
        "cubelens benchmark jiang2020-cave cave --data ~/datasets\n"
        "cubelens benchmark zhao2019-methods results --data ~/datasets --quick\n"
        "cubelens benchmark zhao2019-methods results --data ~/datasets --quick --external mine=outputs\n"
        "cubelens benchmark pines-methods pines --data data --methods svm,cascade",
    .run = run,
    .print = print,
    .shares_runs = true,
};
