/* Templates that declare a task of their own. */
#include "tests/suite.h"

/* Lines that start with @ are pragmas. */
static void write_template(const char *path, const char *text) {
    g_autoptr(GString) source = g_string_new(text);
    g_string_replace(source, "@", "#pragma autotune ", 0);
    write_file(path, source->str);
}

static const char *status_of(int choice) {
    return query(
        format("SELECT status || ': ' || ifnull(message, '') FROM trials WHERE config ->> 'A' = %d",
               choice));
}

TEST(own, the_manual_leads_from_a_starter_to_a_linked_kernel) {
    succeed("sed -n '/^## The first/,/^## Declaring/p' %s >page", source_path("docs/own.md"));
    succeed("sed -n '/^```c$/,/^```$/p' page | grep -v '^```' >main.c");
    const outcome *run = succeed("sed -n '/^```sh$/,/^```$/p' page | grep -v '^```' | sh -e");
    assert_contains(run->out, "to[3][2] is 42");
    assert_contains(read_file("transpose_tuned.h"), "tuned ");
    assert_contains(shell("autotune new transpose")->err, "File exists");
    const char *source = read_file("transpose.c");
    assert_contains(shell("autotune emit --template transpose.c -o ./transpose.c")->err,
                    "would be lost");
    g_assert_cmpstr(read_file("transpose.c"), ==, source);
    g_assert_cmpstr(
        succeed("autotune best --template transpose.c --shape rows=900 --get source")->out, ==,
        "nearest\n");
    succeed("autotune verify --template transpose.c --threshold 9999");
    succeed("autotune export | autotune import - --db other.db && autotune best --template "
            "transpose.c --db other.db --exact");
    g_assert_cmpint(json_array_size(succeed("autotune log --task transpose --json")->json), ==, 1);
}

TEST(own, every_result_is_checked_and_updates_are_restored) {
    write_template("k.c",
                   "@shape N = 3000\n@in float scale range 2..3, x[N]\n@inout double y[N]\n"
                   "@out uint64_t big[2]\n@knob A 0..5\n"
                   "void reference(float scale, const float *x, double *y, uint64_t *big) {\n"
                   "    for (int i = 0; i < N; i++) y[i] += (double)scale * x[i];\n"
                   "    big[0] = big[1] = (uint64_t)1 << 60;\n}\n"
                   "void kernel(float scale, const float *x, double *y, uint64_t *big) {\n"
                   "    for (int i = 0; i < N; i++) y[i] += (double)scale * x[i];\n"
                   "    big[0] = big[1] = (uint64_t)1 << 60;\n"
                   "    y[7] += A == 1 ? 1e-8 : A == 2 ? 1e-12 : 0;\n"
                   "    big[1] += A == 3;\n"
                   "    if (A == 4) y[N] = 0;\n"
                   "    if (A == 5) *(float *)x = 0;\n}\n");
    succeed("autotune --template k.c");
    g_assert_cmpstr(status_of(0), ==, "ok: ");
    assert_contains(status_of(1), "wrong_result: y[7] is");
    g_assert_cmpstr(status_of(2), ==, "ok: ");
    assert_contains(status_of(3), "wrong_result: big[1]");
    assert_contains(status_of(4), "past the end of y");
    assert_contains(status_of(5), "x, which is read-only");
    g_assert_cmpstr(query("SELECT tolerance FROM trials"), ==, "1.0e-10");
    succeed("autotune emit --template k.c --name f -o f.o");
    assert_contains(read_file("f.h"),
                    "void f(float scale, const float *x, double *y, uint64_t *big);");
}

TEST(own, weights_a_workspace_and_a_second_template) {
    write_template("first.c",
                   "@task dot\n@shape N = 99\n@in int x[N]\n@weights int16_t w[N]\n@out int y[1]\n"
                   "@workspace\n@knob A 1\n#include <string.h>\n"
                   "void reference(const int *x, const int16_t *w, int *y) {\n"
                   "    *y = 0;\n    for (int i = 0; i < N; i++) *y += x[i] * w[i];\n}\n"
                   "#include \"rest.h\"\n");
    write_template("second.c", "@task DOT\n@knob A 2\n#include \"rest.h\"\n");
    write_file(
        "rest.h",
        "size_t packed_size(void) { return 4 * N; }\nsize_t workspace_size(void) { return 4; }\n"
        "void pack(const int16_t *w, void *p) { for (int i = 0; i < N; i++) ((int *)p)[i] = A * "
        "w[i]; }\n"
        "void kernel(const int *x, const void *p, int *y, void *room) {\n"
        "    int *sum = room;\n    *sum = 0;\n"
        "    for (int i = 0; i < N; i++) *sum += x[i] * ((const int *)p)[i];\n    *y = *sum / "
        "A;\n}\n");
    write_file("list", "dot n=5\ndot\n");
    succeed("autotune --template second.c --template first.c --workloads list");
    g_assert_cmpstr(
        query("SELECT count(*) || ' ' || min(workload) FROM trials WHERE status = 'ok'"), ==,
        "4 N=5");
    assert_contains(shell("autotune emit --template first.c -o rest.c")->err, "rest.h is a part");
}

TEST(own, mistakes_are_reported_once_at_their_line) {
    static const char good[] =
        "@shape N = 8\n@in float x[N]\n@out float y[N]\n@knob A 1..99\n"
        "void reference(const float *x, float *y) { for (int i = 0; i < N; i++) y[i] = x[i]; }\n"
        "void kernel(const float *x, float *y) { for (int j = 0; j < N; j++) y[j] = x[j]; }\n";
    static const char *const cases[][3] = {
        {"y[j] = x[j]", "y[j] = z[j]", "k.c:6:"},
        {"y[i] = x[i]", "y[i] = x[i] x", "k.c:5:"},
        {"kernel(const float", "kernel(float", "it must be void kernel(const float *x, float *y)"},
        {"void reference", "void other", "k.c does not define the function reference"},
        {"x[N]", "x[M]", "k.c:2: unknown name M"},
        {"x[N]", "x[N - 8]", "k.c:2: a size of x"},
        {"x[N]", "x[N] range 3..1", "k.c:2: the range of x"},
        {"in float", "in long", "k.c:2: expected float, double"},
        {"out float y[N]", "out float y", "k.c:3: y needs an extent"},
        {"out float", "in float", "declares no result"},
        {"N = 8", "N = 8, n = 9", "k.c:1: the name n"},
        {"@knob", "@task dense\n@knob", "a name of its own"},
        {"@knob", "@link missing.a\n@knob", "k.c:4: there is no"},
        {"@out float y[N]", "#if 1\n@out float y[N]\n#endif",
         "k.c:4: this declaration cannot stand under an #if"},
        {"int i = 0", "int i = 1", "y[0] differs between two runs"},
        {"y[i] = x[i]", "y[i] = x[i] / 0", "y[0] is not finite"},
        {"i < N", "i <= N", "past the end of"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(good);
        g_assert_cmpint(g_string_replace(text, cases[i][0], cases[i][1], 1), ==, 1);
        write_template("k.c", text->str);
        const outcome *run = shell("autotune --template k.c --threads 1");
        assert_contains(run->err, cases[i][2]);
        g_assert_cmpstr(strchr(run->err, '\n'), ==, "\n");
        g_assert_cmpint(run->status, >, 0);
    }
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials"), ==, 0);
}

TEST(own, headers_and_libraries_count_towards_the_key) {
    write_template("k.c",
                   "@out int y[1]\n@knob A 1, 2\n@cost maximize points\n@link -Llib -lfactor\n"
                   "#include <outer.h>\nint factor(void);\n"
                   "void reference(int *y) { *y = 1; }\nvoid kernel(int *y) { *y = 1; }\n"
                   "double cost(void) { return A * factor() + OFFSET; }\n");
    static const char *const steps[][2] = {
        {"true", "21"},
        {"echo '#define OFFSET -50' >inc/inner.h", "-30"},
        {"echo 'int factor(void) { return 7; }' | cc -xc - -shared -fPIC -o lib/libfactor.so",
         "-36"},
    };
    succeed("mkdir inc lib; echo '#include \"inner.h\"' >inc/outer.h; echo '#define OFFSET 1' "
            ">inc/inner.h;"
            "echo 'int factor(void) { return 10; }' | cc -xc - -shared -fPIC -o lib/libfactor.so");
    for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
        succeed("%s; ! autotune best --template k.c --cflags -Iinc --exact", steps[i][0]);
        const json_t *run = succeed("autotune --template k.c --cflags -Iinc --json")->json;
        g_assert_cmpfloat(json_number_at(run, "trials"), ==, 2);
        g_assert_cmpfloat(json_number_at(run, "cost"), ==, g_ascii_strtod(steps[i][1], NULL));
        g_assert_true(json_is_null(json_object_get(run, "time_ms")));
        assert_contains(json_text_at(run, "cflags"), "-lfactor");
    }
    g_assert_cmpstr(query("SELECT metric || ' ' || max(cost) || ' ' || count(time_ms) FROM trials"),
                    ==, "max points 21.0 0");
    succeed("autotune verify --template k.c --cflags -Iinc --threshold 0");
}

static void write_npy(const char *header, const void *data, gsize size) {
    const char *text = format("{%s, }\n", header);
    g_autoptr(GString) file = g_string_new_len("\x93NUMPY\x01\0", 8);
    g_string_append_c(g_string_append_c(file, (char)strlen(text)), 0);
    g_string_append_len(g_string_append(file, text), data, (gssize)size);
    g_assert_true(g_file_set_contents("x.npy", file->str, (gssize)file->len, NULL));
}

TEST(own, inputs_come_from_numpys_files) {
    write_template(
        "k.c", "@in int16_t x[2][3]\n@out int y[1]\n@knob A 1\n@cost digits\nstatic int digits;\n"
               "void reference(const int16_t *x, int *y) { *y = x[0]; }\n"
               "void kernel(const int16_t *x, int *y) {\n    *y = x[0];\n    digits = 0;\n"
               "    for (int i = 0; i < 6; i++) digits = 10 * digits + x[i];\n}\n"
               "double cost(void) { return digits; }\n");
    static const char tune[] = "autotune --template k.c --input x=x.npy --json";
    write_npy("'descr': '<i2', 'fortran_order': False, 'shape': (2, 3)",
              (gint16[]){1, 2, 3, 4, 5, 6}, 12);
    g_assert_cmpfloat(json_number_at(succeed(tune)->json, "cost"), ==, 123456);
    write_npy("'descr': '<f8', 'fortran_order': True, 'shape': (2, 1, 3)",
              (double[]){1, 4, 2, 5, 3, 6}, 48);
    g_assert_cmpfloat(json_number_at(succeed(tune)->json, "trials"), ==, 0);
    write_npy("'descr': '>u2', 'fortran_order': False, 'shape': (6,)", "\0\6\0\5\0\4\0\3\0\2\0\1",
              12);
    g_assert_cmpfloat(json_number_at(succeed(tune)->json, "cost"), ==, 654321);
    g_assert_cmpstr(succeed("autotune best --template k.c --get source")->out, ==, "nearest\n");
    succeed("autotune verify --template k.c --input x=x.npy");
    assert_contains(shell("autotune --template k.c --workloads autotune.db")->err,
                    "needs its files");
    static const char *const faults[][2] = {
        {"'descr': '<i2', 'fortran_order': False, 'shape': (3, 2)", "x has 6 [2][3]"},
        {"'descr': '<i8', 'fortran_order': False, 'shape': (2, 3)", "cut short"},
        {"'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)", "0.5, which is no int16_t"},
        {"'descr': '|O', 'fortran_order': False, 'shape': (2, 3)", "neither integers"},
        {"'descr': '<i2'", "damaged"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(faults); i++) {
        write_npy(faults[i][0], (float[6]){0.5F}, 24);
        assert_contains(shell(tune)->err, faults[i][1]);
    }
    assert_contains(shell("autotune --template k.c --input x=k.c")->err, "no .npy file");
    assert_contains(shell("autotune --template k.c --input y=x.npy")->err, "that k reads");
}

TEST(own, the_examples_tune_and_build) {
    static const char *const examples[] = {"stencil/heat.c --shape N=61,STEPS=6",
                                           "filter/blur.c --shape H=41,W=99",
                                           "accelerator/product.c --shape M=48,N=80,K=112"};
    const json_t *run = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(examples); i++) {
        const char *options = format("--template %s/%s", source_path("examples"), examples[i]);
        run = succeed("autotune %s --trials 12 --json", options)->json;
        g_assert_cmpfloat(json_number_at(run, "failed"), ==, 0);
        succeed("autotune emit %s --exact -o k.c && eval clang -c k.c -Wall -Wextra -Werror "
                "-Wno-unused-command-line-argument $(autotune best %s --get cflags)",
                options, options);
    }
    assert_contains(read_file("k.c"), "#include \"accelerator.h\"");
    succeed("cp %s . && cc -c k.c", source_path("examples/accelerator/accelerator.h"));
    g_assert_cmpfloat(2 * json_number_at(run, "cost"), <, json_number_at(run, "default_cost"));
    run = succeed("%s --db \"$PWD/autotune.db\" --trials 3 --json",
                  source_path("examples/flags/tune.sh"))
              ->json;
    g_assert_cmpfloat(json_number_at(run, "failed"), ==, 0);
    g_assert_cmpfloat(json_number_at(run, "cost"), >, 0);
}
