/* What is wrong with a toolchain or a device is named, by the doctor and by an ordinary run. */
#include "tests/suite.h"

#define PRODUCT "--task dense --shape m=5,n=24,k=40"

static const char *statuses(const json_t *report, const char *check) {
    const char *all = "";
    const json_t *checks = json_object_get(report, "checks");
    for (size_t i = 0; i < json_array_size(checks); i++)
        if (strcmp(json_text_at(json_array_get(checks, i), "check"), check) == 0)
            all = format("%s%s ", all, json_text_at(json_array_get(checks, i), "status"));
    return all;
}

static gint64 trials_logged(void) {
    return g_file_test("autotune.db", G_FILE_TEST_EXISTS)
               ? query_integer("SELECT count(*) FROM trials")
               : 0;
}

/* The run gives up without a trial, and both say the same. */
static void expect_diagnosis(const char *options, const char *cause, const char *remedy) {
    gint64 before = trials_logged();
    const outcome *run = shell("autotune %s --trials 50", options),
                  *doctor = shell("autotune doctor %s --target llvm", options);
    g_assert_cmpint(run->status, !=, 0);
    g_assert_cmpint(doctor->status, ==, 1);
    g_assert_cmpint(trials_logged(), ==, before);
    assert_contains(run->err, cause);
    assert_contains(run->err, remedy);
    assert_contains(doctor->out, run->err + strlen("autotune: "));
}

TEST(doctor, a_sound_machine_passes_and_is_left_as_it_was) {
    const json_t *report =
        succeed("autotune doctor --target llvm --target c --threads 2 --json")->json;
    g_assert_cmpstr(statuses(report, "log"), ==, "ok ");
    g_assert_cmpstr(statuses(report, "kernel"), ==, "ok ok ");
    g_assert_cmpstr(statuses(report, "openmp"), ==, "ok ok ");
    g_assert_true(g_regex_match_simple("^((ok|warning) ){2}$", statuses(report, "noise"), 0, 0));
    g_assert_cmpstr(succeed("ls")->out, ==, "");
}

TEST(doctor, noise_is_measured) {
    write_file("noisy.c", "#pragma autotune out int y[1]\n#pragma autotune cost cycles\n"
                          "static unsigned state = 1;\n"
                          "double cost(void) { return 100 + NOISE * (double)++state; }\n"
                          "void reference(int *y) { *y = 1; }\nvoid kernel(int *y) { *y = 1; }\n");
    assert_contains(
        succeed("autotune doctor --template noisy.c --target c --cflags -DNOISE=0")->out,
        "ok      noise    c: repeats differ by 0.0%");
    assert_contains(
        succeed("autotune doctor --template noisy.c --target c --cflags -DNOISE=100")->out,
        "warning noise");
}

TEST(doctor, a_log_that_cannot_serve_is_named) {
    write_file("notes.db", "these are my notes, and no database at all\n");
    succeed(
        "autotune " PRODUCT " --trials 1 --threads 1 --db torn.db && "
        "dd if=/dev/zero of=torn.db bs=1 seek=$(($(wc -c <torn.db) - 4096)) count=64 conv=notrunc");
    static const char *const logs[] = {"notes.db", "torn.db", "nowhere/a.db"};
    for (guint i = 0; i < G_N_ELEMENTS(logs); i++) {
        const outcome *doctor = shell("autotune doctor --target c --json --db %s", logs[i]);
        g_assert_cmpint(doctor->status, ==, 1);
        g_assert_cmpstr(statuses(doctor->json, "log"), ==, "failed ");
        g_assert_cmpstr(statuses(doctor->json, "kernel"), ==, "ok ");
    }
}

TEST(doctor, a_library_that_was_removed_is_named) {
    write_file("inner.c", "int inner(void) { return 1; }\n");
    write_file("outer.c", "int inner(void);\nint outer(void) { return inner(); }\n");
    write_file("uses.c", "#pragma autotune out int y[1]\n#pragma autotune knob A 0..99\n#pragma "
                         "autotune link -L. -louter\n"
                         "int outer(void);\nvoid reference(int *y) { *y = 1; }\nvoid kernel(int "
                         "*y) { *y = outer(); }\n");
    succeed("cc -shared -fPIC inner.c -o libinner.so && cc -shared -fPIC outer.c -o libouter.so "
            "-L. -linner -Wl,-rpath,\"$PWD\" && "
            "autotune --template uses.c --trials 2 && rm libinner.so");
    expect_diagnosis("--template uses.c", "libinner.so: cannot open", "install libinner.so for");
    assert_contains(shell("autotune verify --template uses.c")->err, "install libinner.so for");
    succeed("autotune best --template uses.c --exact");
#ifdef __x86_64__
    succeed("cc -m32 -shared -nostdlib -fPIC inner.c -o libinner.so");
    expect_diagnosis("--template uses.c", "wrong ELF class: ELFCLASS32",
                     "replace libinner.so by a build for");
#endif
}

TEST(doctor, a_toolchain_that_cannot_serve_is_named) {
    expect_diagnosis(PRODUCT " --cc clang-99", "'clang-99' was not found", "apt install clang");
    expect_diagnosis(PRODUCT " --launcher qemu-m99k", "'qemu-m99k' was not found",
                     "apt install qemu-user");
    expect_diagnosis(PRODUCT " --cflags -lnowhere", "-lnowhere", "name its folder with -L");
    expect_diagnosis(PRODUCT " --cflags --sysroot=/nowhere", "crt", "apt install libc6-dev");
#ifdef __x86_64__
    expect_diagnosis(PRODUCT " --cflags -m32", "32-bit code", "change --cc or --cflags");
    expect_diagnosis(PRODUCT " --cc 'clang --target=aarch64-linux-gnu' --target llvm", "aarch64",
                     "--cc");
#endif
}

/* QEMU runs out of memory on a sanitized runner's shadow. */
#if defined __x86_64__ && !defined __SANITIZE_ADDRESS__
TEST(doctor, an_instruction_that_the_device_lacks_is_named) {
    if (lacks("qemu-x86_64"))
        return;
    const char *old = "--launcher 'qemu-x86_64 -cpu Nehalem' --threads 1";
    expect_diagnosis(format(PRODUCT " %s --cflags -mavx2", old), "uses avx, which the device lacks",
                     "out of --cflags");
    write_file("new.c", "#pragma autotune out int y[1]\n#pragma autotune knob A 0..99\nvoid "
                        "reference(int *y) { *y = 1; }\n"
                        "void kernel(int *y) { *y = 1; __asm__ volatile(\"vzeroupper\"); }\n");
    expect_diagnosis(format("--template new.c %s", old), "Illegal instruction",
                     "the device lacks an instruction");
}
#endif
