#include "base/system_memory.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number in a file, or infinity when there is no file or it says "max". */
static double read_limit(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "r");
    if (!file) return INFINITY;
    double limit = fgets(text, sizeof text, file) ? strtod(text, NULL) : 0;
    fclose(file);
    return limit > 0 ? limit : INFINITY;
}

/* The lowest limit on a control group and on those above it. */
static double group_limit(const char *mount, char *group, const char *name)
{
    double limit = INFINITY;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
        limit = fmin(limit, read_limit(path));
    }
    return limit;
}

/* Containers and batch schedulers limit memory through control groups, of version 1 or 2. */
double cbl_physical_memory(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "r");
    if (!groups) return bytes;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *old = strstr(line, ":memory:");
        if (old)
            bytes = fmin(bytes, group_limit("/sys/fs/cgroup/memory", old + strlen(":memory:"),
                                            "memory.limit_in_bytes"));
        else if (!strncmp(line, "0::", 3))
            bytes = fmin(bytes, group_limit("/sys/fs/cgroup", line + 3, "memory.max"));
    }
    fclose(groups);
    return bytes;
}

double cbl_free_address_space(void)
{
    double bytes = INFINITY, taken = read_limit("/proc/self/statm") * (double)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)
        bytes = (double)limit.rlim_cur - (isinf(taken) ? 0 : taken);
    if (!getrlimit(RLIMIT_DATA, &limit) && limit.rlim_cur != RLIM_INFINITY)
        bytes = fmin(bytes, (double)limit.rlim_cur);
    return bytes;
}
