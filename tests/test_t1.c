/* T1 files, and the part of Python that they are written in. */
#include "templates/config.h"
#include "templates/list.h"
#include "tests/suite.h"

static const char *list_of(const char *text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) values = at_list_parse(text, &error);
    g_autoptr(GString) out = g_string_new(values ? "" : error->message);
    for (guint i = 0; values && i < values->len; i++)
        at_value_write(g_array_index(values, at_value, i), g_string_append(out, i ? " " : ""));
    return format("%s", out->str);
}

TEST(t1, lists_and_expressions_mean_what_they_do_in_python) {
    static const char *const cases[][2] = {
        {"[1, 2,] + list(range(8, 25, 8)) + []", "1 2 8 16 24"},
        {"range(3) + range(5, 0, -2) + range(2, 2)", "0 1 2 5 3 1"},
        {"[2**i for i in range(0, 4)]", "1 2 4 8"},
        {"list(i * j for i in (1, 10) for j in range(i, i + 4) if j % 2 if i * j != 3)",
         "1 110 130"},
        {"[i for i in [i + 1 for i in range(3)]]", "1 2 3"},
        {"['odd' if i % 2 else \"a // b\" for i in range(3) if i]", "odd a // b"},
        {"[7 / 2, 8 / 2, 7 // 2, -7 // 2, -7 % 3, 7 % -3, 7.5 // 2, 8 % (8 / 3) == 0]",
         "3.5 4.0 3 -4 2 -2 3.0 0"},
        {"[-2**2, 2**3**2, 2**-1, 1**999, abs(-3), True, false]", "-4 512 0.5 1 3 1 0"},
        {"[1 < 2 == 2, 1 == 1 != 1, 3 & 1 == 1, 2 | 1 > 2, not 1 == 2, not 0 and 0]",
         "1 0 1 1 1 0"},
        {"[0 or 5, 3 and 4, '' or 'x', 2 in [1, 2], 2 not in (1, 2), not 3 in []]", "5 4 x 1 0 1"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(list_of(cases[i][0]), ==, cases[i][1]);
}

TEST(t1, what_is_no_list_or_too_much_is_refused) {
    g_autofree char *deep = g_strnfill(100000, '[');
    g_autoptr(GString) nested = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(nested, "list(");
    const char *const cases[][2] = {
        {"__import__('os').system('true')", "expected a list"},
        {"[open('x')]", "unknown function open"},
        {"[i for i in range(2)] + [i]", "unknown name i"},
        {"[1, 2", "expected ']'"},
        {"[1 // 0]", "divides by zero"},
        {"[9**9**9]", "overflows"},
        {"range(1, 5, 0)", "no step of 0"},
        {"range(10**18)", "at most 1048576 values"},
        {"[0 for i in range(99999) for j in range(99999) if 0]", "steps to work out"},
        {deep, "expected a value"},
        {nested->str, "nest at most"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(list_of(cases[i][0]), cases[i][1]);
}

static const char file[] =
    "{\"ConfigurationSpace\": {\"TuningParameters\": [\n"
    "  {\"Name\": \"x\", \"Type\": \"int\", \"Values\": \"[4 * i for i in range(1, 9)]\", "
    "\"Default\": 13},\n"
    "  {\"Name\": \"y\", \"Type\": \"int\", \"Values\": [1, 3, 8], \"Default\": [8], \"Extra\": "
    "1},\n"
    "  {\"Name\": \"mode\", \"Type\": \"string\", \"Values\": \"['fast', 'safe']\"}],\n"
    " \"Conditions\": [{\"Parameters\": [], \"Expression\": \"mode == 'safe' or 12 % (x / y) == "
    "0\"},\n"
    "  {\"Parameters\": [\"x\"], \"Expression\": \"4 < x // 2 * 2 <= 28\"}]}}\n";

TEST(t1, a_file_gives_a_space_and_tunes_a_program) {
    int size = 0;
    for (int x = 8; x <= 28; x += 4)
        for (const int *y = (int[]){1, 3, 8, 0}; *y; y++)
            size += 1 + (fmod(12, (double)x / *y) == 0);
    write_file("t1.json", file);
    succeed("(printf '\\357\\273\\277'; sed 's/$/\\r/' t1.json) >windows.json");
    const json_t *space = succeed("autotune space --t1 windows.json --json")->json;
    g_assert_cmpfloat(json_number_at(space, "size"), ==, size);
    g_autofree char *fallback = at_json_knobs_text(
        json_object_get(json_array_get(json_object_get(space, "templates"), 0), "default"));
    g_assert_cmpstr(fallback, ==, "x=12 y=8 mode=fast");
    const json_t *run = succeed("autotune --t1 t1.json --knob z=1,2 --require 'z == 3 / 2' --run "
                                "'echo {x}' --metric '(.+)' --json")
                            ->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, size);
    g_assert_cmpfloat(json_number_at(run, "cost"), ==, 8);
    assert_contains(
        shell("sed 's/12 %%/w %%/' t1.json >bad.json; autotune space --t1 bad.json")->err,
        "bad.json: the condition 'mode == ");
    assert_contains(shell("echo '{}' >bad.json; autotune space --t1 bad.json")->err, "no T1 file");
    assert_contains(shell("head -3 t1.json >bad.json; autotune space --t1 bad.json")->err,
                    "line 4");
}
