#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void cbl_error_set(cbl_error *err, const char *format, ...)
{
    if (!err) return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void cbl_error_prefix(cbl_error *err, const char *format, ...)
{
    if (!err) return;
    cbl_error cause = *err, context;
    va_list args;
    va_start(args, format);
    vsnprintf(context.message, sizeof context.message, format, args);
    va_end(args);
    cbl_error_set(err, "%s: %s", context.message, cause.message);
}
