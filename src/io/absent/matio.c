/* A build without matio reads .mat files, but cannot write them. */
#include "base/absent.h"
#include "io/formats/mat/mat.h"

cbl_status cbl_mat_create(cbl_writer *writer, cbl_error *err)
{
    const cbl_status status =
        cbl_absent(err, CBL_ERR_OUTPUT, "writing .mat, unlike .hdr or .npy,", "matio", "libmatio-dev");
    return cbl_context(err, status, "%s", writer->path);
}
