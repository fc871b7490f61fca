#include "io/gdal/config.h"

#include <cpl_conv.h>

cbl_gdal_override cbl_gdal_override_option(const char *key, const char *value)
{
    const char *current = CPLGetThreadLocalConfigOption(key, NULL);
    const cbl_gdal_override override = {key, current ? CPLStrdup(current) : NULL};
    CPLSetThreadLocalConfigOption(key, value);
    return override;
}

void cbl_gdal_restore_option(cbl_gdal_override override)
{
    CPLSetThreadLocalConfigOption(override.key, override.previous);
    CPLFree(override.previous);
}
