/* What the tool does when mpirun or srun starts several of it. docs/many-cubes.md gives the rules. */
#pragma once

#include "cli/mpi/module.h"
#include "cli/parse.h"

typedef struct {
    int rank, size;
    const cbl_mpi_functions *mpi; /* started, where the ranks share the command's work */
    bool is_idle;                 /* another rank runs the command */
    bool is_echo;                 /* another rank prints the result */
} cbl_launch;

/* Only from the environment, without MPI. Its size is 1 when there is no launcher. */
cbl_launch cbl_launch_find(void);
/* Settles this rank's part in the line's command, and gives it its share of the host's threads and memory. */
cbl_status cbl_launch_start(cbl_launch *launch, const cbl_command_line *line, char **argv, cbl_error *err);
/* Ends MPI, once everything is printed. Should that hang, the process exits with `code` after a while. */
void cbl_launch_end(cbl_launch *launch, int code);
