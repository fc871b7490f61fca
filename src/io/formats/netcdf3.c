/* Classic netCDF (CDF-1, 2 and 5): a big-endian header that lists dimensions, attributes and variables, and
 * then plain arrays. Variables whose first dimension is unlimited are interleaved, one record of each in
 * turn. Source: Unidata, "NetCDF File Format Specifications". libnetcdf reads what a truncated file lacks as
 * zeros. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "io/containers/container.h"
#include "io/paths.h"

enum { TEXT_TYPE = 2, MAX_NAME_BYTES = 256 };

typedef struct {
    const char *name;
    size_t length; /* 0 for the unlimited one */
} dimension;

typedef struct {
    cbl_container container;
    FILE *file;
    int count_bytes, offset_bytes;
    size_t records, dimension_count;
    dimension *dimensions;
    bool damaged;
} netcdf_reader;

static bool recognises_netcdf3(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, "CDF", 3) && (head[3] == 1 || head[3] == 2 || head[3] == 5);
}

/* Reads a big-endian number. One that is missing or above `max` marks the file as damaged, and from then on
 * every number is 0. */
static size_t next_number(netcdf_reader *self, int bytes, double max)
{
    unsigned char digits[8] = {0};
    uint64_t number = 0;
    self->damaged = self->damaged || !fread(digits, bytes, 1, self->file);
    for (int i = 0; i < bytes; i++) number = number << 8 | digits[i];
    self->damaged = self->damaged || (double)number > max;
    return self->damaged ? 0 : number;
}

static size_t next_list_length(netcdf_reader *self)
{
    (void)next_number(self, 4, 12); /* the kind of list */
    return next_number(self, self->count_bytes, CBL_MAX_ITEMS);
}

/* Reads bytes that the file pads to a multiple of 4, and adds a zero after them. If they are too many to
 * keep, it skips them and returns NULL. */
static char *next_bytes(netcdf_reader *self, size_t size)
{
    bool kept = !self->damaged && !self->container.status && size <= 8 * (size_t)CBL_MAX_BANDS;
    char *bytes = kept ? CBL_NEW(cbl_container_pool(&self->container), char, size + 1) : NULL;
    size_t taken = bytes ? fread(bytes, 1, size, self->file) : 0;
    self->damaged = self->damaged || (bytes && taken < size) ||
                    fseeko(self->file, (off_t)(cbl_round_up(size, 4) - taken), SEEK_CUR);
    return bytes;
}

static const char *next_name(netcdf_reader *self)
{
    const char *name = next_bytes(self, next_number(self, self->count_bytes, MAX_NAME_BYTES));
    return name ? name : "";
}

static cbl_sample_type next_type(netcdf_reader *self, bool *is_text)
{
    static const char kinds[] = "uiuiiffuuuiu";
    static const int sizes[] = {1, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    size_t code = next_number(self, 4, 11);
    *is_text = code == TEXT_TYPE;
    return (cbl_sample_type){kinds[code], sizes[code], !CBL_BIG_ENDIAN};
}

static void add_attributes(netcdf_reader *self, const char *owner)
{
    for (size_t left = next_list_length(self); left && !self->damaged; left--) {
        bool is_text;
        const char *name = next_name(self);
        cbl_sample_type type = next_type(self, &is_text);
        size_t count = next_number(self, self->count_bytes, 0x1p40);
        const char *bytes = next_bytes(self, count * type.size);
        cbl_item *item = bytes ? cbl_add_attribute(&self->container, owner, name) : NULL;
        if (item && is_text) item->text = bytes;
        if (!item || is_text) continue;
        item->type = type;
        item->count = (double)count;
        item->numbers = cbl_samples_to_numbers(bytes, count, type, cbl_container_pool(&self->container));
    }
}

static void add_variable(netcdf_reader *self)
{
    const char *name = next_name(self), *axis_names[CBL_MAX_FILE_RANK];
    size_t dims[CBL_MAX_FILE_RANK];
    int rank = (int)next_number(self, self->count_bytes, CBL_MAX_FILE_RANK);
    bool has_records = false, is_text;
    for (int i = 0; i < rank; i++) {
        dimension axis =
            self->dimensions[next_number(self, self->count_bytes, (double)self->dimension_count - 1)];
        has_records = has_records || !axis.length;
        dims[i] = axis.length ? axis.length : self->records;
        axis_names[i] = axis.name;
    }
    add_attributes(self, name);
    cbl_item *array = cbl_add_array(&self->container, "", name, rank, dims);
    if (!array) return;
    array->type = next_type(self, &is_text);
    array->unreadable = is_text ? "not real numbers" : NULL;
    (void)next_number(self, self->count_bytes, INFINITY); /* its size, which overflows in large files */
    array->offset = (int64_t)next_number(self, self->offset_bytes, 0x1p56);
    for (int i = 0; i < 3; i++)
        if (array->file_axes[i] >= 0 && array->file_axes[i] < rank)
            array->axis_names[i] = axis_names[array->file_axes[i]];
    self->damaged = self->damaged || array->count > 0x1p44;
    if (has_records && self->records && !self->damaged)
        array->record_bytes = (int64_t)(array->count / (double)self->records) * array->type.size;
}

/* Turns each variable's own bytes in a record into the distance between records. Returns where the data end.
 */
static double lay_out_records(netcdf_reader *self)
{
    cbl_item *items = self->container.items;
    int variables = 0;
    double stride = 0, end = 0;
    for (int i = 0; i < self->container.count; i++) {
        variables += items[i].record_bytes > 0;
        stride += (double)cbl_round_up(items[i].record_bytes, 4);
    }
    for (int i = 0; i < self->container.count; i++) {
        double bytes = items[i].count * items[i].type.size;
        if (items[i].record_bytes && variables > 1) {
            bytes = (double)items[i].record_bytes + stride * (double)(self->records - 1);
            items[i].record_bytes = (int64_t)fmin(stride, 0x1p62);
        }
        if (items[i].path && bytes > 0) end = fmax(end, (double)items[i].offset + bytes);
    }
    return end;
}

static cbl_status attach(cbl_container *container, const cbl_item *array, cbl_store *store, cbl_pool *pool,
                         cbl_error *err)
{
    (void)pool, (void)err;
    cbl_store_in_file(store, ((netcdf_reader *)container)->file, array->offset);
    if (!array->record_bytes) return CBL_OK;
    for (int i = 0; i < 3; i++)
        if (array->file_axes[i] == 0) store->steps[i] = array->record_bytes;
    return CBL_OK;
}

static cbl_status open_netcdf3(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    netcdf_reader *self = (netcdf_reader *)reader;
    cbl_container *container = &self->container;
    container->separator = '/';
    container->is_netcdf = true;
    container->attach = attach;
    CBL_TRY(cbl_open_in_pool(&self->file, request->path, &reader->source.pool, err));
    size_t version = next_number(self, 4, INFINITY) & 0xff;
    self->count_bytes = version == 5 ? 8 : 4;
    self->offset_bytes = version == 1 ? 4 : 8;
    self->records = next_number(self, self->count_bytes, INT32_MAX);
    self->dimension_count = next_list_length(self);
    self->dimensions = CBL_NEW(&reader->source.pool, dimension, self->dimension_count + 1);
    if (!self->dimensions) return cbl_out_of_memory(err);
    for (size_t i = 0; i < self->dimension_count; i++) {
        self->dimensions[i].name = next_name(self);
        self->dimensions[i].length = next_number(self, self->count_bytes, 0x1p44);
    }
    add_attributes(self, "");
    for (size_t left = next_list_length(self); left && !self->damaged && !container->status; left--)
        add_variable(self);
    if (self->damaged && !container->status)
        return cbl_fail(err, CBL_ERR_INPUT, "its netCDF header is truncated or damaged");
    double needed = lay_out_records(self), found = (double)cbl_file_size(request->path);
    if (found < needed && !container->status)
        return cbl_fail(err, CBL_ERR_INPUT, "it is truncated: it has %.0f bytes, but its variables take %.0f",
                        found, needed);
    return cbl_container_open(container, request, err);
}

const cbl_format cbl_format_netcdf3 = {
    .name = "a netCDF file",
    .extensions = {".nc"},
    .has_variables = true,
    .has_bare_arrays = true,
    .recognises = recognises_netcdf3,
    .reader_size = sizeof(netcdf_reader),
    .open = open_netcdf3,
};
