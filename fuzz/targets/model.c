/* A model file, which is loaded and then applied to a small cube. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "model/model.h"
#include "support.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* Overwrites one number, which unlike most changes leaves the header valid JSON. Returns the new length. */
static size_t change_number(uint8_t *text, size_t length, size_t most, unsigned seed)
{
    static const char *const numbers[] = {"0",  "1",   "2",    "3",     "5",       "9",          "-1",
                                          "64", "999", "1e30", "65536", "9999999", "2147483647", "0.5"};
    cbl_random random = cbl_random_stream(seed, 0);
    const char *number = numbers[cbl_random_below(&random, CBL_COUNT(numbers))];
    size_t start = cbl_random_below(&random, length), digits = strlen(number);
    while (start < length && !isdigit(text[start])) start++;
    size_t end = start;
    while (end < length && isdigit(text[end])) end++;
    if (start + digits + length - end > most) return length;
    memmove(text + start + digits, text + end, length - end);
    for (size_t i = 0; i < digits; i++) text[start + i] = (uint8_t)number[i];
    return start + digits + length - end;
}

/* Mostly changes the header, which is a small part of the file, and keeps its stated length true. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    uint64_t length = UINT64_MAX;
    if (size > sizeof length) memcpy(&length, data, sizeof length);
    if (seed % 4 == 0 || size > most || length == 0 || length > size - sizeof length || size <= sizeof length)
        return LLVMFuzzerMutate(data, size, most);
    uint8_t *header = data + sizeof length;
    size_t tensors = size - sizeof length - length;
    uint8_t *parked = memmove(data + most - tensors, header + length, tensors);
    length = seed % 4 == 1 ? LLVMFuzzerMutate(header, length, parked - header)
                           : change_number(header, length, parked - header, seed);
    memmove(header + length, parked, tensors);
    memcpy(data, &length, sizeof length);
    return sizeof length + length + tensors;
}

static void apply(cbl_model_task task, const char *path)
{
    const char *const settings[][2] = {
        {"model", path}, {"threads", "1"}, {"ram", "16M"}, {"overwrite", "true"}};
    cbl_options *options = cbl_options_new();
    for (int i = 0; i < CBL_COUNT(settings); i++)
        if (cbl_options_set(options, settings[i][0], settings[i][1], NULL)) abort();
    (task == CBL_TASK_CLASSIFY ? cbl_classify : cbl_upscale)(fuzz_cube(), "output.npy", options, NULL, NULL);
    cbl_options_free(options);
    remove("output.npy");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cbl_pool pool = {0};
    uint8_t *bytes = cbl_pool_copy(&pool, data, size, 1);
    if (!bytes) return 0;
    cbl_archive_seal(bytes, size); /* or nearly every change would end at the checksum */
    cbl_model *model;
    cbl_error err;
    if (!cbl_model_decode(&model, bytes, size, "input", &err))
        apply(model->task, fuzz_file("input.safetensors", bytes, size));
    cbl_model_free(model);
    cbl_pool_free(&pool);
    return 0;
}
