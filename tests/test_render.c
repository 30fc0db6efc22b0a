#include "templates/default.h"
#include "templates/render.h"
#include "templates/walk.h"
#include "tests/suite.h"

/* Renders configuration number `index` of the grid; or returns the error's message. */
static const char *render(const char *text, int index, const char *name, gboolean for_trials) {
    write_file("t.c", text);
    g_autoptr(GError) error = NULL;
    g_autoptr(at_template) template = at_template_read("t.c", &error);
    g_autoptr(at_space) space = at_template_space(template, NULL, &error);
    g_autoptr(at_config) config = space ? at_space_next(space, NULL) : NULL;
    for (int i = 0; i < index; i++) {
        g_autoptr(at_config) previous = config;
        config = at_space_next(space, previous);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    at_render_options options = {name, (const char *[]){"kernel", NULL}, for_trials, for_trials};
    return format("%s",
                  config && at_render(config, &options, out, &error) ? out->str : error->message);
}

static const char *run_program(const char *code, const char *main_body) {
    write_file("all.c", format("#include <stdio.h>\n%s\nint main(void) { %s }\n", code, main_body));
    return succeed("clang -std=c11 -Wall -Wextra -Werror all.c -o all && ./all")->out;
}

TEST(render, two_configurations_share_a_file) {
    write_file("part.h", "#pragma once\n#define TWICE(x) (2 * (x))\n");
    const char *text =
        "#pragma autotune knob A 1, 5\n"
        "#pragma autotune let B = 0 - A\n"
        "#include <stdlib.h>\n#include \"part.h\"\n#include \"part.h\"\n"
        "enum colour { RED = A, GREEN };\n"
        "typedef struct pair { int scale, rem; } pair;\n"
        "static const int scale = 10, table[2] = {A, 7};\n"
        "static int quot(int x);\n"
        "static int (*const pointer)(int) = quot;\n"
        "static __attribute__((noinline)) int quot(int x) { return div(x, 1).quot; }\n"
        "#ifdef __GNUC__\nstatic int extra(void) { return 0; }\n#endif\n"
        "int kernel(void) {\n"
        "    struct pair p = {.scale = scale};\n    enum colour c = GREEN;\n"
        "    return pointer(TWICE(p.scale * table[0])) -B + (int)c + extra();\n}\n";
    const char *code =
        format("%s%s", render(text, 0, "one", FALSE), render(text, 1, "five", FALSE));
    g_assert_cmpstr(run_program(code, "int A = 0; printf(\"%d %d\", one() + A, five());"), ==,
                    "23 111");
}

TEST(render, only_what_is_used_remains) {
    const char *text =
        "#pragma autotune knob MODE fast, exact\n#pragma autotune let UNUSED = 3\n"
        "/* About quick. */\nstatic int quick(void) { return 1; }\n"
        "/* About careful. */\nstatic int careful(void) { return 2; }\n"
        "int kernel(void) {\n#if MODE == fast\n    return quick();\n"
        "#elif defined(NEVER)\n    return 0;\n#elif MODE == exact\n    return careful();\n"
        "#else\n    nonsense\n#endif\n}\n";
    const char *fast = render(text, 0, "k", FALSE), *exact = render(text, 1, "k", FALSE);
    assert_contains(fast, "About quick");
    g_assert_false(g_regex_match_simple("careful|UNUSED|#if|pragma", fast, 0, 0));
    assert_contains(exact,
                    "#if defined(NEVER)\n    return 0;\n#else\n    return k_careful();\n#endif");
    g_assert_null(strstr(exact, "quick"));
}

TEST(render, loop_orders) {
    const char *text = "#pragma autotune knob ORDER order(i, j) runtime\n"
                       "void kernel(void) {\n#pragma autotune loops ORDER\n"
                       "    for (int i = 0; i < 2; i++)\n        for (int j = 0; j < 2; j++) {\n"
                       "            printf(\"%d%d \", i, j);\n        }\n    puts(\"\");\n}\n";
    const char *code = format("%s%s", render(text, 1, "fixed", FALSE), render(text, 0, "k", TRUE));
    g_assert_cmpstr(run_program(code, "fixed(); k(); k_runtime[0] = 1; k();"), ==,
                    "00 10 01 11 \n00 01 10 11 \n00 10 01 11 \n");
}

TEST(render, unrolled_loops) {
    const char *text = "#pragma autotune knob A 0, 2\n"
                       "void kernel(void) {\n    struct { int i; } s = {7};\n"
                       "#pragma autotune unroll\n"
                       "    for (int i = 0; i < A + 1; i++)\n        for (int j = 0; j < A; j++)\n"
                       "            printf(\"i%d \", 10 * i + j + 100 * s.i);\n"
                       "    printf(\"%d.\", s.i);\n}\n";
    const char *code =
        format("%s%s", render(text, 0, "none", FALSE), render(text, 1, "six", FALSE));
    g_assert_null(strstr(code, "for ("));
    g_assert_cmpstr(run_program(code, "none(); six();"), ==, "7.i700 i701 i710 i711 i720 i721 7.");
}

TEST(render, mistakes_are_reported_at_their_line) {
    static const char *const cases[][2] = {
        {"#pragma autotune knob A 1..4 runtime\n#if A > 2\n#endif\n", "t.c:2: a run-time knob"},
        {"\n/* two\nlines */\n#if 1\n", "t.c:4: this #if has no #endif"},
        {"#endif\n", "t.c:1: there is no #if"},
        {"#pragma autotune knbo A 1\n", "found 'knbo'"},
        {"#pragma autotune knob A 1, 2\n#if A\n#pragma autotune knob B 1\n#endif\n",
         "t.c:3: the #if on line 2"},
        {"#pragma autotune knob O order(i, j)\n#pragma autotune loops O\nfor (int i = 0;;)\n;\n",
         "none sets j"},
        {"#pragma autotune unroll\nfor (int i = 1; i < 4; i++)\n;\n", "t.c:1: only a loop like"},
        {"#pragma autotune unroll\nfor (int i = 0; i < 4000; i++)\n;\n", "at most 1024 copies"},
        {"#pragma autotune unroll\nint x;\n", "a 'for' must follow"},
        {"#pragma autotune knob A 1..4 runtime\n#pragma autotune unroll\n"
         "for (int i = 0; i < A; i++)\n;\n",
         "no run-time knob"},
        {"int other(void) { return 0; }\n", "does not define the function kernel"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(render(cases[i][0], 0, "k", FALSE), cases[i][1]);
}

static const char *digest_of(const char *text, const char *header) {
    write_file("t.c", text);
    write_file("h.h", header);
    g_autoptr(at_template) template = at_template_read("t.c", NULL);
    return format("%s", template->digest);
}

TEST(render, the_digest_follows_code_alone) {
    const char *plain = digest_of("#include \"h.h\"\nint x = 1;\n", "int y;");
    g_assert_cmpstr(
        digest_of("\xEF\xBB\xBF#include \"h.h\"\r\n\r\nint  x = 1; // note\r\n", "int y;"), ==,
        plain);
    g_assert_cmpstr(digest_of("#include \"h.h\"\nint x = 1;\n", "int z;"), !=, plain);
}

TEST(render, pasted_names_reach_their_declarations) {
    const char *text = "#pragma autotune knob MODE rows, columns\n"
                       "#pragma autotune let WIDTH = 4\n"
                       "#pragma autotune let SIZE_4 = 300\n"
                       "#define PASTE(a, b) a##b\n"
                       "#define JOIN(a, b) PASTE(a, b)\n"
                       "#define BONUS_4 20\n"
                       "static int by_rows(void) { return 1; }\n"
                       "static int by_columns(void) { return 2; }\n"
                       "int kernel(void) {\n"
                       "    return JOIN(by_, MODE)() + JOIN(BONUS_, WIDTH) + JOIN(SIZE_, WIDTH);\n"
                       "}\n";
    const char *both = format("%s%s", render(text, 0, "a", FALSE), render(text, 1, "b", FALSE));
    g_assert_cmpstr(run_program(both, "printf(\"%d %d\", a(), b());"), ==, "321 322");
}
