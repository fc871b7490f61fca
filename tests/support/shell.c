#include "support/shell.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "support/cubes.h"

const char *const *shell_args(const char *script)
{
    const char *whole = cbl_pool_printf(&scratch_pool, "set -e; cd \"$0\"; PATH=${1%%/*}:$PATH; %s", script);
    const char *args[] = {"/bin/sh", "-c", whole, scratch(""), TOOL_PATH, NULL};
    return cbl_pool_copy(&scratch_pool, args, CBL_COUNT(args), sizeof *args);
}

tool_run check_shell(const char *script, int code, const char *words, const char *file, int line)
{
    tool_run run = run_program(shell_args(script));
    if (run.code == code && strstr(run.err, words)) return run;
    return check_run(run, code, words, file, line);
}

const char *scratch_pines(const char *name, int top)
{
    enum { ROWS = 13, COLS = 17, BANDS = 5 };
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float values[ROWS * COLS * BANDS];
    for (int i = 0; i < CBL_COUNT(values); i++)
        values[i] = cbl_tile_pixel(&pines, top + i / BANDS / COLS, i / BANDS % COLS)[10 + 19 * (i % BANDS)];
    remove(scratch(name));
    return scratch_cube(name, &(cbl_cube_info){ROWS, COLS, .bands = BANDS}, values);
}
