#include "cube/ground_control.h"

#include <string.h>

static double zoom_of(const cbl_control *control)
{
    return control->zoom ? control->zoom : 1;
}

cbl_control cbl_control_moved(const cbl_control *control, int row, int col, double zoom)
{
    cbl_control moved = *control;
    moved.zoom = zoom_of(control) * zoom;
    moved.col = (control->col + col) * zoom;
    moved.row = (control->row + row) * zoom;
    return moved;
}

cbl_control_point cbl_control_point_at(const cbl_control *control, int index)
{
    cbl_control_point point = control->points[index];
    point.col = point.col * zoom_of(control) - control->col;
    point.row = point.row * zoom_of(control) - control->row;
    return point;
}

void cbl_control_rpc(const cbl_control *control, double rpc[CBL_RPC_TERMS])
{
    /* RPCs count from the centre of the first pixel, not from its corner. */
    const double zoom = zoom_of(control), centring = (zoom - 1) / 2;
    memcpy(rpc, control->rpc, CBL_RPC_TERMS * sizeof *rpc);
    rpc[CBL_RPC_ROW] = rpc[CBL_RPC_ROW] * zoom + centring - control->row;
    rpc[CBL_RPC_COL] = rpc[CBL_RPC_COL] * zoom + centring - control->col;
    rpc[CBL_RPC_SCALES + CBL_RPC_ROW] *= zoom;
    rpc[CBL_RPC_SCALES + CBL_RPC_COL] *= zoom;
}
