/* An input has no arithmetic: the caller fills it, and the plan marks its step as idle. */
#include "nn/cpu/op.h"

const cbl_cpu_op cbl_cpu_op_input = {0};
