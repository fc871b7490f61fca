/* Version 5 of MATLAB's format, which `save -v7` also writes. The file is a series of elements, each a tag
 * (type and length) and data padded to 8 bytes. A variable is a matrix element, perhaps inside a zlib stream,
 * and holds elements for its flags, dimensions, name and values; a struct holds its fields' names and
 * matrices. Source: MathWorks, "MAT-File Format". */
#include "io/formats/mat/mat.h"

#include <string.h>
#include <zlib.h>

#include "base/numbers.h"
#include "io/paths.h"

enum { MAX_STRUCT_DEPTH = 8, MAX_NAME_BYTES = 255 };

enum { TYPE_INT8 = 1, TYPE_UINT8, TYPE_INT16, TYPE_UINT16, TYPE_INT32, TYPE_UINT32, TYPE_SINGLE };
enum { TYPE_DOUBLE = 9, TYPE_INT64 = 12, TYPE_UINT64, TYPE_MATRIX, TYPE_COMPRESSED, TYPE_UTF16 = 17 };
enum { CLASS_STRUCT = 2, CLASS_CHAR = 4, CLASS_DOUBLE = 6, CLASS_UINT64 = 15, CLASS_OPAQUE = 17 };
enum { COMPLEX_FLAG = 0x800 };

/* Reads one variable's bytes, inflating them if need be. After a failure it gives only zeros. */
typedef struct {
    cbl_mat5_reader *reader;
    int64_t packed_offset; /* of the zlib stream, or 0 */
    int64_t at;            /* in the unpacked stream, or else in the file */
    bool failed, ended;
    z_stream zlib;
    unsigned char packed[1 << 14];
} stream;

static void open_stream(stream *s, cbl_mat5_reader *reader, int64_t offset, bool is_packed)
{
    *s = (stream){.reader = reader, .packed_offset = is_packed ? offset : 0, .at = is_packed ? 0 : offset};
    s->failed = fseeko(reader->file, offset, SEEK_SET) || (is_packed && inflateInit(&s->zlib) != Z_OK);
}

/* Returns how many bytes there were. */
static size_t inflate_some(stream *s, void *bytes, size_t size)
{
    s->zlib.next_out = bytes;
    s->zlib.avail_out = (uInt)size;
    while (s->zlib.avail_out && !s->failed && !s->ended) {
        if (!s->zlib.avail_in) {
            s->zlib.next_in = s->packed;
            s->zlib.avail_in = (uInt)fread(s->packed, 1, sizeof s->packed, s->reader->file);
        }
        int state = inflate(&s->zlib, Z_NO_FLUSH);
        s->ended = state == Z_STREAM_END;
        s->failed = state != Z_OK && !s->ended;
    }
    s->zlib.next_out = NULL;
    return size - s->zlib.avail_out;
}

static bool next_bytes(void *context, void *bytes, size_t size)
{
    stream *s = context;
    size_t found = s->packed_offset ? inflate_some(s, bytes, size) : fread(bytes, 1, size, s->reader->file);
    s->failed = s->failed || found < size;
    if (s->failed) memset(bytes, 0, size);
    s->at += (int64_t)size;
    return !s->failed;
}

static void skip_to(stream *s, int64_t place)
{
    char skipped[1 << 15];
    s->failed = s->failed || place < s->at || (!s->packed_offset && fseeko(s->reader->file, place, SEEK_SET));
    while (s->packed_offset && s->at < place && !s->failed)
        (void)next_bytes(s, skipped, CBL_MIN(sizeof skipped, (size_t)(place - s->at)));
    s->at = place;
}

static uint32_t next_word(stream *s)
{
    uint32_t word;
    (void)next_bytes(s, &word, sizeof word);
    return s->reader->swapped ? __builtin_bswap32(word) : word;
}

typedef struct {
    uint32_t type, size;
    int64_t end;
} element;

/* Up to 4 bytes of data may share the tag's 8 bytes. */
static element next_tag(stream *s)
{
    uint32_t first = next_word(s);
    if (first >> 16) return (element){first & 0xffff, first >> 16, s->at + 4};
    uint32_t size = next_word(s);
    return (element){first, size, s->at + (int64_t)cbl_round_up(size, 8)};
}

/* An element's data with a zero after it; "" if it has more than `max_bytes` bytes. */
static char *next_data(stream *s, element tag, size_t max_bytes)
{
    size_t size = tag.size <= max_bytes ? tag.size : 0;
    char *data = CBL_NEW(cbl_container_pool(&s->reader->container), char, size + 2);
    s->failed = s->failed || !data;
    if (data) (void)next_bytes(s, data, size);
    return data;
}

/* Whole numbers may be stored in a smaller type than their class has. */
static void describe_values(stream *s, cbl_item *array)
{
    static const cbl_sample_type types[] = {
        [TYPE_INT8] = {'i', 1, false},   [TYPE_UINT8] = {'u', 1, false},  [TYPE_INT16] = {'i', 2, false},
        [TYPE_UINT16] = {'u', 2, false}, [TYPE_INT32] = {'i', 4, false},  [TYPE_UINT32] = {'u', 4, false},
        [TYPE_SINGLE] = {'f', 4, false}, [TYPE_DOUBLE] = {'f', 8, false}, [TYPE_INT64] = {'i', 8, false},
        [TYPE_UINT64] = {'u', 8, false}};
    element values = next_tag(s);
    if (values.type < CBL_COUNT(types)) array->type = types[values.type];
    array->type.swapped = s->reader->swapped;
    array->offset = s->at;
    array->packed_offset = s->packed_offset;
    array->unreadable = NULL;
    s->failed = s->failed || !array->type.size || array->count * array->type.size != values.size;
}

static const char *next_text(stream *s)
{
    element tag = next_tag(s);
    char *text = next_data(s, tag, CBL_MAX_ITEM_TEXT);
    bool is_wide = (tag.type == TYPE_UINT16 || tag.type == TYPE_UTF16) && tag.size <= CBL_MAX_ITEM_TEXT;
    int low_byte = s->reader->swapped != CBL_BIG_ENDIAN;
    if (text && is_wide)
        for (size_t i = 0; i <= tag.size / 2; i++) text[i] = text[2 * i + low_byte];
    return text;
}

static void add_matrix(stream *s, const char *group, const char *field, int depth);

// NOLINTNEXTLINE(misc-no-recursion): structs nest, at most MAX_STRUCT_DEPTH deep
static void add_fields(stream *s, const char *path, int depth)
{
    element tag = next_tag(s);
    size_t length = next_word(s);
    skip_to(s, tag.end);
    tag = next_tag(s);
    const char *names = next_data(s, tag, CBL_MAX_ITEM_TEXT);
    size_t count = length && tag.size <= CBL_MAX_ITEM_TEXT ? tag.size / length : 0;
    for (size_t i = 0; i < count && !s->failed && !s->reader->container.status; i++) {
        char field[MAX_NAME_BYTES + 1];
        snprintf(field, sizeof field, "%.*s", (int)length, names + i * length);
        skip_to(s, tag.end);
        tag = next_tag(s);
        if (tag.size) add_matrix(s, path, field, depth + 1);
    }
}

/* Reads a matrix whose tag has just been read. `field` is NULL for a variable, which stores its own name. */
// NOLINTNEXTLINE(misc-no-recursion)
static void add_matrix(stream *s, const char *group, const char *field, int depth)
{
    element tag = next_tag(s);
    uint32_t flags = next_word(s), class = flags & 0xff;
    skip_to(s, tag.end);
    if (class == CLASS_OPAQUE) return; /* an object, laid out in another way */
    tag = next_tag(s);
    size_t dims[CBL_MAX_FILE_RANK];
    int rank = (int)(tag.size / 4);
    if (rank > CBL_MAX_FILE_RANK) return;
    for (int i = rank - 1; i >= 0; i--) dims[i] = next_word(s);
    skip_to(s, tag.end);
    tag = next_tag(s);
    const char *name = next_data(s, tag, MAX_NAME_BYTES);
    skip_to(s, tag.end);
    if (s->failed || (!field && !*name)) return;

    cbl_item *array = cbl_add_array(&s->reader->container, group, field ? field : name, rank, dims);
    if (!array || !array->path) return;
    array->column_major = true;
    array->unreadable = "not real numbers";
    if (class >= CLASS_DOUBLE && class <= CLASS_UINT64 && !(flags & COMPLEX_FLAG)) describe_values(s, array);
    if (class == CLASS_CHAR && array->count > 0) array->text = next_text(s);
    if (class == CLASS_STRUCT && array->count == 1 && depth < MAX_STRUCT_DEPTH)
        add_fields(s, array->path, depth);
}

static cbl_status damaged(cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_INPUT,
                    "it is truncated or damaged: a variable is cut short, or fails its checksum");
}

static cbl_status attach(cbl_container *container, const cbl_item *array, cbl_store *store, cbl_pool *pool,
                         cbl_error *err)
{
    cbl_mat5_reader *self = (cbl_mat5_reader *)container;
    /* A strip of an array stored by columns takes a small read for every column and band. */
    if (!array->packed_offset && !cbl_store_fits_memory(container->job, cbl_store_bytes(store))) {
        cbl_store_in_file(store, self->file, array->offset);
        return CBL_OK;
    }
    CBL_TRY(cbl_store_reserve(store, container->job, pool, err));
    stream s;
    open_stream(&s, self, array->packed_offset ? array->packed_offset : array->offset, array->packed_offset);
    skip_to(&s, array->offset);
    cbl_status status = cbl_store_fill(store, next_bytes, &s, err);
    char rest[1 << 15];
    while (!status && s.packed_offset && inflate_some(&s, rest, sizeof rest)) continue; /* to the checksum */
    inflateEnd(&s.zlib);
    return s.failed ? damaged(err) : status;
}

cbl_status cbl_mat5_open(cbl_mat5_reader *self, const cbl_request *request, cbl_error *err)
{
    self->container.separator = '.';
    self->container.attach = attach;
    int64_t size = cbl_file_size(request->path);
    for (int64_t at = CBL_MAT_HEADER_BYTES; at + 8 <= size && !self->container.status;) {
        stream s;
        open_stream(&s, self, at, false);
        element tag = next_tag(&s);
        if (!tag.type) break; /* padding */
        at = s.at + tag.size;
        if (at > size) return damaged(err);
        if (tag.type == TYPE_COMPRESSED) {
            open_stream(&s, self, s.at, true);
            tag = next_tag(&s);
        }
        s.failed = s.failed || tag.type != TYPE_MATRIX;
        if (tag.size) add_matrix(&s, "", NULL, 0);
        inflateEnd(&s.zlib);
        if (s.failed) return damaged(err);
    }
    return cbl_container_open(&self->container, request, err);
}
