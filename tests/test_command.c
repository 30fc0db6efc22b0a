/* The command as a user meets it. */
#include "tests/suite.h"

TEST(command, bad_input_gets_one_line_and_status_2) {
    static const char *const cases[][2] = {
        {"", "name a workload"},
        {"tuen", "unknown command 'tuen'"},
        {"--task conv3d", "unknown task 'conv3d'; there are conv2d"},
        {"--task conv2d --frobnicate", "--frobnicate"},
        {"--task conv2d --target llvm -mcpu=haswell", "-mcpu"},
        {"--task conv2d --shape h=8,w=8,ci=1,co=1,k=3,strid=2", "unknown shape key 'strid'"},
        {"--task conv2d --shape h=-8,w=8,ci=1,co=1,k=3", "h must be a whole number from 1"},
        {"--task conv2d --shape h=8.5,w=8,ci=1,co=1,k=3", "not '8.5'"},
        {"--task conv2d --shape h=99999999999999999999,w=8,ci=1,co=1,k=3", "h must be"},
        {"--task conv2d --shape h=2,w=8,ci=1,co=1,k=3", "the filter spans 3 rows"},
        {"--task conv2d --shape h=8,w=8,ci=6,co=4,k=3,groups=3", "must divide"},
        {"--task conv2d --shape n=2000000000,h=2000000000,w=2000000000,ci=9,co=9,k=1",
         "limit is 2^31"},
        {"--task conv2d --shape h=1,w=1,ci=1,co=1,k=1,pad=2000000000,stride=2000000000",
         "limit is 2^31"},
        {"--task conv2d --target 'llvm -mcpu=pentium9'", "unknown CPU 'pentium9'"},
        {"--task conv2d --target vulkan", "unknown target 'vulkan'"},
        {"--task conv2d --target 'llvm -mtriple=riscv64-linux-gnu'", "cannot run code for riscv64"},
        {"--task conv2d --cc no-such-cc", "'no-such-cc' was not found"},
        {"--task conv2d --cc false", "does not act like a C compiler"},
        {"--task conv2d --cflags -fno-such-flag", "-fno-such-flag"},
        {"--task conv2d --threads 0", "--threads must be"},
        {"--task conv2d --cpus 1000", "no core 1000"},
        {"--task conv2d --time soon", "--time must be"},
        {"--task conv2d --trials -1", "--trials must be"},
        {"--task conv2d --tuner clever", "unknown tuner"},
        {"--task conv2d --db no/such/folder.db", "cannot open the log"},
        {"--workloads missing.txt", "cannot read missing.txt"},
        {"best --task conv2d --db missing.db", "there is no log missing.db"},
        {"emit --task conv2d", "-o kernel.c"},
        {"emit --task conv2d -o k.txt", ".c, .o, .so or .a, or for the knobs alone in .h"},
        {"emit --task conv2d -o k.c --name 'a(); int b'", "C identifier"},
        {"emit --task conv2d -o k.c --name int", "reserves"},
        {"emit --task conv2d -o k.c --name MR", "is a macro"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const outcome *run = shell("autotune %s", cases[i][0]);
        assert_contains(run->err, cases[i][1]);
        g_assert_cmpint(run->status, ==, 2);
        g_assert_cmpstr(strchr(run->err, '\n'), ==, "\n");
        g_assert_cmpstr(run->out, ==, "");
    }
    g_assert_cmpstr(succeed("ls")->out, ==, "");
}

TEST(command, a_workload_larger_than_memory_is_refused) {
    if (shell("awk '/MemTotal/ { exit $2 > 100000000 }' /proc/meminfo")->status) {
        g_test_skip("this machine has room for the largest workload");
        return;
    }
    const outcome *run = shell("autotune --task dense --shape m=46000,n=46000,k=46000");
    g_assert_cmpint(run->status, ==, 2);
    assert_contains(run->err, "GiB of memory");
}

TEST(command, help_tasks_and_space) {
    assert_contains(succeed("autotune --help")->out, "--early-stopping");
    assert_contains(succeed("autotune emit --help")->out, "--output");
    assert_contains(succeed("autotune tasks")->out, "winograd");
    const char *tiny = "--task dense --shape m=2,n=3,k=4 --threads 1 --json";
    double size = json_number_at(succeed("autotune space %s", tiny)->json, "size");
    g_assert_cmpfloat(json_number_at(succeed("autotune %s --trials 100000", tiny)->json, "trials"),
                      ==, size);
}

TEST(command, progress_is_live_on_a_terminal_alone) {
    const char *command = "autotune --task conv2d --shape h=8,w=8,ci=8,co=8,k=3 --time 3";
    const outcome *piped = succeed("%s", command);
    g_assert_null(strpbrk(piped->err, "\r\033"));
    assert_contains(piped->out, "GFLOP/s");
    assert_contains(piped->out, "over the default");
    assert_contains(succeed("TERM=xterm script -qec '%s' /dev/null", command)->out, "\r\033[K");
    succeed("%s", strstr(piped->out, "autotune emit"));
    assert_contains(read_file("conv2d.c"), "tuned");
}

TEST(command, workloads_share_a_budget_and_a_library) {
    write_file("w.txt", "conv2d h=8,w=8,ci=8,co=8,k=3 count=2 name=first\ndense m=4,n=9,k=9\n"
                        "conv2d h=8,w=8,ci=8,co=8,k=3 name=again\n");
    const json_t *run = succeed("autotune --workloads w.txt --trials 11 --json")->json;
    g_assert_cmpint(json_array_size(json_object_get(run, "workloads")), ==, 2);
    g_assert_cmpstr(query("SELECT count(*) || ' ' || count(DISTINCT task) FROM trials"), ==,
                    "11 2");
    succeed("autotune best --workloads w.txt --exact && autotune emit --workloads w.txt -o all.a");
    g_assert_cmpstr(succeed("nm all.a | sed -n 's/.* T \\(.*\\)_pack$/\\1/p'")->out, ==,
                    "again\ndense_2\nfirst\n");
    write_file("w.txt", "dense m=4,n=9,k=9 name=a\ndense m=4,n=9,k=8 name=a_pack\n");
    assert_contains(shell("autotune emit --workloads w.txt -o all.c")->err,
                    "both need the name a_pack");
}

static const char caller[] =
    "#include \"k.h\"\n#include <stdio.h>\n#include <stdlib.h>\n"
    "int main(void) {\n"
    "    static float in[40 * 40], weights[9], bias[1] = {-30}, out[38 * 38];\n"
    "    for (int i = 0; i < 40 * 40; i++) in[i] = i;\n"
    "    weights[1] = 1, weights[8] = 2;\n"
    "    void *packed = aligned_alloc(64, k_packed_size()), *work = aligned_alloc(64, "
    "k_workspace_size());\n"
    "    k_pack(weights, packed);\n"
    "    k(in, packed, bias, out, work);\n"
    "    printf(\"%.0f %.0f\", out[0], out[38 * 38 - 1]);\n}\n";

/* out[y][x] = in[y][x + 1] + 2 in[y + 2][x + 2] - 30, worked out by hand. */
TEST(command, every_kind_of_output_computes_the_right_values) {
    static const char *const files[] = {"k.c", "k.o", "k.a", "./k.so"};
    write_file("main.c", caller);
    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
        const json_t *answer =
            succeed(
                "autotune emit --task conv2d --shape h=40,w=40,ci=1,co=1,k=3 --epilogue bias,relu "
                "--threads 4 --name k -o %s --json",
                files[i])
                ->json;
        const outcome *run =
            succeed("%s -Wall -Wextra -Werror main.c %s %s && OMP_THREAD_LIMIT=%u ./a.out",
                    json_text_at(answer, "cc"), files[i], json_text_at(answer, "cflags"), i + 1);
        g_assert_cmpstr(run->out, ==, "135 4686");
    }
    succeed("clang -x c++ -fsyntax-only k.h && gcc -w -fsyntax-only k.c");
}

static const char quantised_caller[] =
    "#include \"k.h\"\n#include <stdio.h>\n#include <stdlib.h>\n"
    "int main(void) {\n"
    "    int8_t in[] = {4, 6, 8, 2, 0, 127, -128}, weights[] = {1, 100}, out[14];\n"
    "    void *packed = aligned_alloc(64, k_packed_size()), *work = aligned_alloc(64, "
    "k_workspace_size());\n"
    "    k_pack(weights, packed);\n"
    "    k(in, packed, (int32_t[]){0, -100}, (float[]){0.5, 0.25, 1, 0.25, 0.125}, (int32_t[]){3, "
    "1, 0}, out, work);\n"
    "    for (int i = 0; i < 14; i++) printf(\"%d \", out[i]);\n}\n";

/* (in - 3) / 2 + 1 and (100 (in - 3) - 100) / 4 + 1, with ties going to even before the 1. */
TEST(command, quantised_values_round_to_even_and_saturate) {
    write_file("main.c", quantised_caller);
    g_assert_cmpstr(
        succeed("autotune emit --task dense --shape m=7,n=2,k=1 --dtype i8 --epilogue bias "
                "--threads 1 --name k -o k.o && cc main.c k.o && ./a.out")
            ->out,
        ==, "1 1 3 51 3 101 1 -49 -1 -99 63 127 -65 -128 ");
}

/* Each pixel and each tap is at one end of its range, in all channels alike. */
static const char extreme_caller[] =
    "#include \"k.h\"\n#include <math.h>\n#include <stdlib.h>\n"
    "int8_t in[144][C], weights[8][C][9], out[100][8];\n"
    "int main(void) {\n"
    "  void *packed = aligned_alloc(64, k_packed_size()), *work = aligned_alloc(64, "
    "k_workspace_size());\n"
    "  float s = 1.0f / (9 * 256 * C), scales[] = {1, 1, 1, s, s, s, s, s, s, s, s};\n"
    "  for (int round = 0; round < 400; round++) {\n"
    "    int zero = round % 2 ? 127 : -128;\n"
    "    for (int i = 0; i < 144 + 72; i++)\n"
    "      for (int c = 0, v = round > 1 && rand() % 2 ? 127 : -128; c < C; c++)\n"
    "        *(i < 144 ? &in[i][c] : &weights[i % 8][c][i % 9]) = v;\n"
    "    k_pack(**weights, packed);\n"
    "    k(*in, packed, NULL, scales, (int32_t[]){zero, 0, 0}, *out, work);\n"
    "    for (int i = 0; i < 800; i++) {\n"
    "      int sum = 0, p = i / 8;\n"
    "      for (int t = 0; t < 9; t++)\n"
    "        sum += C * (in[(p / 10 + t / 3) * 12 + p % 10 + t % 3][0] - zero) * weights[i % "
    "8][0][t];\n"
    "      if (out[p][i % 8] != fminf(127, rintf(sum * s))) return 1;\n"
    "    }\n  }\n}\n";

/* On both sides of the depths at which a larger patch would overflow. */
TEST(command, quantised_winograd_is_exact_at_the_ends_of_the_range) {
    write_file("main.c", extreme_caller);
    for (int channels = 114; channels < 500; channels *= 2)
        for (int more = 0; more < 4; more += 3) {
            const char *workload = format("--task conv2d --shape h=12,w=12,ci=%d,co=8,k=3 --dtype "
                                          "i8 --threads 1 --target 'llvm -mcpu=generic'",
                                          channels + more);
            const json_t *answer =
                succeed("autotune emit %s --name k -o k.o --json", workload)->json;
            g_assert_cmpstr(json_text_at(answer, "template"), ==, "winograd");
            succeed("cc -DC=%d main.c k.o -lm && ./a.out", channels + more);
        }
}

TEST(command, strassen_keeps_channels_of_unlike_sizes_apart) {
    const json_t *answer =
        succeed("autotune emit --task conv2d --shape h=15,w=15,ci=1024,co=512,k=1 "
                "--threads 1 --name k -o k.o --json")
            ->json;
    g_assert_cmpstr(json_text_at(answer, "template"), ==, "strassen");
    const char *error = succeed("cc -O2 -I. $TEMPLATES/lopsided_caller.c k.o -lm && ./a.out")->out;
    g_assert_cmpfloat(g_ascii_strtod(error, NULL), <, 1e-5);
}

TEST(command, emitting_is_reproducible_and_keeps_text_as_text) {
    const char *command = "autotune emit --task conv2d --cflags '-DX=*/oops/*' -o k.c";
    succeed("%s && touch -d 2001-01-01 k.c && %s && ! find k.c -newer k.h | grep .", command,
            command);
    succeed("clang -Wcomment -Werror -Wno-psabi -fsyntax-only k.c");
}

/* Its last panel is one vector wide, which once made clang warn of a loop that it did not unroll.
 */
TEST(command, emitted_code_compiles_without_warnings) {
    const json_t *answer =
        succeed("autotune emit --task conv2d --shape h=28,w=28,ci=128,co=128,k=3,pad=1 --threads 2 "
                "--target 'llvm -mtriple=x86_64-linux-gnu -mcpu=core-avx2' -o k.c --json")
            ->json;
    succeed("clang %s -ffreestanding -Wall -Wextra -Werror -c k.c", json_text_at(answer, "cflags"));
}

TEST(command, the_installed_program_stands_alone) {
    succeed("MAKEFLAGS= make -s -C '%s' install-binPROGRAMS DESTDIR=$PWD/stage bindir=/bin && mv "
            "stage moved",
            build_path("."));
    succeed("moved/bin/autotune --task dense --shape m=2,n=3,k=4 --trials 2");
    const outcome *run = shell("rm moved/bin/autotune-runner; moved/bin/autotune --task dense");
    g_assert_cmpint(run->status, ==, 1);
    assert_contains(run->err, "moved/bin/autotune-runner");
}

TEST(command, the_manuals_template_works) {
    succeed("sed -n '/^```c/,/^```$/p' '%s' | grep -v '```' >mine.c",
            source_path("docs/templates.md"));
    succeed(
        "autotune --task dense --shape m=5,n=13,k=7 --template mine.c --tuner random --trials 12");
    g_assert_cmpstr(
        query("SELECT group_concat(DISTINCT status) FROM trials WHERE template = 'mine'"), ==,
        "ok");
}
