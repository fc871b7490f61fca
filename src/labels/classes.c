#include "labels/classes.h"

#include <math.h>

#include "base/numbers.h"

static const uint32_t palette[] = {
    0x000000, 0xE02828, 0x2FA84A, 0xFFDC1E, 0x2F5FD8, 0xFF8A1E, 0x8A22B4,
    0x46DCF0, 0xF03CDC, 0xB4F046, 0xFFB9D2, 0x14877F, 0xCDB4FF, 0x96602A,
    0xFFF6C3, 0x780A14, 0xA5FFC8, 0x7D8C00, 0x141478, 0x9B9B9B, 0x0F4B1E,
};

void cbl_class_colour(int id, uint8_t colour[3])
{
    /* Past the palette, an additive recurrence spreads the ids evenly through the colour cube. Its steps
     * are 1/g, 1/g^2 and 1/g^3, where g^4 = g + 1. */
    static const double steps[3] = {0.8191725134, 0.6710436067, 0.5497004779};
    for (int c = 0; c < 3; c++) {
        if (id >= 0 && id < CBL_COUNT(palette))
            colour[c] = (uint8_t)(palette[id] >> (16 - 8 * c));
        else
            colour[c] = (uint8_t)(40 + 215 * fmod(fabs(id * steps[c]), 1));
    }
}

int cbl_class_index(const cbl_classes *classes, int id)
{
    int low = 0, high = classes->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (classes->items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < classes->count && classes->items[low].id == id ? low : -1;
}

cbl_class cbl_class_of(const cbl_classes *classes, int id)
{
    int index = cbl_class_index(classes, id);
    if (index >= 0) return classes->items[index];
    cbl_class plain = {.id = id};
    cbl_class_colour(id, plain.colour);
    return plain;
}
