#include "io/text/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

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
