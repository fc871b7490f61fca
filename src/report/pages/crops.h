/* A section of a benchmark's page. It shows one window of a scene as each upscaler restores it, and the
 * spectrum of one pixel. */
#pragma once

#include "cube/source.h"
#include "report/page.h"

typedef struct {
    const char *name, *path; /* the file holds just the window */
    double psnr;             /* of the whole scene */
} cbl_crop_file;

typedef struct {
    const char *title, *truth;
    cbl_window window;        /* of the truth */
    double first_nm, last_nm; /* for a truth without wavelengths; may be NaN */
    const cbl_crop_file *files;
    int count;
} cbl_crops;

/* Finds the most detailed window of up to `side` pixels each way, within the cube's whole blocks of
 * `scale`. */
cbl_status cbl_choose_crop(cbl_window *window, cbl_job *job, cbl_source *cube, int scale, int side,
                           cbl_error *err);
cbl_status cbl_page_crops(cbl_page *page, const cbl_crops *crops, cbl_error *err);
