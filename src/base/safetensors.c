/* An archive as a safetensors file (github.com/huggingface/safetensors):
 *
 *     the header's length, as 8 little-endian bytes
 *     the header: {"__metadata__": {KEY: TEXT, ...}, NAME: {"dtype", "shape", "data_offsets"}, ...}
 *     the tensors, little-endian and without gaps
 *
 * We put the checksum first in the header, ten characters wide, so that it has a fixed place. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/archive.h"
#include "base/json.h"
#include "base/numbers.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie in memory");

static const char opening[] = "{\"__metadata__\":{\"checksum\":\"";
static const char *const type_names[] = {[CBL_F32] = "F32", [CBL_F64] = "F64", [CBL_I32] = "I32"};

enum {
    HEADER_AT = sizeof(uint64_t),
    CHECKSUM_AT = HEADER_AT + sizeof opening - 1,
    CHECKSUM_WIDTH = 10,
    CHECKSUM_END = CHECKSUM_AT + CHECKSUM_WIDTH,
    MAX_HEADER = 16 << 20,
    MAX_TENSORS = 1 << 14,
};

static size_t array_bytes(const cbl_array *array)
{
    return array->count * cbl_dtype_size(array->type);
}

/* Of the first `size` bytes of a file, leaving out the checksum's own place. */
static uLong crc_of_start(const unsigned char *bytes, size_t size)
{
    return crc32_z(crc32_z(0, bytes, CHECKSUM_AT), bytes + CHECKSUM_END, size - CHECKSUM_END);
}

static void format_checksum(char text[CHECKSUM_WIDTH + 1], uLong crc)
{
    snprintf(text, CHECKSUM_WIDTH + 1, "%*" PRIu32, CHECKSUM_WIDTH, (uint32_t)crc);
}

void cbl_archive_seal(void *bytes, size_t size)
{
    if (size < CHECKSUM_END) return;
    char checksum[CHECKSUM_WIDTH + 1];
    format_checksum(checksum, crc_of_start(bytes, size));
    memcpy((char *)bytes + CHECKSUM_AT, checksum, CHECKSUM_WIDTH);
}

/* ---- Writing ---- */

/* The header's text, with a blank checksum. NULL when out of memory. */
static char *encode_header(const cbl_archive *archive)
{
    json_t *header = json_pack("{s{ss}}", "__metadata__", "checksum", "0000000000"), *value;
    json_t *metadata = json_object_get(header, "__metadata__");
    int failed = 0;
    const char *key;
    json_object_foreach (archive->metadata, key, value) {
        if (!strcmp(key, "checksum")) continue;
        char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        failed |= json_object_set_new(metadata, key, json_string(text));
        free(text);
    }
    json_int_t offset = 0;
    for (int i = 0; i < archive->count; i++) {
        const cbl_array *array = &archive->arrays[i];
        json_t *shape = json_array();
        for (int axis = 0; axis < array->rank; axis++)
            shape = cbl_json_append(shape, json_integer(array->dims[axis]));
        json_int_t end = offset + (json_int_t)array_bytes(array);
        json_t *entry = json_pack("{ss so s[II]}", "dtype", type_names[array->type], "shape", shape,
                                  "data_offsets", offset, end);
        failed |= json_object_set_new(header, array->name, entry);
        offset = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    return text;
}

/* Everything before the tensors, padded with spaces so that they start on a multiple of 8. */
static unsigned char *encode_start(const cbl_archive *archive, size_t *size)
{
    char *header = encode_header(archive);
    if (!header) return NULL;
    uint64_t length = cbl_round_up(strlen(header), 8);
    *size = HEADER_AT + length;
    unsigned char *start = malloc(*size + 1);
    if (start) {
        memcpy(start, &length, sizeof length);
        snprintf((char *)start + HEADER_AT, length + 1, "%-*s", (int)length, header);
        uLong crc = crc_of_start(start, *size);
        for (int i = 0; i < archive->count; i++)
            crc = crc32_z(crc, archive->arrays[i].data, array_bytes(&archive->arrays[i]));
        char checksum[CHECKSUM_WIDTH + 1];
        format_checksum(checksum, crc);
        memcpy(start + CHECKSUM_AT, checksum, CHECKSUM_WIDTH);
    }
    free(header);
    return start;
}

/* The caller frees *start, even after a failure. */
static cbl_status begin(const cbl_archive *archive, unsigned char **start, size_t *size, cbl_error *err)
{
    if (!(*start = encode_start(archive, size))) return cbl_out_of_memory(err);
    if (*size - HEADER_AT <= MAX_HEADER && archive->count <= MAX_TENSORS) return CBL_OK;
    return cbl_fail(err, CBL_ERR_OUTPUT, "a model holds at most %d tensors and %d MB of description",
                    MAX_TENSORS, MAX_HEADER >> 20);
}

static cbl_status write_file(const cbl_archive *archive, const void *start, size_t size, const char *path,
                             cbl_error *err)
{
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(start, 1, size, file) == size;
    for (int i = 0; written && i < archive->count; i++) {
        size_t bytes = array_bytes(&archive->arrays[i]);
        written = fwrite(archive->arrays[i].data, 1, bytes, file) == bytes;
    }
    if (file && fclose(file) != 0) written = false;
    return written ? CBL_OK : cbl_fail(err, CBL_ERR_OUTPUT, "cannot write: %s", strerror(errno));
}

cbl_status cbl_archive_write(const cbl_archive *archive, const char *path, cbl_error *err)
{
    size_t size = 0;
    unsigned char *start;
    cbl_status status = begin(archive, &start, &size, err);
    if (!status) status = write_file(archive, start, size, path, err);
    free(start);
    return status;
}

cbl_status cbl_archive_encode(const cbl_archive *archive, const void **bytes, size_t *size, cbl_pool *pool,
                              cbl_error *err)
{
    size_t at = 0;
    unsigned char *start, *whole = NULL;
    cbl_status status = begin(archive, &start, &at, err);
    *size = at;
    for (int i = 0; i < archive->count; i++) *size += array_bytes(&archive->arrays[i]);
    if (!status && !(whole = cbl_pool_alloc(pool, *size, 1))) status = cbl_out_of_memory(err);
    if (whole) memcpy(whole, start, at);
    for (int i = 0; whole && i < archive->count; at += array_bytes(&archive->arrays[i++]))
        memcpy(whole + at, archive->arrays[i].data, array_bytes(&archive->arrays[i]));
    free(start);
    *bytes = whole;
    return status;
}

/* ---- Reading ---- */

#define damaged(err, ...)                                                                                    \
    (cbl_error_set(err, __VA_ARGS__), cbl_context(err, CBL_ERR_INPUT, "the file is damaged"))

static cbl_status decode_metadata(cbl_archive *archive, json_t *texts, cbl_error *err)
{
    archive->metadata = json_object();
    if (!archive->metadata) return cbl_out_of_memory(err);
    const char *key;
    json_t *text;
    json_object_foreach (texts, key, text) {
        if (!strcmp(key, "checksum")) continue;
        json_t *value = json_loads(json_string_value(text), JSON_DECODE_ANY, NULL);
        if (json_object_set_new(archive->metadata, key, value))
            return damaged(err, "its entry '%s' is not JSON", key);
    }
    return CBL_OK;
}

/* The tensors lie in the header's order, so this one must start at *offset, which moves to its end. */
static cbl_status decode_tensor(cbl_archive *archive, const char *name, json_t *entry,
                                const unsigned char *data, size_t size, size_t *offset, cbl_error *err)
{
    const char *type_name;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(entry, "{ss so s[II!]}", "dtype", &type_name, "shape", &shape, "data_offsets", &begin,
                    &end) ||
        !json_is_array(shape) || json_array_size(shape) > CBL_MAX_RANK)
        return damaged(err, "the tensor '%s' is ill-described", name);
    int type = 0, rank = (int)json_array_size(shape), dims[CBL_MAX_RANK];
    while (type < CBL_COUNT(type_names) && strcmp(type_name, type_names[type]) != 0) type++;
    if (type == CBL_COUNT(type_names))
        return damaged(err, "the tensor '%s' has the type '%s'", name, type_name);

    double bytes = (double)cbl_dtype_size(type); /* exact up to 2^53, and cannot wrap around */
    for (int axis = 0; axis < rank; axis++) {
        const json_t *length = json_array_get(shape, axis);
        if (!json_is_integer(length) || json_integer_value(length) < 0 ||
            json_integer_value(length) > INT_MAX)
            return damaged(err, "the tensor '%s' has an impossible shape", name);
        dims[axis] = (int)json_integer_value(length);
        bytes *= dims[axis];
    }
    if (begin != (json_int_t)*offset || (double)end - (double)begin != bytes)
        return damaged(err, "the offsets of the tensor '%s' do not match its shape", name);
    if (bytes > (double)(size - *offset)) return damaged(err, "it is cut short in the tensor '%s'", name);

    void *values = cbl_archive_add(archive, name, type, rank, dims);
    if (!values) return cbl_out_of_memory(err);
    memcpy(values, data + *offset, (size_t)bytes);
    *offset += (size_t)bytes;
    return CBL_OK;
}

static cbl_status decode_entries(cbl_archive *archive, json_t *header, const unsigned char *data, size_t size,
                                 cbl_error *err)
{
    if (json_object_size(header) > MAX_TENSORS + 1)
        return damaged(err, "it lists more than %d tensors", MAX_TENSORS);
    size_t offset = 0;
    const char *name;
    json_t *entry;
    json_object_foreach (header, name, entry) {
        if (!strcmp(name, "__metadata__"))
            CBL_TRY(decode_metadata(archive, entry, err));
        else
            CBL_TRY(decode_tensor(archive, name, entry, data, size, &offset, err));
    }
    return offset == size ? CBL_OK : damaged(err, "%zu bytes follow the last tensor", size - offset);
}

static cbl_status decode(cbl_archive *archive, const unsigned char *bytes, size_t size, cbl_error *err)
{
    if (size < CHECKSUM_END || memcmp(bytes + HEADER_AT, opening, sizeof opening - 1) != 0)
        return cbl_fail(err, CBL_ERR_INPUT, "it is not a model or checkpoint as cubelens writes them");
    uint64_t length;
    memcpy(&length, bytes, sizeof length);
    if (length > MAX_HEADER) return damaged(err, "its header claims more than %d MB", MAX_HEADER >> 20);
    if (length > size - HEADER_AT) return damaged(err, "it is cut short in its header");
    json_t *header = json_loadb((const char *)bytes + HEADER_AT, length, JSON_REJECT_DUPLICATES, NULL);
    if (!header) return damaged(err, "its header is not JSON");
    cbl_status status =
        decode_entries(archive, header, bytes + HEADER_AT + length, size - HEADER_AT - length, err);
    json_decref(header);
    if (status) return status;

    char checksum[CHECKSUM_WIDTH + 1];
    archive->checksum = (uint32_t)crc_of_start(bytes, size);
    format_checksum(checksum, archive->checksum);
    if (memcmp(checksum, bytes + CHECKSUM_AT, CHECKSUM_WIDTH) != 0)
        return damaged(err, "its checksum does not match");
    return CBL_OK;
}

cbl_status cbl_archive_decode(cbl_archive *archive, const void *bytes, size_t size, cbl_error *err)
{
    *archive = (cbl_archive){0};
    cbl_status status = decode(archive, bytes, size, err);
    if (status) cbl_archive_free(archive);
    return status;
}

/* Mapping the file lets a large one of the wrong kind be refused from its first bytes. */
static cbl_status decode_file(cbl_archive *archive, int file, cbl_error *err)
{
    struct stat info;
    if (fstat(file, &info) != 0 || !S_ISREG(info.st_mode))
        return cbl_fail(err, CBL_ERR_INPUT, "it is not a file");
    if (info.st_size == 0) return cbl_fail(err, CBL_ERR_INPUT, "the file is empty");
    void *bytes = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) return cbl_fail(err, CBL_ERR_INPUT, "cannot read: %s", strerror(errno));
    cbl_status status = cbl_archive_decode(archive, bytes, info.st_size, err);
    munmap(bytes, info.st_size);
    return status;
}

cbl_status cbl_archive_read(cbl_archive *archive, const char *path, cbl_error *err)
{
    *archive = (cbl_archive){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return cbl_fail(err, CBL_ERR_INPUT, "cannot read: %s", strerror(errno));
    cbl_status status = decode_file(archive, file, err);
    close(file);
    return status;
}
