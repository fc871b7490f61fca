/* The state of a running benchmark, which all files of this folder share, and access to its output folder. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/json.h"
#include "base/progress.h"

typedef struct cbl_bench_task cbl_bench_task;

typedef struct {
    const char *key, *label;
    int decimals;
} cbl_bench_metric;

/* A file of a data set. Both members are NULL if it was not found. */
typedef struct {
    const char *file, *path; /* `path` is `file` with any :VARIABLE */
} cbl_bench_file;

typedef struct {
    const char *cube, *labels;
} cbl_bench_tile;

typedef struct {
    const char *name, *own_name; /* with and without the data set's: cave-flowers, flowers */
    const char *file, *path;     /* `path` is `file` with any :VARIABLE */
    const json_t *data_set;
    bool is_test, has_checksum;
    uint32_t checksum;
    cbl_bench_file labels, train_labels, test_labels; /* for classifying */
    /* A scene of tiles has a cube and labels for each. Once they are joined, `file` and `labels` are those of
     * the mosaic, in which a tile starts every `tile_rows` rows. */
    cbl_bench_tile *tiles;
    int tile_count, tile_rows;
} cbl_bench_scene;

typedef struct {
    cbl_job *job;
    const char *folder;
    const cbl_bench_task *task;
    const cbl_bench_metric *main_metric; /* the one that is plotted, and listed for each scene */
    json_t *recipe;
    /* The files that the recipe was merged from, the oldest ancestor first. Each item has the file's "own"
     * content, and the "whole" recipe up to and including that file. */
    json_t *lineage;
    json_t *cases, *methods; /* the chosen ones; an external method is an empty object */
    cbl_bench_scene *scenes;
    int scene_count;
    bool lacks_scenes;  /* some of the recipe's test scenes were not found */
    int training_steps; /* overrides the recipe's, unless it is 0 */
    json_t *runs;       /* an object of facts for each run so far */
    json_t *notes;      /* warnings that are shown above the tables */

    cbl_task progress;
    double done;       /* the fraction of the runs that is finished */
    const char *label; /* names the current run in progress reports */
    int steps_made;    /* steps that were computed, and not skipped */
    json_t *failures;  /* the message of each step that failed, which is not tried twice */
    json_t *kept;      /* owns the values given to cbl_bench_keep */
    int lock;          /* the descriptor that locks the folder, or -1 */
    cbl_pool pool;
} cbl_bench;

cbl_status cbl_bench_start(cbl_bench *bench, cbl_job *job, const char *folder, cbl_error *err);
/* Makes and locks the folder. Refuses one that holds anything but this recipe's earlier work. */
cbl_status cbl_bench_lock_folder(cbl_bench *bench, cbl_error *err);
void cbl_bench_free(cbl_bench *bench);

/* These return texts and JSON values that live as long as the benchmark. When memory runs out, they set
 * bench->pool.failed and return an empty text or NULL. */
const char *cbl_bench_text(cbl_bench *bench, const char *format, ...) CBL_PRINTF(2);
json_t *cbl_bench_keep(cbl_bench *bench, json_t *value);
#define cbl_bench_pack(bench, ...) cbl_bench_keep(bench, json_pack(__VA_ARGS__))
#define cbl_bench_path(bench, format, ...) cbl_bench_text(bench, "%s/" format, (bench)->folder, __VA_ARGS__)
/* Sets a member of `object` to a number, or to null for NaN. */
void cbl_bench_set_real(cbl_bench *bench, json_t *object, const char *key, double value);
/* Adds a note to the tables, once, and tells the listener. */
void cbl_bench_note(cbl_bench *bench, const char *text);

/* Returns NULL if the file is absent or damaged. */
json_t *cbl_bench_read_json(cbl_bench *bench, const char *path);
/* Writes the file `name` in the benchmark's folder atomically, by calling `write` with `value`. */
cbl_status cbl_bench_write(cbl_bench *bench, const char *name, void (*write)(FILE *file, const json_t *value),
                           const json_t *value, cbl_error *err);
void cbl_bench_put_json(FILE *file, const json_t *value);
