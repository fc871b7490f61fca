#include "export/wire.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

enum { VARINT = 0, LENGTH = 2, FIXED_32 = 5 };

static void append(cbl_wire *wire, const void *bytes, size_t size)
{
    if (wire->failed || size == 0) return;
    if (wire->size + size > wire->capacity) {
        const size_t capacity = wire->size + size + wire->size / 2 + 64;
        uint8_t *larger = realloc(wire->bytes, capacity);
        if ((wire->failed = !larger)) return;
        wire->bytes = larger;
        wire->capacity = capacity;
    }
    memcpy(wire->bytes + wire->size, bytes, size);
    wire->size += size;
}

/* Seven bits to a byte, the lowest first; the eighth says that more follow. */
static void append_varint(cbl_wire *wire, uint64_t value)
{
    for (; value > 0x7f; value >>= 7) append(wire, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    append(wire, &(uint8_t){(uint8_t)value}, 1);
}

void cbl_wire_integer(cbl_wire *wire, int field, int64_t value)
{
    append_varint(wire, field << 3 | VARINT);
    append_varint(wire, (uint64_t)value);
}

void cbl_wire_real(cbl_wire *wire, int field, float value)
{
    append_varint(wire, field << 3 | FIXED_32);
    append(wire, &value, sizeof value);
}

void cbl_wire_array(cbl_wire *wire, int field, const void *values, size_t count, size_t size)
{
    append_varint(wire, field << 3 | LENGTH);
    append_varint(wire, count * size);
    append(wire, values, count * size);
}

void cbl_wire_text(cbl_wire *wire, int field, const char *text)
{
    wire->failed |= !text;
    if (text) cbl_wire_array(wire, field, text, strlen(text), 1);
}

void cbl_wire_message(cbl_wire *wire, int field, cbl_wire *inner)
{
    wire->failed |= inner->failed;
    cbl_wire_array(wire, field, inner->bytes, inner->size, 1);
    cbl_wire_free(inner);
}

void cbl_wire_free(cbl_wire *wire)
{
    free(wire->bytes);
    *wire = (cbl_wire){0};
}
