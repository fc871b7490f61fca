/* The host program's locale may write 0,5 for 0.5, so the library works in the C locale. */
#pragma once

#include <locale.h>

#include "base/error.h"

/* Switches the calling thread, and no other, to the C locale. *saved gets the locale that it had. */
static inline cbl_status cbl_c_locale_enter(locale_t *saved, cbl_error *err)
{
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale) return cbl_out_of_memory(err);
    *saved = uselocale(c_locale);
    return CBL_OK;
}

static inline void cbl_c_locale_leave(locale_t saved)
{
    freelocale(uselocale(saved));
}
