/* Ground control in ENVI headers. A "geo points" list has a column and a row, both from 1, a latitude and a
 * longitude for each point. "rpc info" has the 90 terms, and may go on with the row and the column at which
 * the file starts in the image that they describe. */
#include "io/formats/envi/envi.h"

#include <math.h>

#include "io/crs.h"
#include "io/grid_geometry.h"

enum { POINT_TERMS = 4, RPC_START_ROW = CBL_RPC_TERMS, RPC_START_COL, RPC_INFO_TERMS = CBL_RPC_TERMS + 3 };

/* A list of finite numbers, or none. */
static cbl_envi_list finite_numbers(const cbl_envi_header *header, const char *key)
{
    cbl_envi_list list;
    cbl_error ignored;
    bool valid = !cbl_envi_numbers(header, key, 0, &list, &ignored);
    for (int i = 0; valid && i < list.count; i++) valid = isfinite(list.values[i]);
    return valid ? list : (cbl_envi_list){0};
}

static bool get_points(cbl_source *source, cbl_envi_list list)
{
    const int count = list.count % POINT_TERMS ? 0 : list.count / POINT_TERMS;
    cbl_control_point *points = count ? CBL_NEW(&source->pool, cbl_control_point, count) : NULL;
    if (!points) return false;
    bool in_degrees = true; /* GDAL also writes northings and eastings here, without their CRS */
    const double *terms = list.values;
    for (int i = 0; i < count; i++, terms += POINT_TERMS) {
        points[i] =
            (cbl_control_point){.col = terms[0] - 1, .row = terms[1] - 1, .x = terms[3], .y = terms[2]};
        in_degrees = in_degrees && fabs(points[i].y) <= 90 && fabs(points[i].x) <= 360;
    }
    source->info.control.count = count;
    source->info.control.points = points;
    source->info.control.crs = in_degrees ? CBL_WGS84 : NULL;
    return true;
}

static bool get_rpc(cbl_source *source, cbl_envi_list list)
{
    if (list.count < CBL_RPC_TERMS) return false;
    if (list.count > RPC_START_COL) {
        list.values[CBL_RPC_ROW] -= list.values[RPC_START_ROW];
        list.values[CBL_RPC_COL] -= list.values[RPC_START_COL];
    }
    source->info.control.rpc = list.values;
    return true;
}

cbl_status cbl_envi_get_control(cbl_source *source, const cbl_envi_header *header, const cbl_job *job,
                                cbl_error *err)
{
    static const char ignored[] = "%s: its '%s' cannot be understood, and is ignored";
    if (cbl_envi_text(header, "geo points") && !get_points(source, finite_numbers(header, "geo points")))
        cbl_notice(job, ignored, source->name, "geo points");
    if (cbl_envi_text(header, "rpc info") && !get_rpc(source, finite_numbers(header, "rpc info")))
        cbl_notice(job, ignored, source->name, "rpc info");
    return source->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

static void print_points(FILE *file, cbl_writer *writer, cbl_control_point *points, int count,
                         const char *crs)
{
    if (crs && !cbl_ground_to_degrees(points, count, crs)) {
        cbl_notice(writer->job,
                   "%s: an ENVI header cannot hold control points in this CRS; a .tif output can",
                   writer->path);
        return;
    }
    fputs("geo points = {", file);
    for (int i = 0; i < count; i++)
        fprintf(file, "%s\n %.15g, %.15g, %.15g, %.15g", i ? "," : "", points[i].col + 1, points[i].row + 1,
                points[i].y, points[i].x);
    fputs("}\n", file);
}

static void print_corners(FILE *file, cbl_writer *writer)
{
    const cbl_cube_info *info = &writer->info;
    const double *t = info->transform;
    cbl_control_point corners[4];
    for (int i = 0; i < 4; i++) {
        double col = i & 1 ? info->cols : 0, row = i & 2 ? info->rows : 0;
        corners[i] = (cbl_control_point){
            .col = col, .row = row, .x = t[0] + col * t[1] + row * t[2], .y = t[3] + col * t[4] + row * t[5]};
    }
    print_points(file, writer, corners, 4, info->crs);
}

void cbl_envi_print_control(FILE *file, cbl_writer *writer, bool lacks_transform)
{
    const cbl_control *control = &writer->info.control;
    cbl_control_point *points = CBL_NEW(&writer->sink.pool, cbl_control_point, control->count + 1);
    if (points)
        for (int i = 0; i < control->count; i++) points[i] = cbl_control_point_at(control, i);
    if (points && control->count)
        print_points(file, writer, points, control->count, control->crs);
    else if (lacks_transform)
        print_corners(file, writer);
    if (!control->rpc) return;
    double terms[RPC_INFO_TERMS] = {0};
    cbl_control_rpc(control, terms);
    fputs("rpc info = {", file);
    for (int i = 0; i < RPC_INFO_TERMS; i++)
        fprintf(file, "%s%s %.17g", i ? "," : "", i % 5 ? "" : "\n", terms[i]);
    fputs("}\n", file);
}
