/* A section of a benchmark's page, which shows a scene beside each classifier's map of it. */
#pragma once

#include "labels/classes.h"
#include "report/page.h"

typedef struct {
    const char *path, *title, *caption;
} cbl_gallery_map;

typedef struct {
    const char *title, *cube;
    const cbl_gallery_map *maps;
    int count;
    cbl_classes classes; /* colour all the maps */
} cbl_gallery;

/* Adds a section. */
cbl_status cbl_page_gallery(cbl_page *page, const cbl_gallery *gallery, cbl_error *err);
