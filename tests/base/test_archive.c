#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/archive.h"
#include "support/files.h"

static const char *write_sample(const char *name)
{
    cbl_archive archive = {.metadata = json_pack("{ss s[fi]}", "method", "a \"b\"", "list", 0.1, 2)};
    float *weights = cbl_archive_add(&archive, "w", CBL_F32, 2, (int[]){2, 3});
    for (int i = 0; i < 6; i++) weights[i] = 0.5F * (float)i;
    *(int32_t *)cbl_archive_add(&archive, "step", CBL_I32, 0, NULL) = -7;
    cbl_archive_add(&archive, "empty", CBL_F32, 2, (int[]){0, 4});
    *(double *)cbl_archive_add(&archive, "mean", CBL_F64, 1, (int[]){1}) = 1.0 / 3;
    assert_ok(cbl_archive_write(&archive, scratch(name), &err));
    cbl_archive_free(&archive);
    return scratch(name);
}

TEST(the_file_follows_the_format)
{
    size_t size;
    const unsigned char *bytes = (unsigned char *)file_contents(write_sample("a"), &size);
    size_t length = bytes[0] + 256 * bytes[1];
    assert_int_equal(length % 8, 0);
    assert_int_equal(size, 8 + length + 24 + 4 + 8);
    assert_memory_equal(bytes + 8 + length, ((float[]){0, 0.5F, 1}), 12);
    const char *header = (const char *)bytes + 8;
    assert_non_null(strstr(header, "\"w\":{\"dtype\":\"F32\",\"shape\":[2,3],\"data_offsets\":[0,24]}"));
    assert_non_null(strstr(header, "\"list\":\"[0.10000000000000001,2]\""));
}

TEST(reading_gives_back_what_was_written)
{
    cbl_archive archive;
    assert_ok(cbl_archive_read(&archive, write_sample("a"), &err));
    const void *data;
    int dims[] = {-1, 3};
    assert_ok(cbl_archive_get(&archive, "w", CBL_F32, 2, dims, &data, &err));
    assert_true(dims[0] == 2 && ((const float *)data)[5] == 2.5F);
    assert_true(*(double *)cbl_archive_find(&archive, "mean")->data == 1.0 / 3);
    assert_string_equal(json_string_value(json_object_get(archive.metadata, "method")), "a \"b\"");

    assert_fails(cbl_archive_get(&archive, "v", CBL_F32, 2, dims, &data, &err), CBL_ERR_INPUT, "missing");
    assert_fails(cbl_archive_get(&archive, "w", CBL_I32, 2, dims, &data, &err), CBL_ERR_INPUT, "type");
    assert_fails(cbl_archive_get(&archive, "w", CBL_F32, 1, dims, &data, &err), CBL_ERR_INPUT, "2 axes");
    assert_fails(cbl_archive_get(&archive, "w", CBL_F32, 2, (int[]){2, 4}, &data, &err), CBL_ERR_INPUT,
                 "3 instead of 4");

    assert_ok(cbl_archive_write(&archive, scratch("b"), &err));
    assert_true(files_equal(scratch("a"), scratch("b")));
    cbl_archive_free(&archive);
}

TEST(every_flipped_bit_and_every_cut_is_noticed)
{
    size_t size;
    char *bytes = file_contents(write_sample("a"), &size);
    cbl_archive archive;
    for (size_t i = 0; i < 8 * size; i++) {
        bytes[i / 8] ^= (char)(1 << i % 8);
        assert_fails(cbl_archive_decode(&archive, bytes, size, &err), CBL_ERR_INPUT, "");
        bytes[i / 8] ^= (char)(1 << i % 8);
    }
    for (size_t cut = 0; cut < size; cut++)
        assert_fails(cbl_archive_decode(&archive, bytes, cut, &err), CBL_ERR_INPUT,
                     cut < 50 ? "" : "cut short");
    assert_fails(cbl_archive_decode(&archive, bytes, size + 1, &err), CBL_ERR_INPUT,
                 "follow the last tensor");
}

/* Decodes a file with these entries, eight bytes of data and a right checksum. */
static cbl_status decode_forged(const char *entries)
{
    enum { CHECKSUM_AT = 37, WIDTH = 10 };
    char file[512] = "", checksum[WIDTH + 1];
    uint64_t length =
        snprintf(file + 8, sizeof file - 8, "{\"__metadata__\":{\"checksum\":\"0000000000\"},%s}", entries);
    for (char *c = file + 8; *c; c++)
        if (*c == '\'') *c = '"';
    memcpy(file, &length, 8);
    size_t size = 8 + length + 8;
    uLong crc = crc32_z(crc32_z(0, (Bytef *)file, CHECKSUM_AT), (Bytef *)file + CHECKSUM_AT + WIDTH,
                        size - CHECKSUM_AT - WIDTH);
    snprintf(checksum, sizeof checksum, "%10u", (unsigned)crc);
    memcpy(file + CHECKSUM_AT, checksum, WIDTH);
    cbl_archive archive;
    cbl_status status = cbl_archive_decode(&archive, file, size, &err);
    cbl_archive_free(&archive);
    return status;
}

TEST(a_right_checksum_does_not_excuse_wrong_sizes)
{
    assert_ok(decode_forged("'a':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}"));
    const char *cases[][2] = {
        {"'a':{'dtype':'F32','shape':[3],'data_offsets':[0,8]}", "do not match"},
        {"'a':{'dtype':'F32','shape':[2],'data_offsets':[-8,0]}", "do not match"},
        {"'a':{'dtype':'F32','shape':[-2,-1],'data_offsets':[0,8]}", "impossible shape"},
        {"'a':{'dtype':'F32','shape':[4294967298],'data_offsets':[0,8]}", "impossible shape"},
        {"'a':{'dtype':'F32','shape':[65536,65536,65536,65536],'data_offsets':[0,0]}", "do not match"},
        {"'a':{'dtype':'F32','shape':[1000000,1000000],'data_offsets':[0,4000000000000]}", "cut short"},
        {"'a':{'dtype':'F32','shape':[1,1,1,1,1,2],'data_offsets':[0,8]}", "ill-described"},
        {"'a':{'dtype':'BF16','shape':[4],'data_offsets':[0,8]}", "'BF16'"},
        {"'a':{'dtype':'F64','shape':[],'data_offsets':[0,8]},'b':{'dtype':'F64','shape':[],'data_offsets':["
         "0,8]}",
         "'b'"},
        {"'a':7", "ill-described"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(decode_forged(cases[i][0]), CBL_ERR_INPUT, cases[i][1]);
}

TEST(other_files_are_refused)
{
    cbl_archive archive;
    assert_fails(cbl_archive_read(&archive, INDIAN_PINES "/cube.npy", &err), CBL_ERR_INPUT, "not a model");
    assert_fails(cbl_archive_read(&archive, scratch_text("empty", ""), &err), CBL_ERR_INPUT, "empty");
    assert_fails(cbl_archive_read(&archive, scratch(""), &err), CBL_ERR_INPUT, "not a file");
    assert_fails(cbl_archive_read(&archive, scratch("none"), &err), CBL_ERR_INPUT, "No such file");
    assert_fails(cbl_archive_write(&archive, scratch("none/a"), &err), CBL_ERR_OUTPUT, "No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_file_follows_the_format),
        SCRATCH_TEST(reading_gives_back_what_was_written),
        SCRATCH_TEST(every_flipped_bit_and_every_cut_is_noticed),
        SCRATCH_TEST(a_right_checksum_does_not_excuse_wrong_sizes),
        SCRATCH_TEST(other_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
