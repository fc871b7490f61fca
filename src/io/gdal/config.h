/* Changes one of GDAL's configuration options for the calling thread, and later restores it. */
#pragma once

/* Without this option, GDAL decodes the missing part of a truncated JPEG as grey. */
#define CBL_GDAL_STRICT_JPEG "GDAL_ERROR_ON_LIBJPEG_WARNING"

typedef struct {
    const char *key;
    char *previous; /* NULL if the thread had not set the option */
} cbl_gdal_override;

cbl_gdal_override cbl_gdal_override_option(const char *key, const char *value);
void cbl_gdal_restore_option(cbl_gdal_override override);
