/* A benchmark under way: its folder, the steps that are already done there, and its calls of the API. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/json.h"
#include "base/progress.h"

typedef struct cbl_bench_task cbl_bench_task;

/* Both are NULL for one that was not found. */
typedef struct {
    const char *file, *path; /* the second also names the variable */
} cbl_bench_file;

typedef struct {
    const char *name, *own_name; /* cave-flowers, and flowers */
    const char *file, *path;     /* the second also names the variable */
    const json_t *data_set;
    bool is_test, has_checksum;
    uint32_t checksum;
    cbl_bench_file labels, train_labels, test_labels; /* for classifying */
} cbl_bench_scene;

typedef struct {
    cbl_job *job;
    const char *folder;
    const cbl_bench_task *task;
    json_t *recipe;
    json_t *cases, *methods; /* those chosen; an external method is an empty object */
    cbl_bench_scene *scenes;
    int scene_count;
    int training_steps; /* in place of the recipe's, unless 0 */
    json_t *runs;       /* the facts of each so far */
    json_t *notes;      /* texts for whoever reads the tables */

    cbl_task progress;
    double done;       /* the fraction */
    const char *label; /* of the work in hand */
    int steps_made;    /* rather than found done */
    json_t *failures;  /* the message of each step that failed, which is not tried twice */
    json_t *kept;
    int lock;
    cbl_pool pool;
} cbl_bench;

cbl_status cbl_bench_start(cbl_bench *bench, cbl_job *job, const char *folder, cbl_error *err);
/* Makes and locks the folder. Refuses one that holds anything but this recipe's earlier work. */
cbl_status cbl_bench_lock_folder(cbl_bench *bench, cbl_error *err);
void cbl_bench_free(cbl_bench *bench);

/* What these give lasts as long as the benchmark. A lack of memory shows in bench->pool.failed, and texts are
 * then empty. */
const char *cbl_bench_text(cbl_bench *bench, const char *format, ...) CBL_PRINTF(2);
json_t *cbl_bench_keep(cbl_bench *bench, json_t *value);
#define cbl_bench_pack(bench, ...) cbl_bench_keep(bench, json_pack(__VA_ARGS__))
#define cbl_bench_path(bench, format, ...) cbl_bench_text(bench, "%s/" format, (bench)->folder, __VA_ARGS__)
/* Adds a note to the tables, once, and tells the listener. */
void cbl_bench_note(cbl_bench *bench, const char *text);

/* Writes a file of the folder whole or not at all. */
cbl_status cbl_bench_write(cbl_bench *bench, const char *name, void (*write)(FILE *file, const json_t *value),
                           const json_t *value, cbl_error *err);
void cbl_bench_put_json(FILE *file, const json_t *value);

/* Work that is done once. Its record, NAME.json, is written last, and holds its settings and result. */
typedef struct cbl_bench_step cbl_bench_step;
struct cbl_bench_step {
    const char *name;       /* a path in the folder, whose own folders are made */
    json_t *settings;       /* all that the result depends on, those of earlier steps included */
    const char *outputs[3]; /* it is made again if one is gone; may be NULL */
    bool always;            /* make it whatever the record says */
    cbl_status (*make)(cbl_bench *bench, cbl_bench_step *step, cbl_error *err); /* sets the result */
    const void *context;
    json_t *result;
};
/* Fails with CBL_ERR_OUTPUT if the record has other settings, unless the job may overwrite. */
cbl_status cbl_bench_do(cbl_bench *bench, cbl_bench_step *step, cbl_error *err);
