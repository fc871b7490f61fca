/* Reads a whole text file, in UTF-8 or UTF-16 and with any line endings. */
#include "io/text/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "io/paths.h"

static bool utf16_to_utf8(char **text, size_t *size, cbl_pool *pool)
{
    size_t capacity = 2 * *size, remaining = capacity;
    char *in = *text, *out = *text = CBL_NEW(pool, char, capacity + 1);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return false;
    bool converted = out && iconv(converter, &in, size, &out, &remaining) != (size_t)-1;
    iconv_close(converter);
    *size = capacity - remaining;
    return converted;
}

static cbl_status read_text(char **text, const char *path, int64_t length, cbl_pool *pool, cbl_error *err)
{
    if (length < 0) return cbl_fail(err, CBL_ERR_INPUT, "it is not an ordinary file");
    char *bytes = CBL_NEW(pool, char, length + 1);
    if (!bytes) return cbl_out_of_memory(err);
    FILE *file = fopen(path, "rb");
    if (!file) return cbl_fail(err, CBL_ERR_INPUT, "%s", strerror(errno));
    size_t size = fread(bytes, 1, length, file);
    fclose(file);

    bool is_utf16 = !strncmp(bytes, "\xff\xfe", 2) || !strncmp(bytes, "\xfe\xff", 2);
    bool decoded = !is_utf16 || utf16_to_utf8(&bytes, &size, pool);
    while (decoded && size && !bytes[size - 1]) size--; /* some cameras pad their headers */
    if (!decoded || strlen(bytes) != size)
        return cbl_fail(err, CBL_ERR_INPUT, "it is not text; save it as UTF-8");
    for (char *c = bytes; (c = strchr(c, '\r'));) *c = c[1] == '\n' ? ' ' : '\n';
    *text = bytes + (strncmp(bytes, "\xef\xbb\xbf", 3) ? 0 : 3);
    return CBL_OK;
}

cbl_status cbl_read_text(char **text, const char *path, cbl_pool *pool, cbl_error *err)
{
    int64_t length = cbl_file_size(path);
    if (length > CBL_MAX_TEXT_BYTES)
        return cbl_fail(err, CBL_ERR_INPUT, "it is over %d MB, the limit for text", CBL_MAX_TEXT_BYTES >> 20);
    return read_text(text, path, length, pool, err);
}

cbl_status cbl_read_long_text(char **text, const char *path, const cbl_job *job, cbl_pool *pool,
                              cbl_error *err)
{
    int64_t length = cbl_file_size(path);
    CBL_TRY(cbl_require_memory(job, 4.0 * (double)length, "reading it", err));
    return read_text(text, path, length, pool, err);
}
