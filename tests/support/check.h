/* cmocka, and the assertions that every test shares. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Receives the message of the call inside assert_ok or assert_fails. */
extern cbl_error err;

#define assert_ok(call) check_status(call, CBL_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
#define assert_near(got, want, tolerance) check_near(got, want, tolerance, __FILE__, __LINE__)
/* NaN matches only NaN. */
#define assert_all_near(got, want, count, tolerance)                                                         \
    check_all_near(got, want, count, tolerance, __FILE__, __LINE__)

void check_status(cbl_status got, cbl_status want, const char *words, const char *file, int line);
void check_near(double got, double want, double tolerance, const char *file, int line);
void check_all_near(const float *got, const float *want, size_t count, double tolerance, const char *file,
                    int line);
