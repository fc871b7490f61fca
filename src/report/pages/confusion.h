/* A confusion matrix as a heat map, and its largest errors in words. */
#pragma once

#include "labels/accuracy.h"
#include "report/page.h"

void cbl_page_confusion(cbl_page *page, const cbl_accuracy *accuracy);
