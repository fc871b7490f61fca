/* ENVI: a raw array, and beside it a text header of "key = value" lines. GDAL misreads too many ordinary
 * headers, and takes truncated data for zeros, so it is asked only about map projections. */
#pragma once

#include <stdio.h>

#include "io/storage/raw_array.h"

typedef struct {
    const char *key;   /* in lower case, with single spaces */
    const char *value; /* on one line, without its braces */
} cbl_envi_entry;

typedef struct {
    int count;
    cbl_envi_entry *entries;
    cbl_pool *pool; /* owns the entries, and whatever is derived from them */
} cbl_envi_header;

/* ---- envi.c ---- */

extern const cbl_format cbl_format_envi;

/* Reads the header at request->path for one line of a stream: it needs neither 'lines' nor a data file. */
cbl_status cbl_envi_describe_line(cbl_reader *reader, const cbl_request *request, cbl_error *err);

/* Reads the size, type and order, and where the array starts in its file. */
cbl_status cbl_envi_get_layout(cbl_reader *reader, int64_t *data_offset, const cbl_envi_header *header,
                               cbl_error *err);

/* ---- side_header.c: headers that describe an image in another format, such as a TIFF ---- */

/* Whether the header beside the file is ENVI's, and describes it to the byte as a raw array. */
bool cbl_envi_describes_as_raw(const char *path);
/* Whether the header beside the file is ESRI's, which has the same extension. */
bool cbl_has_esri_header(const char *path);
/* The image that the header at `path` belongs to, or NULL if it is no such header. */
const char *cbl_envi_image_of_header(const char *path, cbl_pool *pool);
/* Whether the header at `path` would be taken for that of `image`, which need not exist yet. */
bool cbl_envi_would_describe(const char *path, const char *image, const cbl_cube_info *info, cbl_pool *pool);
/* Applies any such header of request->path to its open reader. What the header states replaces the image's
 * own metadata, except for the position. */
cbl_status cbl_envi_apply_side_header(cbl_reader *reader, const cbl_request *request, cbl_error *err);

/* ---- header.c ---- */

cbl_status cbl_envi_read_header(cbl_envi_header *header, const char *path, cbl_pool *pool, cbl_error *err);
/* Parses `text` in place. */
cbl_status cbl_envi_parse(cbl_envi_header *header, char *text, cbl_pool *pool, cbl_error *err);
/* NULL when the key is absent or its value empty. */
const char *cbl_envi_text(const cbl_envi_header *header, const char *key);
/* On entry, *value is the default for an absent key. A negative default makes the key required. */
cbl_status cbl_envi_whole_number(const cbl_envi_header *header, const char *key, double *value,
                                 cbl_error *err);

typedef struct {
    int count;
    double *values; /* NULL when the key is absent */
    bool repaired;  /* it had decimal commas */
    bool has_points;
} cbl_envi_list;

/* Reads a list of any length. If it has no decimal point and twice the `expected` count of numbers, it is
 * read as having decimal commas. */
cbl_status cbl_envi_numbers(const cbl_envi_header *header, const char *key, int expected, cbl_envi_list *list,
                            cbl_error *err);
/* The interleave "bip", "bil" or "bsq", in any letter case. */
bool cbl_envi_order(const char *interleave, cbl_order *order);

/* ---- find_files.c ---- */

/* NULL when there is none. */
const char *cbl_envi_find_header(const char *data_path, cbl_pool *pool);
/* `bytes` is the size that the header implies. */
cbl_status cbl_envi_find_data(const char **data_path, const char *header_path, int64_t bytes, cbl_pool *pool,
                              cbl_error *err);
bool cbl_envi_is_data_name(const char *path);

/* ---- position.c ---- */

cbl_status cbl_envi_get_position(cbl_source *source, const cbl_envi_header *header, const cbl_job *job,
                                 cbl_error *err);
/* The header lines that place the writer's grid on the map; empty when it has no place. */
cbl_status cbl_envi_position_lines(const char **lines, cbl_writer *writer, cbl_error *err);

/* ---- position_gdal.c ---- */

/* Sets the source's transform and CRS from header lines, as far as they can be understood. */
cbl_status cbl_envi_parse_position(cbl_source *source, const char *lines, cbl_error *err);
/* The text of a header that states the grid's position as closely as ENVI can, or NULL. */
char *cbl_envi_format_position(const cbl_cube_info *info, cbl_pool *pool);

/* ---- position_plain.c: the same without GDAL ---- */

/* Whether north is up, in WGS 84 or one of its UTM zones. The two functions after these then give what GDAL
 * does. */
bool cbl_envi_is_usual_position(const char *lines);
bool cbl_envi_is_usual_grid(const cbl_cube_info *info, cbl_pool *pool);
cbl_status cbl_envi_parse_plain_position(cbl_source *source, const char *lines, cbl_error *err);
char *cbl_envi_format_plain_position(const cbl_cube_info *info, cbl_pool *pool);

/* ---- ground_control.c ---- */

cbl_status cbl_envi_get_control(cbl_source *source, const cbl_envi_header *header, const cbl_job *job,
                                cbl_error *err);
/* Prints the control points and RPCs. If the header `lacks_transform`, because it cannot express the
 * writer's, the grid's corners are printed as control points. */
void cbl_envi_print_control(FILE *file, cbl_writer *writer, bool lacks_transform);

/* ---- exposure.c ---- */

cbl_exposure cbl_envi_exposure(const cbl_envi_header *header, int bands);
/* Whether this line of a header is a comment that states the exposure, as a key and a value. */
bool cbl_envi_is_exposure_comment(const char *line);

/* ---- metadata.c and write.c ---- */

/* Replaces the source's wavelengths and widths by those of a header, in nm. */
cbl_status cbl_envi_read_wavelengths(cbl_source *source, const char *path, cbl_job *job, cbl_error *err);
/* What the header says beyond the array's layout, except for its place on the ground. */
cbl_status cbl_envi_get_value_metadata(cbl_reader *reader, const cbl_envi_header *header,
                                       const cbl_request *request, cbl_error *err);
/* The same with that place, which may need GDAL. */
cbl_status cbl_envi_get_metadata(cbl_reader *reader, const cbl_envi_header *header,
                                 const cbl_request *request, cbl_error *err);
cbl_status cbl_envi_create(cbl_writer *writer, cbl_error *err);
