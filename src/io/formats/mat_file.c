/* The variables of a MATLAB file. */
#include "io/formats/mat.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "io/inflate_check.h"
#include "io/paths.h"

enum { HEADER_BYTES = 128, MOST_TEXT = 1 << 16 };

/* matio has one logger for the whole process, and gives it no context. */
static _Thread_local char complaint[256];

static void note_complaint(int level, char *message)
{
    if (level <= (MATIO_LOG_LEVEL_CRITICAL) && !*complaint)
        snprintf(complaint, sizeof complaint, "%.*s", (int)strcspn(message, "\n"), message);
}

void cbl_mat_listen(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    Mat_LogInitFunc("cubelens", note_complaint); /* every time, as HDF5's logger is set for each thread */
    pthread_mutex_unlock(&lock);
    *complaint = '\0';
}

const char *cbl_mat_complaint(void)
{
    return *complaint ? complaint : NULL;
}

/* After the header come elements, each with a tag of two 32-bit words: its type and its length. */
bool cbl_mat_is_whole(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    int64_t size = cbl_file_size(path), at = HEADER_BYTES;
    uint16_t header[HEADER_BYTES / 2] = {0};
    bool has_header = fread(header, sizeof header, 1, file);
    bool swapped = header[63] != ('M' << 8 | 'I'), is_hdf5 = header[62] == (swapped ? 0x0002 : 0x0200);
    bool whole = has_header;
    for (uint32_t tag[2];
         whole && !is_hdf5 && !fseeko(file, at, SEEK_SET) && fread(tag, sizeof tag, 1, file) && tag[0];) {
        for (int i = 0; swapped && i < 2; i++) tag[i] = __builtin_bswap32(tag[i]);
        at += (int64_t)sizeof tag + tag[1];
        whole = at <= size && (tag[0] != MAT_T_COMPRESSED || cbl_inflates_to_its_end(file));
    }
    fclose(file);
    return whole;
}

static cbl_sample_type type_of(const matvar_t *variable)
{
    static const char kinds[] = {
        [MAT_C_DOUBLE] = 'f', [MAT_C_SINGLE] = 'f', [MAT_C_INT8] = 'i',  [MAT_C_UINT8] = 'u',
        [MAT_C_INT16] = 'i',  [MAT_C_UINT16] = 'u', [MAT_C_INT32] = 'i', [MAT_C_UINT32] = 'u',
        [MAT_C_INT64] = 'i',  [MAT_C_UINT64] = 'u'};
    unsigned class_type = variable->class_type; /* data arrives in this type, however the file packs it */
    if (class_type >= sizeof kinds || !kinds[class_type] || variable->isComplex) return (cbl_sample_type){0};
    return (cbl_sample_type){kinds[class_type], (int)Mat_SizeOfClass((int)class_type), false};
}

static void add_entry(cbl_mat_file *file, const matvar_t *parent, const char *field, const matvar_t *variable,
                      cbl_pool *pool)
{
    if (!parent->name || !variable || !variable->dims) return;
    cbl_mat_entry entry = {
        .name = cbl_pool_printf(pool, "%s%s%s", parent->name, field ? "." : "", field ? field : ""),
        .parent = cbl_pool_printf(pool, "%s", parent->name),
        .field = field ? cbl_pool_printf(pool, "%s", field) : NULL,
        .rank = variable->rank,
        .count = 1,
        .class_type = variable->class_type,
        .type = type_of(variable),
        .compressed = parent->compression != MAT_COMPRESSION_NONE};
    for (int i = 0; i < variable->rank; i++) {
        if (i < CBL_COUNT(entry.dims)) entry.dims[i] = variable->dims[i];
        entry.count *= (double)variable->dims[i];
    }
    if (!pool->failed) file->entries = cbl_pool_grow(pool, file->entries, file->count, sizeof entry);
    if (!pool->failed) file->entries[file->count++] = entry;
}

static cbl_status damaged(cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_INPUT, "it is truncated or damaged (%s)",
                    *complaint ? complaint : "a variable cannot be read");
}

cbl_status cbl_mat_open(cbl_mat_file *file, const char *path, cbl_pool *pool, cbl_error *err)
{
    if (!cbl_mat_is_whole(path))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "it is truncated or damaged: a variable is cut short, or fails its checksum");
    cbl_mat_listen();
    file->mat = Mat_Open(path, MAT_ACC_RDONLY);
    for (matvar_t *variable; file->mat && (variable = Mat_VarReadNextInfo(file->mat));
         Mat_VarFree(variable)) {
        bool is_struct = variable->class_type == MAT_C_STRUCT && variable->rank == 2 && variable->dims &&
                         variable->dims[0] == 1 && variable->dims[1] == 1;
        char *const *fields = is_struct ? Mat_VarGetStructFieldnames(variable) : NULL;
        for (unsigned i = 0; fields && i < Mat_VarGetNumberOfFields(variable); i++)
            add_entry(file, variable, fields[i], Mat_VarGetStructFieldByIndex(variable, i, 0), pool);
        if (!fields) add_entry(file, variable, NULL, variable, pool);
    }
    if (pool->failed) return cbl_out_of_memory(err);
    if (file->count) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "no variable can be read: it is empty, truncated or damaged");
}

cbl_status cbl_mat_load(const cbl_mat_file *file, const cbl_mat_entry *entry, matvar_t **owner,
                        matvar_t **variable, cbl_error *err)
{
    cbl_mat_listen();
    *variable = *owner = Mat_VarRead(file->mat, entry->parent);
    if (*owner && entry->field) *variable = Mat_VarGetStructFieldByName(*owner, entry->field, 0);
    bool loaded =
        *variable && (*variable)->data && (double)(*variable)->nbytes >= entry->count * entry->type.size;
    return loaded && !*complaint ? CBL_OK : damaged(err);
}

static const cbl_mat_entry *find_entry(const cbl_mat_file *file, const char *name)
{
    for (const cbl_mat_entry *entry = file->entries; entry < file->entries + file->count; entry++)
        if (!strcasecmp(entry->field ? entry->field : entry->name, name)) return entry;
    return NULL;
}

const double *cbl_mat_numbers(const cbl_mat_file *file, const char *const *names, int count, cbl_pool *pool)
{
    const cbl_mat_entry *entry = NULL;
    while (*names && !(entry && entry->type.size && entry->count == count))
        entry = find_entry(file, *names++);
    if (!entry || !entry->type.size || entry->count != count) return NULL;
    matvar_t *owner = NULL, *variable;
    double *values = CBL_NEW(pool, double, count);
    float *decoded = CBL_NEW(pool, float, count);
    bool loaded = values && decoded && !cbl_mat_load(file, entry, &owner, &variable, NULL);
    if (loaded) cbl_decode_samples(decoded, variable->data, count, entry->type, NAN);
    for (int i = 0; loaded && i < count; i++)
        values[i] = entry->class_type == MAT_C_DOUBLE ? ((const double *)variable->data)[i] : decoded[i];
    Mat_VarFree(owner);
    return loaded ? values : NULL;
}

const char *cbl_mat_text(const cbl_mat_file *file, const char *name, cbl_pool *pool)
{
    const cbl_mat_entry *entry = find_entry(file, name);
    if (!entry || entry->class_type != MAT_C_CHAR || entry->count > MOST_TEXT) return NULL;
    matvar_t *owner, *variable;
    bool loaded = !cbl_mat_load(file, entry, &owner, &variable, NULL);
    bool wide = loaded && variable->data_size == 2;
    size_t length = loaded ? variable->nbytes >> wide : 0;
    char *text = loaded ? CBL_NEW(pool, char, length + 1) : NULL;
    for (size_t i = 0; text && i < length; i++)
        text[i] = (char)(wide ? ((const uint16_t *)variable->data)[i] : ((const uint8_t *)variable->data)[i]);
    Mat_VarFree(owner);
    return text;
}
