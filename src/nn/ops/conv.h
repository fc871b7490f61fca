/* What the rules of convolution, plain and transposed, share with their arithmetic. The attributes of both
 * start with a cbl_sliding. */
#pragma once

/* The places of the parameters in a node. */
enum { CBL_WEIGHT, CBL_BIAS };
