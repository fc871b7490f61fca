#include "io/storage/zlib_checksum.h"

#include <zlib.h>

bool cbl_zlib_stream_is_intact(FILE *file)
{
    unsigned char in[1 << 14], out[1 << 15];
    z_stream stream = {0};
    int state = inflateInit(&stream);
    while (state == Z_OK) {
        if (!stream.avail_in) {
            stream.next_in = in;
            stream.avail_in = (uInt)fread(in, 1, sizeof in, file);
        }
        stream.next_out = out;
        stream.avail_out = sizeof out;
        state = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return state == Z_STREAM_END;
}
