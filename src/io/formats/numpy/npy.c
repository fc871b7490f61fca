/* NumPy's .npy: a signature, a version, the header's length, a Python dictionary such as
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (145, 145, 200), }
 * and then the array. */
#include "io/formats/numpy/npy.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/paths.h"

#define SIGNATURE "\x93NUMPY"
enum { SIGNATURE_BYTES = 6, MAX_HEADER_BYTES = 1 << 16, WRITTEN_HEADER_BYTES = 128 };

static bool recognises_npy(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, SIGNATURE, SIGNATURE_BYTES);
}

static cbl_status damaged_header(cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_INPUT, "its .npy header is damaged");
}

static cbl_status read_dictionary(char **dictionary, int64_t *end, cbl_stream_next *next, void *stream,
                                  cbl_pool *pool, cbl_error *err)
{
    unsigned char start[SIGNATURE_BYTES + 2], length[4] = {0};
    if (!next(stream, start, sizeof start) || memcmp(start, SIGNATURE, SIGNATURE_BYTES) != 0)
        return damaged_header(err);
    int version = start[SIGNATURE_BYTES], length_bytes = version == 1 ? 2 : 4;
    if (version < 1 || version > 3 || !next(stream, length, length_bytes)) return damaged_header(err);
    size_t size = length[0] | length[1] << 8 | length[2] << 16 | (size_t)length[3] << 24;
    if (size > MAX_HEADER_BYTES) return damaged_header(err);
    *dictionary = CBL_NEW(pool, char, size + 1);
    if (!*dictionary) return cbl_out_of_memory(err);
    *end = (int64_t)(sizeof start + length_bytes + size);
    return next(stream, *dictionary, size) ? CBL_OK : damaged_header(err);
}

/* The text from the key's value on; empty when the key is absent. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static cbl_status parse_type(cbl_sample_type *type, const char *descr, cbl_error *err)
{
    if (strlen(descr) < 5) return damaged_header(err);
    char order = descr[1], kind = descr[2];
    int size = descr[3] - '0';
    bool is_real = descr[4] == descr[0] && strchr("<>|=", order) && strchr("buif", kind) &&
                   strchr(kind == 'f' ? "248" : "1248", descr[3]);
    if (!is_real)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "its array holds %s, not real numbers of up to 64 bits; save it with .astype('float32')",
            kind == 'O'   ? "Python objects"
            : kind == 'c' ? "complex numbers"
                          : "another type");
    *type = (cbl_sample_type){(char)(kind == 'b' ? 'u' : kind), size, order == (CBL_BIG_ENDIAN ? '<' : '>')};
    return CBL_OK;
}

static cbl_status parse_shape(size_t *dims, int *rank, const char *shape, cbl_error *err)
{
    if (*shape++ != '(') return damaged_header(err);
    *rank = 0;
    shape += strspn(shape, " ,L");
    while (isdigit((unsigned char)*shape) && *rank < CBL_MAX_FILE_RANK) {
        char *end;
        dims[(*rank)++] = strtoull(shape, &end, 10);
        shape = end + strspn(end, " ,L");
    }
    return *shape == ')' ? CBL_OK : damaged_header(err);
}

cbl_status cbl_npy_read_header(cbl_npy_header *header, cbl_stream_next *next, void *stream, cbl_pool *pool,
                               cbl_error *err)
{
    char *dictionary;
    *header = (cbl_npy_header){0};
    CBL_TRY(read_dictionary(&dictionary, &header->bytes, next, stream, pool, err));
    CBL_TRY(parse_shape(header->dims, &header->rank, value_of(dictionary, "shape"), err));
    const char *fortran = value_of(dictionary, "fortran_order");
    if (*fortran != 'T' && *fortran != 'F') return damaged_header(err);
    header->column_major = *fortran == 'T';
    header->describes_array = true;
    return parse_type(&header->type, value_of(dictionary, "descr"), err);
}

static bool next_of_file(void *file, void *bytes, size_t size)
{
    return fread(bytes, 1, size, file) == size;
}

/* Drops axes of length 1, such as the batch axis of a saved tensor, until three axes are left. */
static void drop_spare_axes(cbl_npy_header *header)
{
    int spare = header->rank - 3, kept = 0;
    for (int i = 0; i < header->rank; i++)
        if (header->dims[i] != 1 || spare-- <= 0) header->dims[kept++] = header->dims[i];
    header->rank = kept;
}

static cbl_status open_npy(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    cbl_raw_reader *self = (cbl_raw_reader *)reader;
    cbl_npy_header header;
    CBL_TRY(cbl_raw_open(self, request->path, err));
    CBL_TRY(cbl_npy_read_header(&header, next_of_file, self->raw.file, &reader->source.pool, err));
    drop_spare_axes(&header);
    self->raw.offset = header.bytes;
    reader->staging.type = header.type;
    CBL_TRY(cbl_reader_set_array(reader, request, header.rank, header.dims, header.column_major, err));

    long long bytes = cbl_raw_bytes(&reader->source.info, reader->staging.type);
    long long found = cbl_file_size(request->path) - self->raw.offset;
    if (found < bytes)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "it is truncated: its array takes %lld bytes, but only %lld are there", bytes, found);
    if (found > bytes)
        cbl_notice(request->job, "%s: %lld bytes after its array are ignored", request->path, found - bytes);

    /* A strip of an array stored by columns takes a small read for every column and band. */
    if (!cbl_order_is_by_column(reader->staging.order) || (size_t)bytes > request->job->ram / 8)
        return CBL_OK;
    CBL_TRY(cbl_raw_alloc_memory(self, request->job, "its array", err));
    if (fread(self->raw.memory, bytes, 1, self->raw.file)) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "its array cannot be read");
}

static cbl_status create_npy(cbl_writer *writer, cbl_error *err)
{
    const cbl_cube_info *info = &writer->info;
    cbl_sample_type type = writer->staging.type;
    writer->staging.order = CBL_BY_PIXEL;
    writer->info.nodata = NAN;

    char bands[16] = "", dictionary[WRITTEN_HEADER_BYTES - 11], header[WRITTEN_HEADER_BYTES + 1];
    if (writer->content == CBL_CUBE && !writer->is_flat) snprintf(bands, sizeof bands, ", %d", info->bands);
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%d, %d%s), }", CBL_BIG_ENDIAN ? '>' : '<',
             type.kind, type.size, info->rows, info->cols, bands);
    int padded = (int)sizeof dictionary;
    snprintf(header, sizeof header, SIGNATURE "%c%c%c%c%-*s\n", 1, 0, padded + 1, 0, padded, dictionary);
    return cbl_raw_create((cbl_raw_writer *)writer, writer->path, header, WRITTEN_HEADER_BYTES, err);
}

const cbl_format cbl_format_npy = {
    .name = "a NumPy .npy file",
    .extensions = {".npy"},
    .has_bare_arrays = true,
    .recognises = recognises_npy,
    .reader_size = sizeof(cbl_raw_reader),
    .open = open_npy,
    .writer_size = sizeof(cbl_raw_writer),
    .create = create_npy,
};
