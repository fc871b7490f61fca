/* Settles the blurs that `upscale` works with: the sensor's, and the one that takes a guide to the cube. */
#pragma once

#include "api/upscale_choice.h"
#include "upscale/guide/registration.h"
#include "upscale/wald.h"

/* Call after cbl_choose_blur. `registration` has measured a blur of its own, or is NULL without a guide. */
cbl_status cbl_settle_blurs(cbl_job *job, cbl_upscale_choice *choice, cbl_source *cube,
                            const cbl_registration *registration, cbl_error *err);
/* Does the same for Wald's test. It borrows the choice, whose blurs must not be settled yet. */
cbl_wald_setup cbl_wald_setup_of(const cbl_upscale_choice *unsettled);
