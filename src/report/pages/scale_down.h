/* The section of the upscaling report that shows the test one scale down. See upscale/wald.h. */
#pragma once

#include "report/overview.h"
#include "upscale/wald.h"

enum { CBL_TEST_TRUTH, CBL_TEST_BICUBIC, CBL_TEST_UNGUIDED, CBL_TEST_METHOD, CBL_TEST_VERSIONS };

/* What the page keeps of Wald's test. The caller sets the first five fields. */
typedef struct {
    cbl_source *cube;
    const cbl_overview *scene; /* the whole cube, in colour */
    const cbl_upscale_config *config;
    const char *blur; /* the name of the config's blur */
    cbl_wald_setup setup;

    double gain, guide_gain, low_guide_gain; /* as in cbl_wald_test */
    cbl_window window;
    cbl_quality quality[CBL_TEST_VERSIONS];
    const double *band_rmse[CBL_TEST_VERSIONS];
    cbl_overview pictures[CBL_TEST_VERSIONS];
    cbl_stretch stretch;
} cbl_scale_test;

cbl_status cbl_scale_test_run(cbl_scale_test *test, cbl_page *page, cbl_error *err);
/* For the command's result. NULL when out of memory. */
json_t *cbl_scale_test_describe(const cbl_scale_test *test);

/* For the top of the page: the gains, and a warning if the method did worse than a simpler one in any way. */
cbl_fact cbl_scale_test_headline(cbl_page *page, const cbl_scale_test *test);
cbl_fact cbl_scale_test_guide_headline(cbl_page *page, const cbl_scale_test *test);
void cbl_page_test_warnings(cbl_page *page, const cbl_scale_test *test);
/* The whole section. */
void cbl_page_scale_test(cbl_page *page, const cbl_scale_test *test);
