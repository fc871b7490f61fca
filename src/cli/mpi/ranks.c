/* The protocol: a rank sends "take", and rank 0 answers with the number of a work item. When it has finished,
 * it sends its outcome as JSON. Rank 0 answers "end" once it has every outcome. */
#include "cli/mpi/ranks.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/numbers.h"

static const char request[] = "take";

/* Sleeps about twice as long as the last time, up to 2 ms, which is short beside the work on one cube. */
static void back_off(long *nanoseconds)
{
    *nanoseconds = CBL_MIN(2 * *nanoseconds + 50000, 2000000);
    nanosleep(&(struct timespec){.tv_nsec = *nanoseconds}, NULL);
}

static char *receive(const cbl_mpi_ranks *ranks, int *sender)
{
    char *text;
    for (long pause = 0; !(text = ranks->launch->mpi->poll(sender));) back_off(&pause);
    return text;
}

static int next_item(cbl_mpi_ranks *ranks)
{
    return ranks->is_stopped ? INT_MAX : ranks->next_item++;
}

static void keep_outcome(cbl_mpi_ranks *ranks, int sender, const char *text)
{
    json_t *outcome = json_loads(text, 0, NULL);
    int status = CBL_ERR_MEMORY;
    const char *cause = "out of memory";
    json_unpack(outcome, "{si ss}", "status", &status, "cause", &cause);
    if (!status && json_array_append(ranks->results, json_object_get(outcome, "result")))
        status = CBL_ERR_MEMORY;
    if (status == CBL_ERR_CANCELLED) ranks->is_stopped = true;
    if (status && !ranks->failure)
        ranks->failure = cbl_fail(&ranks->cause, (cbl_status)status, "rank %d: %s", sender, cause);
    json_decref(outcome);
}

static void *serve(void *data)
{
    cbl_mpi_ranks *ranks = data;
    for (long pause = 0; !ranks->has_begun;) back_off(&pause);
    for (int working = ranks->launch->size - 1, sender; working > 0;) {
        char *text = receive(ranks, &sender), answer[16];
        if (!strcmp(text, request)) {
            snprintf(answer, sizeof answer, "%d", next_item(ranks));
            ranks->launch->mpi->send(sender, answer);
        } else {
            keep_outcome(ranks, sender, text);
            working--;
        }
        free(text);
    }
    return NULL;
}

static int take(cbl_ranks *base)
{
    cbl_mpi_ranks *ranks = (cbl_mpi_ranks *)base;
    if (base->member == 0) {
        const int item = next_item(ranks);
        ranks->has_begun = true;
        return item;
    }
    /* Until now this rank was quiet, since rank 0 gave the same notices. */
    ranks->console->quiet = ranks->quiet;
    ranks->launch->mpi->send(0, request);
    char *answer = receive(ranks, &(int){0});
    const int item = (int)strtol(answer, NULL, 10);
    free(answer);
    return item;
}

static cbl_status gather(cbl_ranks *base, const json_t **results, cbl_error *err)
{
    cbl_mpi_ranks *ranks = (cbl_mpi_ranks *)base;
    ranks->has_begun = true;
    if (ranks->is_serving) pthread_join(ranks->server, NULL);
    ranks->is_serving = false;
    *results = ranks->results;
    return ranks->failure ? cbl_fail(err, ranks->failure, "%s", ranks->cause.message) : CBL_OK;
}

cbl_status cbl_ranks_open(cbl_mpi_ranks *ranks, const cbl_launch *launch, cbl_console *console,
                          cbl_error *err)
{
    *ranks = (cbl_mpi_ranks){
        .base = {launch->rank, take, gather}, .launch = launch, .console = console, .quiet = console->quiet};
    if (launch->rank > 0) {
        console->quiet = console->hides_progress = true;
        return CBL_OK;
    }
    ranks->is_serving =
        (ranks->results = json_array()) && !pthread_create(&ranks->server, NULL, serve, ranks);
    return ranks->is_serving ? CBL_OK : cbl_out_of_memory(err);
}

void cbl_ranks_close(cbl_mpi_ranks *ranks, cbl_status status, const json_t *result, const cbl_error *err)
{
    const cbl_mpi_functions *mpi = ranks->launch->mpi;
    if (ranks->base.member == 0) {
        ranks->is_stopped = true;
        gather(&ranks->base, &(const json_t *){NULL}, NULL);
        for (int rank = 1; rank < ranks->launch->size; rank++) mpi->send(rank, "end");
        json_decref(ranks->results);
    } else {
        json_t *outcome = json_pack("{si so sO*}", "status", status, "cause",
                                    cbl_json_text(status ? err->message : ""), "result", result);
        char *text = json_dumps(outcome, JSON_COMPACT);
        mpi->send(0, text ? text : "");
        free(text);
        json_decref(outcome);
        free(receive(ranks, &(int){0}));
    }
}
