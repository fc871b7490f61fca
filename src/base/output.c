#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Files are told apart by device and inode, which links and other spellings of a path share. */
typedef struct {
    bool known;
    dev_t device;
    ino_t inode;
} identity;

/* An output need not exist yet, so it is also known by its folder and its name there. */
struct cbl_job_file {
    struct cbl_job_file *next;
    const char *path;
    bool is_output;
    identity file, folder;
};

static identity identify(const struct stat *status)
{
    return (identity){true, status->st_dev, status->st_ino};
}

static bool same(identity a, identity b)
{
    return a.known && b.known && a.device == b.device && a.inode == b.inode;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Adds a file to the job's list, unless an output would replace an input or another output. */
static cbl_status record(cbl_job *job, struct cbl_job_file entry, cbl_error *err)
{
    for (const struct cbl_job_file *other = job->files; other; other = other->next) {
        if (entry.is_output != other->is_output && same(entry.file, other->file))
            return cbl_fail(err, CBL_ERR_OUTPUT,
                            "%s is an input, so it cannot be an output; choose another name",
                            entry.is_output ? entry.path : other->path);
        if (same(entry.folder, other->folder) && !strcmp(base_name(entry.path), base_name(other->path)))
            return cbl_fail(err, CBL_ERR_OUTPUT, "%s would be written twice; give each output its own name",
                            entry.path);
    }
    entry.next = job->files;
    entry.path = cbl_pool_printf(&job->pool, "%s", entry.path);
    struct cbl_job_file *kept = cbl_pool_copy(&job->pool, &entry, 1, sizeof entry);
    if (!entry.path || !kept) return cbl_out_of_memory(err);
    job->files = kept;
    return CBL_OK;
}

cbl_status cbl_note_input(cbl_job *job, const char *path, cbl_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return cbl_fail(err, CBL_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return cbl_fail(err, CBL_ERR_INPUT, "%s is a pipe or a device; save it as a file first", path);
    return record(job, (struct cbl_job_file){.path = path, .file = identify(&status)}, err);
}

static cbl_status fail_to_write(const char *path, cbl_error *err)
{
    const char *cause = errno == ENOENT ? "its folder does not exist" : strerror(errno);
    return cbl_fail(err, CBL_ERR_OUTPUT, "cannot write %s: %s", path, cause);
}

/* mkstemp would lose the extension, and give permissions that only the owner can use. */
static cbl_status create_temporary(cbl_output *output, cbl_pool *pool, const char *folder, cbl_error *err)
{
    const char *extension = strrchr(base_name(output->path), '.');
    for (int attempt = 0;; attempt++) {
        const char *name = cbl_pool_printf(pool, "%s.cubelens-%ld-%d%s", folder, (long)getpid(), attempt,
                                           extension ? extension : "");
        if (!name) return cbl_out_of_memory(err);
        int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file < 0 && errno == EEXIST) continue;
        if (file < 0) return fail_to_write(output->path, err);
        close(file);
        output->temporary = name;
        return CBL_OK;
    }
}

cbl_status cbl_output_open(cbl_output *output, cbl_job *job, const char *path, cbl_error *err)
{
    *output = (cbl_output){0};
    if (!*base_name(path)) return cbl_fail(err, CBL_ERR_OUTPUT, "the output '%s' needs a file name", path);
    const char *folder = cbl_pool_printf(&job->pool, "%.*s", (int)(base_name(path) - path), path);
    if (!folder) return cbl_out_of_memory(err);

    struct cbl_job_file entry = {.path = path, .is_output = true};
    struct stat status;
    if (stat(*folder ? folder : ".", &status) != 0) return fail_to_write(path, err);
    entry.folder = identify(&status);
    if (stat(path, &status) == 0)
        entry.file = identify(&status);
    else if (errno != ENOENT)
        return fail_to_write(path, err);
    if (entry.file.known && !S_ISREG(status.st_mode))
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s is %s; name a file to write", path,
                        S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    CBL_TRY(record(job, entry, err));
    if (entry.file.known && !job->overwrite)
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s already exists; add --overwrite to replace it", path);
    output->path = job->files->path;
    return create_temporary(output, &job->pool, folder, err);
}

cbl_status cbl_output_commit(cbl_output *output, cbl_error *err)
{
    if (rename(output->temporary, output->path) != 0) return fail_to_write(output->path, err);
    output->temporary = NULL;
    return CBL_OK;
}

void cbl_output_discard(cbl_output *output)
{
    if (output->temporary) unlink(output->temporary);
    output->temporary = NULL;
}
