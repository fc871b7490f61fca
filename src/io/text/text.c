#include "io/text/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "io/paths.h"

static bool utf16_to_utf8(char **text, size_t *size, cbl_pool *pool)
{
    size_t capacity = 2 * *size, room = capacity;
    char *in = *text, *out = *text = CBL_NEW(pool, char, capacity + 1);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return false;
    bool converted = out && iconv(converter, &in, size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    *size = capacity - room;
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

char *cbl_trim(char *text)
{
    while (isspace((unsigned char)*text)) text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) *--end = '\0';
    return text;
}

bool cbl_is_utf8(const char *text)
{
    return utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

char *cbl_next_piece(char **rest, const char *separators)
{
    char *piece = *rest;
    if (!piece) return NULL;
    char *end = strpbrk(piece, separators);
    if (end) *end++ = '\0';
    *rest = end;
    return cbl_trim(piece);
}

bool cbl_parse_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !end[strspn(end, " \t\n")];
}

bool cbl_parse_whole_numbers(const char *text, int *values, int count)
{
    for (int i = 0; i < count; i++) {
        char *end;
        long long value = strtoll(text, &end, 10);
        if (end == text || value < 0 || value > INT_MAX) return false;
        values[i] = (int)value;
        text = end + strspn(end, " ");
        if (*text++ != (i + 1 < count ? ',' : '\0')) return false;
    }
    return true;
}

void cbl_append_item(char *list, size_t size, const char *format, ...)
{
    size_t used = strlen(list);
    if (used) used += snprintf(list + used, size - used, ", ");
    va_list args;
    va_start(args, format);
    if (used < size) used += vsnprintf(list + used, size - used, format, args);
    va_end(args);
    if (used >= size) memcpy(list + size - sizeof "...", "...", sizeof "...");
}

static bool parse_range(char *text, cbl_band_range *range)
{
    char *dots = strstr(text, ".."), *dash = strchr(text, '-');
    const char *last = dots ? dots + 2 : dash ? dash + 1 : text;
    if (dots || dash) *(dots ? dots : dash) = '\0';
    return cbl_parse_real(text, &range->first) && cbl_parse_real(last, &range->last) &&
           range->first <= range->last;
}

cbl_status cbl_parse_ranges(cbl_ranges *ranges, const char *text, const char *option, cbl_pool *pool,
                            cbl_error *err)
{
    char *rest = cbl_pool_printf(pool, "%s", text);
    *ranges = (cbl_ranges){.items = CBL_NEW(pool, cbl_band_range, strlen(text) / 2 + 1)};
    if (pool->failed) return cbl_out_of_memory(err);
    for (char *piece; (piece = cbl_next_piece(&rest, ","));)
        if (!parse_range(piece, &ranges->items[ranges->count++]))
            return cbl_fail(err, CBL_ERR_USAGE,
                            "--%s takes numbers and rising ranges, such as 10..50,60, not '%s'", option,
                            text);
    return CBL_OK;
}

cbl_status cbl_parse_bands(bool *listed, int bands, const char *text, const char *option, cbl_pool *pool,
                           cbl_error *err)
{
    cbl_ranges ranges;
    CBL_TRY(cbl_parse_ranges(&ranges, text, option, pool, err));
    for (int i = 0; i < ranges.count; i++) {
        cbl_band_range range = ranges.items[i];
        if (range.first < 1 || range.first != floor(range.first) || range.last != floor(range.last))
            return cbl_fail(err, CBL_ERR_USAGE, "--%s takes whole numbers that count from 1, not '%s'",
                            option, text);
        if (range.last > bands)
            return cbl_fail(err, CBL_ERR_INPUT, "--%s names band %g, but the cube has %d bands", option,
                            range.last, bands);
        for (int b = (int)range.first; b <= (int)range.last; b++) listed[b - 1] = true;
    }
    return CBL_OK;
}

char *cbl_format_bands(const bool *listed, int bands, cbl_pool *pool)
{
    size_t size = sizeof "16384.." * bands + 1, used = 0;
    char *text = CBL_NEW(pool, char, size);
    for (int b = 0; text && b < bands; b++) {
        if (!listed[b]) continue;
        if (b == 0 || !listed[b - 1])
            used += snprintf(text + used, size - used, "%s%d", used ? "," : "", b + 1);
        else if (b + 1 == bands || !listed[b + 1])
            used += snprintf(text + used, size - used, "..%d", b + 1);
    }
    return text;
}
