/* Opens the guide of `upscale`, and registers it to the cube. */
#pragma once

#include "base/json.h"
#include "upscale/guide/registration.h"
#include "upscale/prepared.h"

typedef struct {
    const char *path;
    bool no_align;

    cbl_source *file, *near, *merged; /* `near` is the part of the file in and around the cube */
    cbl_source *aligned;              /* the one that methods take */
    cbl_source *overlap;              /* the part of the cube that it covers */
    cbl_prepared_cube compared;       /* that part, as it is compared with the guide */
    cbl_window window;
    cbl_registration registration;
} cbl_guide;

extern const cbl_option cbl_guide_option_table[];

/* `scale` is what the user stated, or 0. The one to use is then in the registration. */
cbl_status cbl_guide_open(cbl_guide *guide, cbl_job *job, cbl_source *cube, int scale, cbl_error *err);
json_t *cbl_guide_describe(const cbl_guide *guide);
void cbl_guide_close(cbl_guide *guide);
