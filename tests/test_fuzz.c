/* Sound texts, damaged at random: a parser gives a result or an error, and under the sanitizers
 * nothing else. FUZZ_SEED and FUZZ_ROUNDS ask for other or longer runs. */
#include "measure/harness.h"
#include "templates/default.h"
#include "templates/list.h"
#include "tests/suite.h"

static const char *const scraps[] = {
    "(",         ")",          "[",           "]",
    ",",         "..",         "**",          "//",
    "/*",        "*/",         "\"",          "'",
    "\\\n",      "\n",         "-",           "=",
    "?",         ":",          "{",           "}",
    ";",         "\xC3",       "0",           "9223372036854775807",
    "1e308",     " not ",      " in ",        " if ",
    " else ",    " for i in ", "range(",      "split(",
    "order(",    " runtime ",  " default ",   "\n#if ",
    "\n#else\n", "\n#endif\n", "\n#include ", "\n#pragma autotune ",
    "loops ",    "-mattr=",    "-mcpu=",      "+"};

static void damage(GString *text, GRand *rand) {
    gint32 length = (gint32)text->len, place = g_rand_int_range(rand, 0, length + 1);
    gint32 from = g_rand_int_range(rand, 0, length + 1), count = g_rand_int_range(rand, 1, 12);
    g_autofree char *copy = g_strndup(text->str + from, count);
    switch (g_rand_int_range(rand, 0, 4)) {
    case 0: g_string_erase(text, place, MIN(count, length - place)); break;
    case 1: g_string_insert(text, place, copy); break;
    case 2: g_string_insert_c(text, place, (char)g_rand_int_range(rand, 1, 256)); break;
    default: g_string_insert(text, place, scraps[g_rand_int_range(rand, 0, G_N_ELEMENTS(scraps))]);
    }
}

static void fuzz(const char *sound, guint rounds, gboolean (*parse)(const char *, GError **)) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(suite_setting("FUZZ_SEED", 1));
    guint accepted = 0, all = rounds * suite_setting("FUZZ_ROUNDS", 1);
    g_assert_true(parse(sound, NULL));
    for (guint round = 0; round < all; round++) {
        g_autoptr(GString) text = g_string_new(sound);
        g_autoptr(GError) error = NULL;
        for (guint i = 0; i <= round % 4; i++)
            damage(text, rand);
        gboolean is_accepted = parse(text->str, &error);
        if (is_accepted == (error != NULL))
            g_error("no result and no error, or both, for: %s", text->str);
        accepted += is_accepted;
    }
    g_assert_cmpuint(accepted, >, 0);
    g_assert_cmpuint(accepted, <, all);
}

static gboolean parse_expression(const char *text, GError **error) {
    g_autoptr(at_scope) scope = at_scope_new();
    at_value slots[1] = {at_integer(-3)}, value;
    at_scope_declare(scope, "A", 1, NULL);
    scope->dialect = strlen(text) % 3;
    g_autoptr(at_expr) expr = at_expr_parse(text, scope, error);
    if (expr && at_expr_eval(expr, slots, &value) && value.kind == AT_VALUE_REAL)
        g_assert_true(isfinite(value.real));
    return expr != NULL;
}

static gboolean parse_list(const char *text, GError **error) {
    g_autoptr(GArray) values = at_list_parse(text, error);
    return values != NULL;
}

TEST(fuzz, expressions_and_lists) {
    fuzz("1 <= A**2 < 99 and not A in [1, 2] ? gcd(8, -A) % 5 << 2 : round_up(A / 0.5, 7)", 20000,
         parse_expression);
    fuzz("[1, 'x'] + list(range(2, 9, 3)) + [i // j for i in (4, 5) for j in range(3) if j]", 5000,
         parse_list);
}

static gboolean parse_target(const char *text, GError **error) {
    at_cpu cpu = {0};
    at_target target, again;
    if (!at_target_parse(text, &cpu, &target, error))
        return FALSE;
    g_autofree char *spelt = at_target_text(&target);
    g_assert_true(at_target_parse(spelt, &cpu, &again, NULL));
    g_assert_cmpuint(again.features, ==, target.features);
    return TRUE;
}

TEST(fuzz, targets) {
    fuzz("llvm -mcpu=skylake-avx512 -mattr=-avx512f,+fma -keys=cpu", 5000, parse_target);
    fuzz("llvm -mtriple=aarch64-linux-gnu -mattr=+neon,+dotprod", 5000, parse_target);
}

static gboolean render(const at_problem *problem, GError **error) {
    g_autoptr(at_config) config = at_spaces_default(problem->spaces, error);
    g_autofree char *symbol = NULL;
    g_autofree char *variant =
        config ? at_variant_source(config, problem, FALSE, &symbol, error) : NULL;
    g_autofree char *harness = variant ? at_harness_source(problem, NULL, error) : NULL;
    return harness != NULL;
}

static gboolean parse_template(const char *text, GError **error) {
    g_remove("k.c");
    g_assert_true(g_file_set_contents_full("k.c", text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(GPtrArray) own = at_templates_read((const char *[]){"k.c", NULL}, NULL, error);
    g_autoptr(at_workload) workload =
        own ? at_workload_new(&(at_workload_spec){"k", .templates = own}, error) : NULL;
    at_setting where = {.threads = 2, .templates = own};
    g_autoptr(at_problem) problem = workload ? at_problem_new(workload, &where, error) : NULL;
    return problem && render(problem, error);
}

TEST(fuzz, templates) {
    fuzz(
        "#pragma autotune shape N = 12\n#pragma autotune let M = N / 2\n#pragma autotune link -lm\n"
        "#pragma autotune inout float x[N][M] range -1..2.5\n#pragma autotune cost maximize hits\n"
        "#pragma autotune knob A split(N) runtime default 3\n#pragma autotune knob B left, right\n"
        "#pragma autotune knob O order(i, j)\n#pragma autotune require A * M < 50\n#pragma "
        "autotune estimate A + 1\n"
        "#include <math.h>\n#define STEP (A + 1) /* why */\nstruct s { int a; };\nstatic double "
        "cost(void) { return 1; }\n"
        "void reference(float *x) { *x = 1; }\nvoid kernel(float *x) {\n#pragma autotune loops O\n"
        "for (int i = 0; i < N; i += STEP)\nfor (int j = 0; j < M; j++) {\n#if B == left\nx[i] = "
        "\"s\"[0];\n#else\nx[j] = 1;\n#endif\n}\n}\n",
        3000, parse_template);
}
