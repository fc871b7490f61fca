#include "io/signatures.h"

#include <string.h>

bool cbl_recognises_tiff(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, "II*\0", 4) || !memcmp(head, "MM\0*", 4) || !memcmp(head, "II+\0", 4) ||
           !memcmp(head, "MM\0+", 4);
}

bool cbl_recognises_png(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, "\x89PNG\r\n\x1a\n", 8);
}

bool cbl_recognises_jpeg(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, "\xff\xd8\xff", 3);
}

bool cbl_recognises_hdf5(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, "\x89HDF\r\n\x1a\n", 8);
}

bool cbl_recognises_zip(const char *path, const char *head)
{
    (void)path;
    return !memcmp(head, "PK\3\4", 4);
}
