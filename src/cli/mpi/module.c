#include "cli/mpi/module.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { POLL_NANOSECONDS = 200000, SHUTDOWN_PAUSE_NANOSECONDS = 20000000 };

static void pause_for(long nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

static bool start(int *rank, int *size)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
    return level >= MPI_THREAD_SERIALIZED;
}

/* Polls with pauses, because MPI_Wait alone would spin on a core. */
static void wait_for(MPI_Request *request)
{
    for (int is_done = 0; MPI_Request_get_status(*request, &is_done, MPI_STATUS_IGNORE), !is_done;)
        pause_for(POLL_NANOSECONDS);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void exchange(const void *own, void *all, int bytes)
{
    MPI_Request request;
    MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD, &request);
    wait_for(&request);
}

static void send_text(int rank, const char *text)
{
    MPI_Request request;
    MPI_Isend(text, (int)strlen(text) + 1, MPI_CHAR, rank, 0, MPI_COMM_WORLD, &request);
    wait_for(&request);
}

static char *poll_text(int *rank)
{
    int has_arrived = 0, length;
    MPI_Status status;
    /* The first probe may only start the delivery. */
    for (int i = 0; i < 2 && !has_arrived; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_arrived, &status);
    if (!has_arrived) return NULL;
    MPI_Get_count(&status, MPI_CHAR, &length);
    char *text = malloc(length);
    if (!text) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Recv(text, length, MPI_CHAR, *rank = status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return text;
}

/* MPICH 4.0 over TCP hangs if a rank answers another's shutdown message before it has entered MPI_Finalize
 * itself. So all ranks pass a barrier, and then make no MPI call for a moment. */
static void finish(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done;)
        pause_for(POLL_NANOSECONDS);
    pause_for(SHUTDOWN_PAUSE_NANOSECONDS);
    MPI_Finalize();
}

__attribute__((visibility("default"))) const cbl_mpi_functions cbl_mpi = {
    .start = start, .exchange = exchange, .send = send_text, .poll = poll_text, .finish = finish};
