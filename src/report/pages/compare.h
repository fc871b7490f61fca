/* The report of `compare`: the scores, both images, and where they differ. */
#pragma once

#include "imaging/quality.h"
#include "report/page.h"

/* Measures the quality as cbl_measure_quality does, and writes and finishes the page. */
cbl_status cbl_report_comparison(cbl_quality *quality, cbl_page *page, cbl_source *truth,
                                 cbl_source *estimate, double peak, int scale, cbl_error *err);
