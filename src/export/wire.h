/* Writes the fields of a Protocol Buffers message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed message is empty. Running out of memory sets `failed`, which passes on to any message that embeds
 * this one. */
typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
    bool failed;
} cbl_wire;

void cbl_wire_integer(cbl_wire *wire, int field, int64_t value);
void cbl_wire_real(cbl_wire *wire, int field, float value);
void cbl_wire_text(cbl_wire *wire, int field, const char *text);
/* Values of 4 or 8 bytes, little-endian, as one field of bytes. */
void cbl_wire_array(cbl_wire *wire, int field, const void *values, size_t count, size_t size);
/* Embeds `inner` as a field, and frees it. */
void cbl_wire_message(cbl_wire *wire, int field, cbl_wire *inner);
void cbl_wire_free(cbl_wire *wire);
