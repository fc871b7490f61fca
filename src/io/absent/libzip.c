/* Stands in for the .npz format in a build without libzip, and refuses its files. */
#include "base/absent.h"
#include "io/format.h"
#include "io/signatures.h"

static cbl_status refuse(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    (void)reader, (void)request;
    return cbl_absent(err, CBL_ERR_INPUT, "reading .npz, unlike .npy,", "libzip", "libzip-dev");
}

const cbl_format cbl_format_npz = {
    .name = "a NumPy .npz file",
    .has_variables = true,
    .has_bare_arrays = true,
    .recognises = cbl_recognises_zip,
    .reader_size = sizeof(cbl_reader),
    .open = refuse,
};
