#include "templates/expr.h"
#include "tests/suite.h"

static const char *evaluate(const char *text) {
    g_autoptr(at_scope) scope = at_scope_new();
    at_scope_set_integer(scope, "SEVEN", 7);
    g_autoptr(GError) error = NULL;
    g_autoptr(at_expr) expr = at_expr_parse(text, scope, &error);
    at_value value;
    if (!expr || !at_expr_eval(expr, scope->values, &value))
        return format("%s", error ? error->message : "no value");
    g_autoptr(GString) result = g_string_new(NULL);
    at_value_write(value, result);
    return format("%s", result->str);
}

TEST(expr, values) {
    static const char *const cases[][2] = {
        {"1 + 2 * 3 - 4", "3"},
        {"SEVEN / 2", "3"},
        {"-SEVEN / 2", "-3"},
        {"SEVEN / 2.0", "3.5"},
        {"SEVEN % 4 << 1 | 1", "7"},
        {"10 - 3 - 2", "5"},
        {"1 < SEVEN <= 5", "0"},
        {"1 < SEVEN <= 7", "1"},
        {"0 ? 1 : 0 ? 2 : 3", "3"},
        {"!0 + !5", "1"},
        {"0 && 1 / 0", "0"},
        {"1 or 1 / 0", "1"},
        {"min(4, 2, 9) + max(1, 0x10)", "18"},
        {"ceil_div(7, 2) + round_up(7, 4)", "12"},
        {"gcd(12, 18)", "6"},
        {"pow(2, 10)", "1024"},
        {"pow(4, 0.5)", "2.0"},
        {"\"a\" == \"a\"", "1"},
        {"1e3 /* note */ + 1L", "1001.0"},
        {"1 / 0", "no value"},
        {"9223372036854775807 + 1", "no value"},
        {"1 << 64", "no value"},
        {"\"a\" + 1", "no value"},
        {"(-9223372036854775807 - 1) / -1", "no value"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(evaluate(cases[i][0]), ==, cases[i][1]);
}

TEST(expr, mistakes_are_named) {
    assert_contains(evaluate("EIGHT + 1"), "unknown name EIGHT");
    assert_contains(evaluate("floor(1, 2)"), "unknown function floor");
    assert_contains(evaluate("(1 + 2"), "expected ')'");
    assert_contains(evaluate("1 2"), "found '2'");
    assert_contains(evaluate("99999999999999999999"), "64 bits");
}

TEST(expr, limits) {
    g_autofree char *deep = g_strnfill(100000, '(');
    g_autoptr(GString) wide = g_string_new("1");
    for (int i = 0; i < 100000; i++)
        g_string_append(wide, "+1");
    assert_contains(evaluate(deep), "nest at most");
    assert_contains(evaluate(wide->str), "at most 2000 terms");
}

/* Templates rely on an #if meaning the same to us as to the compiler. */
TEST(expr, agrees_with_the_preprocessor) {
    static const char *const operators[] = {"+",  "-",  "*",  "/", "%", "&&",
                                            "||", "==", "!=", "&", "|", "^"};
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(GString) source = g_string_new(NULL);
    for (int i = 0; i < 300; i++) {
        const char *text = "5";
        for (int term = 0; term < 6; term++)
            text = format(g_rand_int_range(rand, 0, 4) ? "%s %s %d" : "-(%s) %s %d", text,
                          operators[g_rand_int_range(rand, 0, G_N_ELEMENTS(operators))],
                          g_rand_int_range(rand, 1, 20));
        g_string_append_printf(source, "#if (%s) != (%s)\n#error %s\n#endif\n", text,
                               evaluate(text), text);
    }
    write_file("all.c", source->str);
    succeed("clang -w -fsyntax-only all.c");
}
