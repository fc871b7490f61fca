#include "cubelens.h"
#include "kernels/kernels.h"

const char *cbl_version(void)
{
    return CBL_VERSION;
}

const char *cbl_instruction_set(void)
{
    return cbl_isa_name(cbl_isa_select());
}
