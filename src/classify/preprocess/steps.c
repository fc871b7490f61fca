/* The list of steps: as users type it, and as a model keeps it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/unknown_name.h"
#include "classify/preprocess/preprocess.h"

enum { MAX_WINDOW = 255, MAX_DEGREE = 7, MAX_ITEM = 64 };
static const char *const names[] = {[CBL_STEP_LIGHT] = "light",
                                    [CBL_STEP_ABSORBANCE] = "absorbance",
                                    [CBL_STEP_SNV] = "snv",
                                    [CBL_STEP_MSC] = "msc",
                                    [CBL_STEP_SAVGOL] = "savgol"};

/* `text` follows the name, as in ":11:2:1". The derivative may be left out, for smoothing. */
static cbl_status parse_savgol(cbl_preprocess_step *step, const char *text, cbl_error *err)
{
    long numbers[3] = {0};
    int count = 0;
    for (char *end; count < 3 && *text == ':'; count++, text = end) {
        numbers[count] = strtol(text + 1, &end, 10);
        if (end == text + 1) break;
    }
    if (count < 2 || *text)
        return cbl_fail(err, CBL_ERR_USAGE, "write savgol:WINDOW:DEGREE:DERIVATIVE, such as savgol:11:2:1");
    if (numbers[0] < 3 || numbers[0] > MAX_WINDOW || numbers[0] % 2 == 0)
        return cbl_fail(err, CBL_ERR_USAGE, "the window of savgol must be odd, from 3 to %d", MAX_WINDOW);
    if (numbers[1] < 0 || numbers[1] > MAX_DEGREE || numbers[1] >= numbers[0])
        return cbl_fail(err, CBL_ERR_USAGE,
                        "the degree of savgol must be from 0 to %d, and less than its window", MAX_DEGREE);
    if (numbers[2] < 0 || numbers[2] > numbers[1])
        return cbl_fail(err, CBL_ERR_USAGE, "the derivative of savgol must be from 0 to its degree");
    step->window = (int)numbers[0];
    step->degree = (int)numbers[1];
    step->derivative = (int)numbers[2];
    return CBL_OK;
}

static cbl_status parse_step(cbl_preprocessing *p, const char *item, cbl_error *err)
{
    const size_t length = strcspn(item, ":");
    int kind = 0;
    while (kind < CBL_COUNT(names) &&
           (strlen(names[kind]) != length || strncasecmp(item, names[kind], length) != 0))
        kind++;
    if (!strcasecmp(item, "none"))
        return cbl_fail(err, CBL_ERR_USAGE, "none stands alone, and not in a list");
    if (kind == CBL_COUNT(names)) return cbl_fail_unknown(err, "step", item, names, CBL_COUNT(names));
    if (p->count == CBL_MAX_PREPROCESS_STEPS)
        return cbl_fail(err, CBL_ERR_USAGE, "there may be up to %d steps", CBL_MAX_PREPROCESS_STEPS);
    if (kind == CBL_STEP_LIGHT && p->count)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "light works on the spectrum as it was measured, so put it first");
    cbl_preprocess_step *step = &p->steps[p->count++];
    step->kind = (cbl_step_kind)kind;
    if (kind == CBL_STEP_SAVGOL) return parse_savgol(step, item + length, err);
    return item[length] ? cbl_fail(err, CBL_ERR_USAGE, "%s takes no numbers", names[kind]) : CBL_OK;
}

cbl_status cbl_preprocessing_parse(cbl_preprocessing *p, const char *list, cbl_error *err)
{
    *p = (cbl_preprocessing){0};
    if (!strcasecmp(list, "none")) return CBL_OK;
    for (const char *at = list + strspn(list, CBL_STEP_SEPARATORS); *at;
         at += strspn(at, CBL_STEP_SEPARATORS)) {
        const size_t length = strcspn(at, CBL_STEP_SEPARATORS);
        char item[MAX_ITEM];
        snprintf(item, sizeof item, "%.*s", (int)CBL_MIN(length, sizeof item - 1), at);
        CBL_TRY(parse_step(p, item, err));
        at += length;
    }
    return p->count ? CBL_OK : cbl_fail(err, CBL_ERR_USAGE, "give a list of steps, or none");
}

const char *cbl_model_preprocess_list(const cbl_model *model)
{
    const char *list = json_string_value(json_object_get(model->options, "preprocess"));
    return list ? list : "none";
}

const char *cbl_preprocess_step_name(char name[32], int step)
{
    snprintf(name, 32, "preprocess.%d", step + 1);
    return name;
}

static cbl_status load_step(cbl_preprocessing *p, int index, const cbl_archive *state, cbl_error *err)
{
    cbl_preprocess_step *step = &p->steps[index];
    char name[32];
    cbl_preprocess_step_name(name, index);
    if (step->kind == CBL_STEP_MSC)
        return cbl_archive_floats(&step->values, state, name, 1, (int[]){p->bands}, err);
    if (step->kind != CBL_STEP_SAVGOL) return CBL_OK;
    if (step->window > p->bands) return cbl_fail(err, CBL_ERR_INPUT, "its savgol is wider than its bands");
    return cbl_archive_floats(&step->values, state, name, 2, (int[]){step->window, step->window}, err);
}

cbl_status cbl_preprocessing_load(cbl_preprocessing *p, const cbl_model *model, int bands, cbl_error *err)
{
    const cbl_archive *state = &model->state;
    if (cbl_preprocessing_parse(p, cbl_model_preprocess_list(model), err))
        return cbl_context(err, CBL_ERR_INPUT, "its preprocess");
    p->bands = bands;
    if (!p->count) return CBL_OK;
    const float *constants;
    CBL_TRY(cbl_archive_floats(&constants, state, "preprocess.constants", 1, (int[]){5}, err));
    p->level = constants[0];
    p->offset = constants[1];
    p->roughness = constants[2];
    p->min_roughness = constants[3];
    p->max_roughness = constants[4];
    if (!(p->level > 0 && p->roughness > 0 && p->offset > 0))
        return cbl_fail(err, CBL_ERR_INPUT, "its preprocess has no level");
    for (int i = 0; i < p->count; i++) CBL_TRY(load_step(p, i, state, err));
    p->keeps_brightness = cbl_archive_find(state, "preprocess.class_shapes");
    if (p->keeps_brightness) CBL_TRY(cbl_gain_reference_load(&p->reference, model, bands, p->offset, err));
    if (!cbl_archive_find(state, "preprocess.directions")) return CBL_OK;
    int dims[2] = {-1, bands};
    CBL_TRY(cbl_archive_floats(&p->directions, state, "preprocess.directions", 2, dims, err));
    CBL_TRY(cbl_archive_floats(&p->probes, state, "preprocess.probes", 2, dims, err));
    p->removed = dims[0];
    return cbl_archive_floats(&p->centre, state, "preprocess.centre", 1, &bands, err);
}
