/* The c target as users meet it, and limits on buffers. test_kernels.c checks the results. */
#include "include/autotune.h"
#include "tests/suite.h"

#define STRICT "-std=c99 -pedantic -Wall -Wextra -Werror"
#define SMALL "--task conv2d --shape h=12,w=12,ci=24,co=40,k=3,pad=1 --threads 1"

/* Between them, the defaults for a large and a small CPU use every part of the plain templates. */
static void emit_all(void) {
    const char *list = source_path("tests/lint_workloads.txt");
    succeed("autotune emit --workloads %s --target c --name large -o large.c && "
            "autotune emit --workloads %s --target 'c -keys=arm_cpu,cpu -mcpu=cortex-m4 "
            "-march=armv7e-m "
            "-model=stm32f446xx' --name small -o small.c",
            list, list);
}

TEST(plain_c, it_is_iso_c_and_needs_no_library) {
    emit_all();
    static const char *const parts[] = {"plain_winograd", "plain_product", "plain_channels",
                                        "PAIRED=0", "PAIRED=1"};
    const char *all = succeed("cat large.c small.c")->out;
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(all, parts[i]);
    g_assert_false(g_regex_match_simple(
        "\\b__|_Pragma|#\\s*(pragma|if)|#include <(?!std(def|int)\\.h)", all, 0, 0));
    const char *needed =
        succeed("for cc in gcc clang; do for level in 0 2; do for f in large small; do "
                "$cc " STRICT
                " -Wvla -ffreestanding -fno-stack-protector -O$level -c $f.c || exit; nm -u $f.o; "
                "done; done; done")
            ->out;
    g_assert_false(g_regex_match_simple("U (?!mem(set|cpy|move)$|_GLOBAL_OFFSET_TABLE_$)", needed,
                                        G_REGEX_MULTILINE, 0));
}

TEST(plain_c, other_compilers_take_it) {
    if (lacks("tcc g++ x86_64-w64-mingw32-gcc arm-none-eabi-gcc"))
        return;
    emit_all();
    write_file("main.cpp",
               "#include \"large.h\"\n#include \"small.h\"\n"
               "int main() { return !(large_1_packed_size() && small_1_packed_size()); }\n");
    succeed("for cc in x86_64-w64-mingw32-gcc 'arm-none-eabi-gcc -mcpu=cortex-m0 -ffreestanding' "
            "tcc gcc; do "
            "$cc " STRICT " -c small.c || exit; done && tcc " STRICT
            " -c large.c && gcc -c large.c && "
            "g++ -pedantic -Wall -Wextra -Werror main.cpp large.o small.o && ./a.out");
}

/* Scales of a half put every odd sum on a tie, and the sums of the deep one are as large as can be.
 */
static const char edges[] =
    "#include \"k.h\"\n#include <stdio.h>\n#include <string.h>\n"
    "static _Alignas(64) char packed[1 << 15], workspace[1 << 15];\n"
    "static int8_t input[2][1024], weights[4][1024], output[2][4];\n"
    "static void show(const int32_t *bias, float scale, int32_t zero) {\n"
    "    k_pack(*weights, packed);\n"
    "    k(*input, packed, bias, (float[]){1, 1, 1, scale, scale, scale, scale},\n"
    "      (int32_t[]){zero, 0, 0}, *output, workspace);\n"
    "    for (int i = 0; i < 8; i++) printf(\"%d \", output[i / 4][i % 4]);\n"
    "}\n"
    "int main(void) {\n"
    "    weights[0][0] = weights[1][0] = weights[2][0] = weights[3][0] = 1, input[1][0] = -8;\n"
    "    show((int32_t[]){1, 3, 5, 1000}, 0.5f, 0);\n"
    "    memset(input[0], -128, 1024), memset(input[1], 127, 1024);\n"
    "    for (int i = 0; i < 4; i++) memset(weights[i], i % 3 ? 127 : -128, 1024);\n"
    "    show((int32_t[]){-33423359, 33162242, 33162243, -33423356}, 1, 127);\n"
    "}\n";

TEST(plain_c, ties_and_the_largest_sums_are_exact) {
    static const char *const targets[] = {"c", "c -mcpu=cortex-m4", "llvm"};
    static const char *const flags[] = {
        "-O0 -fsanitize=undefined -fno-sanitize-recover=all",
        "-O3 -fassociative-math -fno-signed-zeros -fno-trapping-math -march=native",
#ifdef __x86_64__
        "-O2 -mfpmath=387"
#endif
    };
    write_file("main.c", edges);
    for (guint t = 0; t < G_N_ELEMENTS(targets); t++)
        for (guint i = 0; i < (*targets[t] == 'c' ? G_N_ELEMENTS(flags) : 1); i++)
            g_assert_cmpstr(
                succeed(
                    "autotune emit --task dense --shape m=2,n=4,k=1024 --dtype i8 --epilogue bias "
                    "--threads 1 --target '%s' --name k -o k.c && gcc main.c k.c %s && ./a.out",
                    targets[t], *targets[t] == 'c' ? flags[i] : "-O2 -march=native")
                    ->out,
                ==, "0 2 2 127 -4 -2 -2 127 1 2 3 4 -128 127 127 -128 ");
}

TEST(plain_c, it_is_tuned_with_the_users_compiler_on_one_thread) {
    const char *options = "--task dense --shape m=9,n=20,k=33 --target c --cc gcc --cflags -Os";
    const json_t *run = succeed("autotune %s --trials 6 --json", options)->json;
    g_assert_cmpfloat(json_number_at(run, "threads"), ==, 1);
    g_assert_cmpfloat(json_number_at(run, "failed"), ==, 0);
    g_assert_cmpstr(json_text_at(run, "cflags"), ==, "-O2 -ffp-contract=fast -Os");
    g_assert_true(g_str_has_prefix(query("SELECT target || compiler FROM trials"), "c -mtriple="));
    succeed("autotune emit %s --exact -o k.o && autotune verify %s --threshold 10000", options,
            options);
    succeed("autotune export -o all.jsonl && autotune import all.jsonl --db copy.db && autotune "
            "best %s --exact --db copy.db",
            options);
    assert_contains(shell("autotune emit --task dense --target c --target llvm -o k.c")->err,
                    "by itself");
    assert_contains(
        shell("autotune best --template %s --target c", source_path("examples/stencil/heat.c"))
            ->err,
        "HAS_VECTOR_TYPES");
}

/* What the emitted code itself asks for. */
static void expect_within(const char *options, double workspace, double packed) {
    write_file("sizes.c",
               "#include \"k.h\"\n#include <stdio.h>\n"
               "int main(void) { printf(\"[%zu, %zu]\", k_workspace_size(), k_packed_size()); }\n");
    const json_t *sizes =
        succeed("autotune emit %s --name k -o k.o && cc sizes.c k.o && ./a.out", options)->json;
    g_assert_cmpfloat(json_number_value(json_array_get(sizes, 0)), <=, workspace);
    g_assert_cmpfloat(json_number_value(json_array_get(sizes, 1)), <=, packed);
}

TEST(limits, they_bind_the_search_and_the_lookup) {
    static const char *const targets[] = {"llvm", "c"};
    for (guint t = 0; t < G_N_ELEMENTS(targets); t++) {
        const char *free = format(SMALL " --target %s", targets[t]);
        const char *bound = format("%s --max-workspace ' 6 KiB' --max-packed 48k", free);
        succeed("rm -f autotune.db; autotune %s --trials 4", free);
        g_assert_cmpint(query_integer("SELECT max(packed_bytes) FROM trials"), >, 48 << 10);
        expect_within(bound, 6 << 10, 48 << 10);
        expect_within(format("%s --max-workspace 0 --max-packed 34560", free), 0, 34560);
        succeed("rm autotune.db; autotune %s --trials 10 && autotune best %s --exact", bound,
                bound);
        g_assert_cmpint(query_integer("SELECT count(*) FROM trials WHERE workspace_bytes <= 6144 "
                                      "AND packed_bytes <= 49152 AND status = 'ok'"),
                        ==, 10);
        const outcome *none = shell("autotune emit %s --max-packed 34559 -o never.c", free);
        g_assert_cmpint(none->status, ==, 2);
        assert_contains(none->err, "PACKED_BYTES <= 34559");
        g_assert_false(g_file_test("never.c", G_FILE_TEST_EXISTS));
    }
    assert_contains(shell("autotune best " SMALL " --max-workspace -1")->err,
                    "--max-workspace takes bytes");
}

TEST(limits, the_api_has_them_too) {
    succeed("autotune " SMALL " --max-workspace 0 --trials 2");
    autotune_options options = AUTOTUNE_OPTIONS_INIT;
    options.threads = 1;
    for (int is_bound = 0; is_bound < 2; is_bound++) {
        options.max_workspace = is_bound ? "0" : NULL;
        autotune *handle = autotune_open(&options, NULL);
        const autotune_answer *answer =
            autotune_lookup(handle, "conv2d h=12,w=12,ci=24,co=40,k=3,pad=1", NULL);
        g_autofree char *source = autotune_answer_source(answer, "k", NULL);
        g_assert_cmpint(answer->origin == AUTOTUNE_TUNED, ==, is_bound);
        g_assert_cmpint(strstr(source, "#define WORKSPACE_BYTES 0\n") != NULL, ==, is_bound);
        autotune_answer_free(answer);
        autotune_close(handle);
    }
}

TEST(limits, a_users_template_must_declare_its_sizes_truly) {
    const char *text =
        "#pragma autotune out int y[1]\n#pragma autotune workspace\n"
        "#pragma autotune knob A 1..3\n%s\n"
        "size_t workspace_size(void) { return 100 * A; }\n"
        "void reference(int *y) { *y = 1; }\nvoid kernel(int *y, void *workspace) { *y = 1; }\n";
    write_file("own.c", format(text, ""));
    assert_contains(shell("autotune --template own.c --max-workspace 200")->err,
                    "let WORKSPACE_BYTES");
    write_file("own.c",
               format(text, "#pragma autotune let WORKSPACE_BYTES = A == 2 ? 199 : 100 * A"));
    succeed("autotune --template own.c --max-workspace 200 --max-packed 0");
    g_assert_cmpstr(query("SELECT group_concat(config->>'A' || status) FROM (SELECT * FROM trials "
                          "ORDER BY config)"),
                    ==, "1ok,2wrong_result");
}
