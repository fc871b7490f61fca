/* Loads and checks recipes, the JSON files that say what a benchmark runs. docs/benchmark.md lists the
 * keys. */
#pragma once

#include "benchmark/task.h"

/* The files of recipes/ and models/scenes.json, which cmake/Recipes.cmake compiles in. Ends with {0}. */
typedef struct {
    const char *kind; /* its folder's name: recipes, data or models */
    const char *name, *text;
} cbl_shipped_text;
extern const cbl_shipped_text cbl_shipped_texts[];

cbl_status cbl_load_shipped_json(cbl_bench *bench, const char *kind, const char *name, json_t **value,
                                 cbl_error *err);

/* Sets bench->recipe, with its task, main metric and lineage, from a shipped recipe's name, or from a path.
 * The recipe is checked and complete: it has a "name", everything that it extends, and each data set in full.
 */
cbl_status cbl_recipe_load(cbl_bench *bench, const char *name, bool quick, cbl_error *err);
