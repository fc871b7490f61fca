/* The HTML report of `upscale`. */
#pragma once

#include "report/page.h"
#include "upscale/guide/registration.h"
#include "upscale/wald.h"

typedef struct cbl_upscale_report cbl_upscale_report;

/* What the page tells of the finished run. */
typedef struct {
    const char *output; /* the path of the result */
    const char *blur;   /* the name of the blur that was assumed; NULL if none was */
    bool blur_is_estimated;
    const cbl_registration *registration; /* NULL without a guide */
    double noise;                         /* the deviation that SCT allowed for; NaN without SCT */
} cbl_upscale_outcome;

/* Opens the page, chooses the parts of the cube to show, and runs the test one scale down. The config has the
 * stated or the default blur, which `blur` names. *sink is replaced by one that also records the result for
 * the page, and that the page owns. If no page is wanted, *report is NULL. */
cbl_status cbl_upscale_report_start(cbl_upscale_report **report, cbl_page *page, cbl_job *job,
                                    const cbl_upscale_config *config, const char *blur, cbl_wald_setup setup,
                                    cbl_source *cube, cbl_sink **sink, cbl_error *err);
/* The test one scale down, for the command's result. NULL when out of memory. */
json_t *cbl_upscale_report_describe(const cbl_upscale_report *report);
cbl_status cbl_upscale_report_finish(const cbl_upscale_report *report, const cbl_upscale_outcome *outcome,
                                     cbl_error *err);
