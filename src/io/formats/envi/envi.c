/* Opens the array that an ENVI header describes. */
#include "io/formats/envi/envi.h"

#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "base/numbers.h"
#include "io/paths.h"
#include "io/storage/array_store.h"
#include "io/text/text.h"

static bool recognises_envi(const char *path, const char *head)
{
    (void)head;
    cbl_pool pool = {0};
    bool has_header = cbl_has_extension(path, ".hdr") || cbl_envi_find_header(path, &pool);
    cbl_pool_free(&pool);
    return has_header;
}

static cbl_status get_type(cbl_sample_type *type, const cbl_envi_header *header, cbl_error *err)
{
    static const cbl_sample_type by_code[] = {
        [1] = {'u', 1, false},  [2] = {'i', 2, false},  [3] = {'i', 4, false},
        [4] = {'f', 4, false},  [5] = {'f', 8, false},  [12] = {'u', 2, false},
        [13] = {'u', 4, false}, [14] = {'i', 8, false}, [15] = {'u', 8, false}};
    double code = -1, big_endian = 0;
    CBL_TRY(cbl_envi_whole_number(header, "data type", &code, err));
    CBL_TRY(cbl_envi_whole_number(header, "byte order", &big_endian, err));
    if (code >= CBL_COUNT(by_code) || !by_code[(int)code].size)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "data type %.0f is not read; the real types are 1 to 5 and 12 to 15", code);
    if (big_endian > 1)
        return cbl_fail(err, CBL_ERR_INPUT, "the header's byte order is %.0f, not 0 or 1", big_endian);
    *type = by_code[(int)code];
    type->swapped = big_endian != CBL_BIG_ENDIAN;
    return CBL_OK;
}

static cbl_status refuse_other_layouts(const cbl_envi_header *header, bool is_library, cbl_error *err)
{
    static const char *const padding[] = {"major frame offsets", "minor frame offsets"};
    for (int i = 0; i < CBL_COUNT(padding); i++) {
        const char *offsets = cbl_envi_text(header, padding[i]);
        if (offsets && strpbrk(offsets, "123456789"))
            return cbl_fail(err, CBL_ERR_INPUT, "data with '%s' is not read; save it as a plain ENVI file",
                            padding[i]);
    }
    static const char *const kinds[] = {"TIFF", "ENVI Meta File", "ENVI Spectral Library"};
    const char *kind = cbl_envi_text(header, "file type");
    if (!kind || is_library) return CBL_OK;
    for (int i = 0; i < CBL_COUNT(kinds); i++)
        if (!strcasecmp(kind, kinds[i]))
            return cbl_fail(err, CBL_ERR_INPUT,
                            "its file type is '%s', not a raw image; name the image itself", kind);
    return CBL_OK;
}

static cbl_status get_layout(cbl_reader *reader, int64_t *data_offset, const cbl_envi_header *header,
                             bool is_one_line, bool is_library, cbl_error *err)
{
    cbl_staging *staging = &reader->staging;
    double rows = is_one_line ? 1 : -1, cols = -1, bands = -1, offset = 0;
    CBL_TRY(cbl_envi_whole_number(header, "samples", &cols, err));
    if (!is_one_line) CBL_TRY(cbl_envi_whole_number(header, "lines", &rows, err));
    CBL_TRY(cbl_envi_whole_number(header, "bands", &bands, err));
    CBL_TRY(cbl_envi_whole_number(header, "header offset", &offset, err));
    if (is_library && bands != 1)
        return cbl_fail(err, CBL_ERR_INPUT, "the header has %.0f bands, but that of a spectral library has 1",
                        bands);
    CBL_TRY(cbl_set_size(&reader->source.info, rows, is_library ? 1 : cols, is_library ? cols : bands, err));
    CBL_TRY(get_type(&staging->type, header, err));
    *data_offset = (int64_t)offset;
    const char *interleave = is_library ? "bip" : cbl_envi_text(header, "interleave");
    if (!interleave && bands > 1)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the header has no 'interleave' line; add one with bil, bip or bsq");
    if (cbl_envi_order(interleave ? interleave : "bsq", &staging->order)) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "the header's interleave is '%.40s', not bil, bip or bsq",
                    interleave);
}

cbl_status cbl_envi_get_layout(cbl_reader *reader, int64_t *data_offset, const cbl_envi_header *header,
                               cbl_error *err)
{
    return get_layout(reader, data_offset, header, false, false, err);
}

static cbl_status check_length(const cbl_raw_reader *self, const char *path, long long found,
                               const cbl_job *job, cbl_error *err)
{
    long long array = cbl_raw_bytes(&self->reader.source.info, self->reader.staging.type);
    long long expected = self->raw.offset + array;
    const char *name = cbl_base_name(path);
    if (found == expected) return CBL_OK;
    if (!cbl_envi_is_data_name(path))
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "%s has %lld bytes, so it is not the data of the ENVI header beside it, which describes %lld",
            name, found, expected);
    if (found < expected)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s is truncated: it has %lld bytes, but the header describes %lld", name, found,
                        expected);
    if ((found - expected) % array == 0)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "%s has %lld bytes, %lld times what the header describes; correct the header's data type, "
            "lines or bands",
            name, found, (found - self->raw.offset) / array);
    cbl_notice(job, "%s has %lld bytes, but its header describes only %lld; the rest is ignored", path, found,
               expected);
    return CBL_OK;
}

static bool next_of_gzip(void *file, void *bytes, size_t size)
{
    return gzfread(bytes, 1, size, file) == size;
}

/* gzip cannot be read at random, so the array is unpacked first. */
static cbl_status inflate_data(cbl_raw_reader *self, const char *path, cbl_job *job, cbl_error *err)
{
    cbl_source *source = &self->reader.source;
    cbl_store store = {.dims = {source->info.rows, source->info.cols, source->info.bands},
                       .sample_size = self->reader.staging.type.size};
    CBL_TRY(cbl_store_reserve(&store, job, &source->pool, err));
    gzFile file = gzopen(path, "rbe");
    if (!file) return cbl_fail(err, CBL_ERR_INPUT, "cannot read %s", path);
    gzseek(file, self->raw.offset, SEEK_SET);
    cbl_status status = cbl_store_fill(&store, next_of_gzip, file, err);
    self->raw = store.raw;
    self->reader.fetch = cbl_raw_fetch;
    bool ends_there = gzgetc(file) < 0;
    int failure;
    gzerror(file, &failure);
    gzclose(file);
    if (status == CBL_ERR_MEMORY) return status;
    if (status || failure) return cbl_fail(err, CBL_ERR_INPUT, "its gzip data is truncated or damaged");
    if (ends_there) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "its gzip data is longer than the header describes; correct the header");
}

static cbl_status open_envi(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    cbl_raw_reader *self = (cbl_raw_reader *)reader;
    cbl_pool *pool = &reader->source.pool;
    const char *data_path = request->path;
    bool header_named = cbl_has_extension(request->path, ".hdr");
    const char *header_path = header_named ? request->path : cbl_envi_find_header(data_path, pool);
    if (!header_path) return cbl_out_of_memory(err);

    cbl_envi_header header;
    double compressed = 0;
    CBL_TRY(cbl_note_input(request->job, header_path, err));
    CBL_TRY(cbl_envi_read_header(&header, header_path, pool, err));
    CBL_TRY(refuse_other_layouts(&header, request->is_library, err));
    CBL_TRY(get_layout(reader, &self->raw.offset, &header, false, request->is_library, err));
    CBL_TRY(cbl_envi_whole_number(&header, "file compression", &compressed, err));
    int64_t bytes = self->raw.offset + cbl_raw_bytes(&reader->source.info, reader->staging.type);
    if (header_named) CBL_TRY(cbl_envi_find_data(&data_path, header_path, bytes, pool, err));
    CBL_TRY(cbl_note_input(request->job, data_path, err));
    if (compressed > 0) {
        CBL_TRY(inflate_data(self, data_path, request->job, err));
    } else {
        CBL_TRY(check_length(self, data_path, cbl_file_size(data_path), request->job, err));
        CBL_TRY(cbl_raw_open(self, data_path, err));
    }
    return cbl_envi_get_metadata(reader, &header, request, err);
}

cbl_status cbl_envi_describe_line(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    cbl_envi_header header;
    int64_t offset;
    CBL_TRY(cbl_note_input(request->job, request->path, err));
    CBL_TRY(cbl_envi_read_header(&header, request->path, &reader->source.pool, err));
    CBL_TRY(refuse_other_layouts(&header, false, err));
    CBL_TRY(get_layout(reader, &offset, &header, true, false, err));
    if (offset)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "a stream has only lines; leave out the %lld bytes before them, and set 'header offset' to 0",
            (long long)offset);
    if (reader->staging.order.axes[0] == CBL_BANDS && reader->source.info.bands > 1)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "its interleave is bsq, which has no lines; a stream is bil or bip");
    /* A stream has no place on the ground, and its memory budget has no room for GDAL. */
    return cbl_envi_get_value_metadata(reader, &header, request, err);
}

const cbl_format cbl_format_envi = {
    .name = "a cube that can be read: its ENVI header (.hdr) is missing",
    .extensions = {".hdr", ".img"},
    .recognises = recognises_envi,
    .reader_size = sizeof(cbl_raw_reader),
    .open = open_envi,
    .keeps = CBL_KEEPS_BANDS | CBL_KEEPS_POSITION | CBL_KEEPS_NAMES,
    .takes_creation_options = true,
    .writer_size = sizeof(cbl_raw_writer),
    .create = cbl_envi_create,
};
