/* Decides what each process does when mpirun or srun starts several. docs/many-cubes.md gives the rules. */
#pragma once

#include "cli/mpi/module.h"
#include "cli/parse.h"

typedef struct {
    int rank, size;
    const cbl_mpi_functions *mpi; /* set while MPI runs, if the ranks divide the command's work */
    bool is_idle;                 /* another rank runs the command */
    bool is_silent;               /* another rank prints the result */
} cbl_launch;

/* Reads the rank and size from the environment, without starting MPI. The size is 1 when there is no
 * launcher. */
cbl_launch cbl_launch_find(void);
/* Decides this rank's role in the command, and limits it to its share of the host's threads and memory. */
cbl_status cbl_launch_start(cbl_launch *launch, const cbl_command_line *line, char **argv, cbl_error *err);
/* Shuts MPI down; call it once everything is printed. If that hangs, the process exits with `code` after a
 * timeout. */
void cbl_launch_end(cbl_launch *launch, int code);
