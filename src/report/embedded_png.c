/* PNG as in ISO/IEC 15948: a signature, then chunks of length, type, data and CRC. Each row is stored as its
 * difference from the row above (filter 2), which suits both maps and photographs. */
#include "report/embedded_png.h"

#include <string.h>
#include <zlib.h>

enum { SIGNATURE = 8, CHUNK_START = 8, CHUNK_FRAME = 12, HEADER = 13, FILTER_UP = 2 };

static void put_word(uint8_t *at, size_t word)
{
    for (int i = 0; i < 4; i++) at[i] = (uint8_t)(word >> (24 - 8 * i));
}

/* Adds the length, type and CRC around data that is already in place. Returns where the next chunk starts. */
static uint8_t *frame_chunk(uint8_t *chunk, const char type[4], size_t size)
{
    put_word(chunk, size);
    memcpy(chunk + 4, type, 4);
    put_word(chunk + CHUNK_START + size, crc32(0, chunk + 4, (uInt)size + 4));
    return chunk + CHUNK_FRAME + size;
}

/* NULL when out of memory. */
static const uint8_t *encode(size_t *size, cbl_pool *pool, const uint8_t *rgba, int rows, int cols)
{
    size_t width = 4 * (size_t)cols, filtered_size = rows * (1 + width);
    uLongf packed = compressBound(filtered_size);
    uint8_t *filtered = CBL_NEW(pool, uint8_t, filtered_size);
    uint8_t *png = CBL_NEW(pool, uint8_t, SIGNATURE + HEADER + packed + 3 * CHUNK_FRAME);
    if (!filtered || !png) return NULL;
    uint8_t *to = filtered;
    for (int row = 0; row < rows; row++) {
        *to++ = FILTER_UP;
        for (size_t i = row * width; i < (row + 1) * width; i++)
            *to++ = rgba[i] - (row ? rgba[i - width] : 0);
    }

    memcpy(png, (uint8_t[]){0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'}, SIGNATURE);
    uint8_t *chunk = png + SIGNATURE, *header = chunk + CHUNK_START;
    put_word(header, cols);
    put_word(header + 4, rows);
    header[8] = 8; /* bits */
    header[9] = 6; /* red, green, blue and alpha */
    chunk = frame_chunk(chunk, "IHDR", HEADER);
    if (compress(chunk + CHUNK_START, &packed, filtered, filtered_size) != Z_OK) return NULL;
    chunk = frame_chunk(chunk, "IDAT", packed);
    *size = frame_chunk(chunk, "IEND", 0) - png;
    return png;
}

static void write_base64(FILE *file, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        uint32_t group = 0;
        char text[4];
        for (size_t k = 0; k < 3; k++) group = group << 8 | (i + k < size ? bytes[i + k] : 0);
        for (size_t k = 0; k < 4; k++) text[k] = i + k <= size ? digits[group >> (18 - 6 * k) & 63] : '=';
        fwrite(text, 1, sizeof text, file);
    }
}

void cbl_page_image(cbl_page *page, const uint8_t *rgba, int rows, int cols, const char *description)
{
    cbl_pool pool = {0};
    size_t size = 0;
    const uint8_t *png = encode(&size, &pool, rgba, rows, cols);
    page->failed |= !png;
    cbl_html(page, "<img alt=\"%s\" src=\"data:image/png;base64,", description);
    if (png) write_base64(page->file, png, size);
    cbl_html(page, "\">");
    cbl_pool_free(&pool);
}
