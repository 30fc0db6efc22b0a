/* Microcontrollers, Windows and other architectures, under their emulators. */
#include "tests/suite.h"

#define BOARD "--board mps2-an386"
#define QUANTISED "--dtype i8 --epilogue bias,relu"
#define PRODUCT "--task dense --shape m=5,n=24,k=40"

static const json_t *tune(const char *options, int trials) {
    const json_t *run = succeed("autotune %s --trials %d --json", options, trials)->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, trials);
    g_assert_cmpfloat(json_number_at(run, "failed"), ==, 0);
    return run;
}

static void write_template(const char *name, const char *knobs, const char *body) {
    write_file(name,
               format("#pragma autotune in int32_t x[4]\n#pragma autotune out int32_t y[4]\n%s\n"
                      "void reference(const int32_t *x, int32_t *y) { for (int i = 0; i < 4; i++) "
                      "y[i] = x[i]; }\n"
                      "void kernel(const int32_t *x, int32_t *y) {\nfor (int i = 0; i < 4; i++) "
                      "y[i] = x[i];\n%s\n}\n",
                      knobs, body));
}

static const char *result_of(const char *column, int value) {
    return query(format("SELECT %s FROM trials WHERE config->>'A' = %d", column, value));
}

TEST(board, quantised_layers_are_tuned_by_their_instructions) {
    if (lacks(NEEDS_BOARD))
        return;
    static const char *const layers[] = {"--task conv2d --shape h=8,w=8,ci=8,co=12,k=3,pad=1",
                                         PRODUCT};
    for (guint i = 0; i < G_N_ELEMENTS(layers); i++) {
        const char *options = format("%s " QUANTISED " " BOARD " --max-workspace 1K", layers[i]);
        const json_t *run = tune(options, 4);
        g_assert_cmpstr(json_text_at(run, "metric"), ==, "min instructions");
        g_assert_true(json_is_null(json_object_get(run, "time_ms")) &&
                      json_is_null(json_object_get(run, "gflops")));
        g_assert_cmpfloat(
            json_number_at(succeed("autotune best %s --exact --json", options)->json, "cost"), ==,
            json_number_at(run, "cost"));
        assert_contains(succeed("autotune emit %s --exact -o k.o && readelf -A k.o", options)->out,
                        "v7E-M");
    }
    succeed("autotune best " PRODUCT " " QUANTISED
            " --device mps2-an386 --exact && autotune verify " BOARD " --threshold 0");
}

TEST(board, the_count_is_exact) {
    if (lacks(NEEDS_BOARD))
        return;
    write_template("nops.c", "#pragma autotune knob A 0, 1, 2, 777",
                   "#define TEXT(a) #a\n#define TIMES(a) \".rept \" TEXT(a) "
                   "\"\\nnop\\n.endr\"\n__asm__ volatile(TIMES(A));");
    tune("--template nops.c " BOARD, 4);
    g_assert_cmpint(query_integer("SELECT count(DISTINCT cost - (config->>'A')) FROM trials"), ==,
                    1);
}

TEST(board, what_does_not_fit_or_goes_wrong_is_a_typed_failure) {
    if (lacks(NEEDS_BOARD))
        return;
    succeed("cp -r %s small && chmod -R u+w small && sed -i 's/LENGTH = 4M/LENGTH = 96K/' "
            "small/board.ld && "
            "sed -i 's/^unit = \\(.*\\)/  Unit=\"\\1\" # counted/; s/$/\\r/' small/board.ini",
            source_path("boards/mps2-an386"));
    write_file("faults.c",
               "#pragma autotune out int32_t y[4]\n#pragma autotune workspace\n#pragma autotune "
               "knob A 0..7\n"
               "size_t workspace_size(void) { return A == 1 ? 90000 : 8; }\n"
               "void reference(int32_t *y) { y[0] = y[1] = y[2] = y[3] = 1; }\n"
               "void kernel(int32_t *y, void *workspace) {\n"
               "    static volatile char in_ram[A == 2 ? 70000 : 1];\n"
               "    static const char in_flash[A == 3 ? 100000 : 1] = {1};\n"
               "    y[0] = y[1] = y[2] = y[3] = ((const volatile char *)in_flash)[in_ram[0]];\n"
               "    if (A == 4) y[4] = 0;\n    if (A == 5) *(volatile int *)0x70000000 = 0;\n"
               "    while (A == 6) in_ram[0];\n    if (A == 7) ((char *)workspace)[-1] = 0;\n}\n");
    succeed("autotune --template faults.c --board small --timeout 1");
    static const char *const results[] = {
        "ok",
        "out_of_memory it needs 90000",
        "out_of_memory it does not fit the board: region `RAM'",
        "out_of_memory it does not fit the board: region `FLASH'",
        "wrong_result it wrote past the end of y",
        "crash it reached an address",
        "timeout",
        "wrong_result it wrote before the start of the workspace"};
    for (int i = 0; i < (int)G_N_ELEMENTS(results); i++)
        assert_contains(result_of("status || ' ' || ifnull(message, '')", i), results[i]);
    assert_contains(shell("autotune --task conv2d --board small")->err, "KiB are free");
}

TEST(board, a_mistake_in_one_is_named) {
    static const char *const cases[][2] = {
        {"triple = thumbv7em-none-eabihf\nrun = x", "'unit = ...'"},
        {"triple = none\nunit = cycles\nrun = x", "'cc = ...'"},
        {"triple = x86_64-linux-gnu\nunit = cycles\nrun = x", "its triple must be"},
        {"tripel = none", "unknown key 'tripel'"},
        {"triple = none\ncc = cc\nunit = cycles\nrun = true", "{firmware}"},
        {"triple = none\ncc = cc\nunit = cycles\nrun = no-flasher {firmware}",
         "'no-flasher' was not found"}};
    g_mkdir("mine", 0700);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file("mine/board.ini", format("[board]\n%s\n", cases[i][0]));
        const outcome *run = shell("autotune " PRODUCT " --board mine");
        g_assert_cmpint(run->status, ==, 2);
        assert_contains(run->err, cases[i][1]);
    }
    assert_contains(shell("autotune best " PRODUCT " --board nucleo")->err, "'nucleo' is neither");
}

static void check_emulated(const char *launcher, const char *triple) {
    static const char *const targets[] = {"llvm", "c"};
    for (guint t = 0; t < G_N_ELEMENTS(targets); t++) {
        const json_t *run = tune(format(PRODUCT " %s --threads 1 --target %s --launcher '%s'",
                                        t ? QUANTISED : "", targets[t], launcher),
                                 3);
        assert_contains(json_text_at(run, "target"), format("%s -mtriple=%s", targets[t], triple));
    }
}

TEST(devices, aarch64_and_riscv_under_qemu) {
    if (lacks(NEEDS_ARM " " NEEDS_RISCV))
        return;
    check_emulated("qemu-aarch64 -L /usr/aarch64-linux-gnu", "aarch64-linux-gnu");
    check_emulated("qemu-riscv64 -L /usr/riscv64-linux-gnu", "riscv64-linux-gnu");
    assert_contains(shell("autotune " PRODUCT " --launcher qemu-riscv64")->err,
                    "with -L /usr/riscv64-linux-gnu");
    assert_contains(shell("autotune " PRODUCT
                          " --launcher 'qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu' "
                          "--cflags -march=armv8.2-a+dotprod")
                        ->err,
                    "uses dotprod, which the device lacks");
}

static void check_missing_dlls(void) {
    write_file("inner.c", "int inner(void) { return 0; }\n");
    write_file("outer.c", "int inner(void);\nint outer(void) { return inner(); }\n");
    write_template(
        "uses.c",
        "#pragma autotune knob A 0..9\n#pragma autotune link -L. -louter\nint outer(void);",
        "y[0] += outer();");
    succeed("x86_64-w64-mingw32-gcc -shared inner.c -o inner.dll && x86_64-w64-mingw32-gcc -shared "
            "outer.c inner.dll -o outer.dll");
    const char *run =
        "autotune --template uses.c --launcher wine --runner runner.exe --threads 1 --db uses.db";
    succeed("%s --trials 2 && rm inner.dll", run);
    assert_contains(shell("%s", run)->err,
                    "inner.dll, which outer.dll needs, was not found; put inner.dll");
    succeed("cp /usr/lib/x86_64-linux-gnu/libz.so.1 inner.dll");
    assert_contains(shell("%s", run)->err,
                    "inner.dll is for another architecture or word size; replace");
}

/* One test, since Wine takes long to start. */
TEST(devices, windows_under_wine) {
    if (lacks(NEEDS_WINE))
        return;
    check_emulated("wine", "x86_64-w64-mingw32");
    succeed("autotune runner --target 'llvm -mtriple=x86_64-pc-windows-gnu' -o runner.exe");
    const char *wine = "--launcher wine --runner runner.exe --threads 2";
    assert_contains(succeed("autotune doctor %s --target llvm", wine)->out,
                    "libgomp-1.dll, which the kernel needs");
    assert_contains(
        succeed("WINEPATH=\"$(dirname $(x86_64-w64-mingw32-gcc "
                "-print-libgcc-file-name));/usr/x86_64-w64-mingw32/lib\" "
                "autotune --task conv2d --shape h=14,w=14,ci=32,co=32,k=3 --trials 4 %s",
                wine)
            ->out,
        "2 threads");
    assert_contains(succeed("autotune emit " PRODUCT
                            " --launcher wine --threads 1 --exact --name k -o k.dll && "
                            "x86_64-w64-mingw32-objdump -p k.dll")
                        ->out,
                    "k_workspace_size");

    write_template("faults.c", "#pragma autotune knob A 0..3\n#include <stdio.h>",
                   "puts(\"ok 1\"); if (A == 1) y[4] = 0; if (A == 2) *(int32_t *)x = 0; while (A "
                   "== 3) *(volatile int32_t *)y;");
    succeed("rm autotune.db; autotune --template faults.c --launcher wine --runner runner.exe "
            "--threads 1 --timeout 1");
    g_assert_cmpstr(result_of("status", 0), ==, "ok");
    assert_contains(result_of("message", 1), "past the end of y");
    assert_contains(result_of("message", 2), "it wrote to x, which is read-only");
    g_assert_cmpstr(result_of("status", 3), ==, "timeout");
    check_missing_dlls();
    /* The last runner's libraries stay, and those whose runner's number another process has got. */
    g_assert_cmpint(
        g_ascii_strtoll(succeed("find \"$WINEPREFIX\" -name 'autotune-kernel-*' | wc -l")->out,
                        NULL, 10),
        <, 10);
    shell("wineserver -k; wineserver -w");
}
