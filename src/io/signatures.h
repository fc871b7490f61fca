/* A cbl_format's `recognises`, for the formats that a build may lack and must still be able to name. */
#pragma once

#include <stdbool.h>

bool cbl_recognises_tiff(const char *path, const char *head);
bool cbl_recognises_png(const char *path, const char *head);
bool cbl_recognises_jpeg(const char *path, const char *head);
bool cbl_recognises_hdf5(const char *path, const char *head);
bool cbl_recognises_zip(const char *path, const char *head);
