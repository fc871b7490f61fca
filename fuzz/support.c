#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/labels/labels.h"
#include "io/library/library.h"

const char *fuzz_file(const char *name, const void *data, size_t size)
{
    remove(name); /* truncating it would make ext4 write it to disk */
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file)) abort();
    return name;
}

const char *fuzz_cube(void)
{
    static const char header[] = "ENVI\nsamples = 8\nlines = 8\nbands = 4\ndata type = 12\ninterleave = bip\n"
                                 "wavelength = {450, 550, 650, 850}\n"
                                 "map info = {UTM, 1, 1, 400000, 5800000, 30, 30, 33, North, WGS-84}\n";
    static const char *name;
    if (name) return name;
    cbl_gdal_configure_process();
    uint16_t values[FUZZ_VALUES];
    for (int i = 0; i < FUZZ_VALUES; i++) values[i] = (uint16_t)(4000 + i * i % 97 + i);
    fuzz_file("cube.img", values, sizeof values);
    return name = fuzz_file("cube.hdr", header, strlen(header));
}

static void ignore(void *user, const char *message)
{
    (void)user, (void)message;
}

cbl_job fuzz_job(void)
{
    return (cbl_job){.threads = 1, .ram = 16 << 20, .listener.notice = ignore};
}

void fuzz_read_cube(const char *path, const cbl_read_options *options)
{
    cbl_job job = fuzz_job();
    cbl_source *source = NULL;
    cbl_classes classes;
    cbl_error err;
    if (!cbl_open_cube_or_map(&source, &classes, &job, path, options, &err)) {
        const cbl_cube_info *info = &source->info;
        cbl_window last = {.row = info->rows - 1, .col = info->cols - 1, .rows = 1, .cols = 1};
        cbl_tile tile;
        if (!cbl_tile_alloc(&tile, &job.pool, cbl_window_grow(last, 4, cbl_whole_window(info)), info->bands,
                            &err))
            cbl_source_read(source, &tile, &err);
    }
    cbl_source_free(source);
    cbl_job_free(&job);
}

void fuzz_read_library(const char *path)
{
    cbl_job job = fuzz_job();
    cbl_source *spectra = NULL;
    cbl_labels labels = {0};
    cbl_read_library(&spectra, &labels, &job, path, NULL, &(cbl_label_options){0}, &(cbl_error){0});
    cbl_labels_free(&labels);
    cbl_source_free(spectra);
    cbl_job_free(&job);
}

void fuzz_read_labels(const char *path)
{
    static cbl_job cube_job;
    static cbl_source *cube;
    cbl_error err;
    if (!cube) {
        cube_job = fuzz_job();
        if (cbl_open_cube(&cube, &cube_job, fuzz_cube(), NULL, &err)) abort();
    }
    cbl_job job = fuzz_job();
    cbl_labels labels = {0};
    cbl_read_labels(&labels, &job, path, cube, NULL, &err);
    cbl_labels_free(&labels);
    cbl_job_free(&job);
}
