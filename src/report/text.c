#include "report/text.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static const char unknown[] = "–";

const char *cbl_say_count(cbl_page *page, double count)
{
    if (!isfinite(count)) return unknown;
    double whole = round(count);
    if (fabs(whole) < 1000) return cbl_say(page, "%d", (int)whole);
    const char *thousands = cbl_say_count(page, trunc(whole / 1000));
    return thousands ? cbl_say(page, "%s,%03d", thousands, (int)fabs(fmod(whole, 1000))) : NULL;
}

const char *cbl_say_many(cbl_page *page, double count, const char *noun)
{
    const char *number = cbl_say_count(page, count);
    return number ? cbl_say(page, "%s %s%s", number, noun, count == 1 ? "" : "s") : NULL;
}

const char *cbl_say_amount(cbl_page *page, double amount, const char *unit)
{
    if (!isfinite(amount)) return unknown;
    if (fabs(amount) < 999.5 || fabs(amount) >= 1e12) return cbl_say(page, "%.3g%s", amount, unit);
    const char *number = cbl_say_count(page, amount);
    return number ? cbl_say(page, "%s%s", number, unit) : NULL;
}

const char *cbl_say_fixed(cbl_page *page, double value, int decimals, const char *unit)
{
    return isfinite(value) ? cbl_say(page, "%.*f%s", decimals, value, unit) : unknown;
}

const char *cbl_say_percent(cbl_page *page, double fraction)
{
    if (fraction > 0 && fraction < 0.0005) return "<0.1%";
    if (fraction < 1 && fraction >= 0.9995) return ">99.9%";
    return cbl_say_fixed(page, 100 * fraction, 1, "%");
}

const char *cbl_say_file(cbl_page *page, const char *path)
{
    /* A variable's name may have slashes, and a folder's may have colons: so find the longest part that
     * exists, and see what follows it. */
    size_t end = strlen(path);
    for (size_t at = end; at > 0; at--) {
        if (path[at] && path[at] != ':' && path[at] != '/') continue;
        const char *part = cbl_say(page, "%.*s", (int)at, path);
        if (!part || access(part, F_OK) != 0) continue;
        if (path[at] == ':') end = at;
        break;
    }
    const char *variable = path + end;
    while (end > 1 && path[end - 1] == '/') end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/') start--;
    return cbl_say(page, "%.*s%s", (int)(end - start), path + start, variable);
}

const char *cbl_say_size(cbl_page *page, const cbl_cube_info *info)
{
    const char *rows = cbl_say_many(page, info->rows, "row"),
               *cols = cbl_say_many(page, info->cols, "column");
    return rows && cols ? cbl_say(page, "%s × %s", rows, cols) : NULL;
}

const char *cbl_say_bands(cbl_page *page, const cbl_cube_info *info)
{
    double shortest = INFINITY, longest = -INFINITY;
    int bad = 0;
    for (int b = 0; b < info->bands; b++) {
        bad += cbl_band_is_bad(info, b);
        if (!info->wavelengths) continue;
        shortest = fmin(shortest, info->wavelengths[b]);
        longest = fmax(longest, info->wavelengths[b]);
    }
    const char *text = info->wavelengths
                           ? cbl_say(page, "%d, from %.0f to %.0f nm", info->bands, shortest, longest)
                           : cbl_say(page, "%d, of unknown wavelength", info->bands);
    return text && bad ? cbl_say(page, "%s; %d marked as bad", text, bad) : text;
}

const char *cbl_say_options(cbl_page *page, const json_t *options)
{
    const char *text = NULL, *key;
    json_t *member;
    json_object_foreach ((json_t *)options, key, member) {
        const char *value = json_is_number(member)    ? cbl_say(page, "%.7g", json_number_value(member))
                            : json_is_boolean(member) ? (json_is_true(member) ? "yes" : "no")
                                                      : json_string_value(member);
        if (value && strchr(value, '/')) value = cbl_say_file(page, value);
        if (value)
            text = cbl_say(page, "%s%s%s\u00a0=\u00a0%s", text ? text : "", text ? ", " : "", key, value);
    }
    return text;
}

const char *cbl_say_class(cbl_page *page, const cbl_class *item)
{
    return item->name ? item->name : cbl_say(page, "Class %d", item->id);
}

double cbl_number_at(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

const char *cbl_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
