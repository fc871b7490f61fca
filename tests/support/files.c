#include "support/files.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cbl_pool scratch_pool;
static char *folder;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

int scratch_clear(void **state)
{
    (void)state;
    int failed = folder ? nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) : 0;
    folder = NULL;
    cbl_pool_free(&scratch_pool);
    return failed;
}

__attribute__((destructor)) static void clear_at_exit(void)
{
    scratch_clear(NULL);
}

const char *scratch(const char *name)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder = mkdtemp(cbl_pool_printf(&scratch_pool, "%s/cubelens-test-XXXXXX", parent ? parent : "/tmp"));
        assert_non_null(folder);
    }
    return cbl_pool_printf(&scratch_pool, "%s/%s", folder, name);
}

int scratch_count(void)
{
    DIR *entries = opendir(scratch(""));
    assert_non_null(entries);
    int count = 0;
    while (readdir(entries)) count++;
    closedir(entries);
    return count - 2; /* . and .. */
}

const char *scratch_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *scratch_text(const char *name, const char *text)
{
    return scratch_bytes(name, text, strlen(text));
}

char *file_contents(const char *path, size_t *size)
{
    struct stat info;
    if (stat(path, &info) != 0) fail_msg("%s is missing", path);
    char *bytes = CBL_NEW(&scratch_pool, char, info.st_size + 1);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fread(bytes, 1, info.st_size, file), info.st_size);
    fclose(file);
    if (size) *size = info.st_size;
    return bytes;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool files_equal(const char *a, const char *b)
{
    size_t a_size, b_size;
    const char *a_bytes = file_contents(a, &a_size), *b_bytes = file_contents(b, &b_size);
    return a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

const char *data_or_skip(const char *name)
{
    const char *data = getenv("CUBELENS_DATA");
    if (!data) skip();
    const char *path = cbl_pool_printf(&scratch_pool, "%s/%s", data, name);
    if (!file_exists(path)) skip();
    return path;
}
