/* What the tests share. TEST(group, name) { ... } defines one; `tests/suite -p /group` runs some.
 */
#pragma once

#include "templates/problem.h"

#include <glib/gstdio.h>
#include <math.h>

void suite_register(const char *path, GTestFunc run);

#define TEST(group, name)                                                                          \
    static void group##_##name(void);                                                              \
    __attribute__((constructor)) static void register_##group##_##name(void) {                     \
        suite_register("/" #group "/" #name, group##_##name);                                      \
    }                                                                                              \
    static void group##_##name(void)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_ = (text);                                                               \
        if (!whole_ || !strstr(whole_, part))                                                      \
            g_error("%s: '%s' is not in '%s'", G_STRLOC, part, whole_);                            \
    } while (0)

/* Each test starts in an empty folder of its own, which is also its TMPDIR. These strings, and the
 * results of `shell`, last until the test ends. */
const char *format(const char *pattern, ...) G_GNUC_PRINTF(1, 2);
const char *source_path(const char *relative);
const char *build_path(const char *relative);
const char *read_file(const char *path);
void write_file(const char *path, const char *text);

typedef struct {
    int status;
    char *out, *err;
    json_t *json; /* of `out`, if it is JSON */
} outcome;

/* Runs a line of sh, with autotune on the PATH and $TEMPLATES naming tests/templates. */
const outcome *shell(const char *pattern, ...) G_GNUC_PRINTF(1, 2);

/* The same, which must succeed. */
#define succeed(...) expect_success(shell(__VA_ARGS__))
const outcome *expect_success(const outcome *result);

/* Skips the test, naming what it needs, unless all these programs and files are there. With
 * $SUITE_HAS_ALL, that is a failure. */
gboolean lacks(const char *needs);

/* Skips the test unless `target`, cuda or opencl, has a device here. With $SUITE_HAS_ALL, opencl
 * must have one. */
gboolean lacks_gpu(const char *target);

#define NEEDS_ARM "qemu-aarch64 ld.lld /usr/aarch64-linux-gnu/lib/crt1.o"
#define NEEDS_RISCV "qemu-riscv64 riscv64-linux-gnu-ld /usr/riscv64-linux-gnu/lib/crt1.o"
#define NEEDS_BOARD "qemu-system-arm arm-none-eabi-gcc /usr/include/newlib/stdio.h"
#define NEEDS_WINE "wine x86_64-w64-mingw32-gcc"

/* A number from the environment, such as another seed. */
guint suite_setting(const char *variable, guint usual);

double json_number_at(const json_t *json, const char *key);
const char *json_text_at(const json_t *json, const char *key);

/* The first value that a query on ./autotune.db gives. */
const char *query(const char *sql);
gint64 query_integer(const char *sql);

/* A space from lines such as "knob A 1..4" and "require A > 1". */
at_space *space_of(const char *declarations, GError **error);
