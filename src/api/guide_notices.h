/* Tells the user what was found in a guide, and what was corrected. */
#pragma once

#include "api/guide.h"

void cbl_notify_of_guide(const cbl_guide *guide, const cbl_job *job, const cbl_source *cube);
