#include "templates/count.h"
#include "templates/default.h"
#include "templates/walk.h"
#include "tests/suite.h"

static const char *values_of(const char *declaration) {
    g_autoptr(GError) error = NULL;
    g_autoptr(at_space) space = space_of(format("knob K %s", declaration), &error);
    if (!space)
        return format("%s", error->message);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < at_space_knob(space, 0)->values->len; i++)
        at_value_write(at_knob_value(at_space_knob(space, 0), i),
                       g_string_append(text, i ? " " : ""));
    return format("%s", text->str);
}

static const char *text_of(at_config *taken) {
    g_autoptr(at_config) config = taken;
    g_autofree char *text = at_config_text(config);
    return format("%s", text);
}

TEST(space, knob_kinds) {
    g_assert_cmpstr(values_of("8, 1..3, 2"), ==, "1 2 3 8");
    g_assert_cmpstr(values_of("-2..5 step 3"), ==, "-2 1 4");
    g_assert_cmpstr(values_of("4..100 times 2"), ==, "4 8 16 32 64");
    g_assert_cmpstr(values_of("rows, columns, \"a b\""), ==, "rows columns a b");
    g_assert_cmpstr(values_of("split(12)"), ==, "1 2 3 4 6 12");
    g_assert_cmpstr(values_of("split(13)"), ==, "1 2 3 4 5 7 13");
    g_assert_cmpstr(values_of("order(i, j, k)"), ==, "i,j,k i,k,j j,i,k j,k,i k,i,j k,j,i");
}

TEST(space, bad_knobs_are_reported_at_their_line) {
    assert_contains(values_of("5..1"), "space.c:2: knob K has no values");
    assert_contains(values_of("1, 2, WIDHT"), "WIDHT");
    assert_contains(values_of("1..9999999999"), "at most 1048576 values");
    assert_contains(values_of("a, b runtime"), "whole numbers or a loop order");
    assert_contains(values_of("0..8 times 2"), "start at 1");
    assert_contains(values_of("order(i, i)"), "another loop");
}

TEST(space, a_trillion_points_are_counted_and_sampled) {
    g_autoptr(at_space) space =
        space_of("knob A 1..1000\nknob B 1..1000\nrequire A != B\n"
                 "knob C 1..1000\nknob D 1..1000\nknob E 1..10\nrequire E <= 2",
                 NULL);
    gboolean exact = FALSE;
    g_assert_cmpfloat(at_space_count(space, &exact), ==, 999e3 * 1e6 * 2);
    g_assert_true(exact);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    double sum = 0;
    for (int i = 0; i < 2000; i++) {
        g_autoptr(at_config) config = at_space_sample(space, rand);
        g_assert_true(at_config_is_valid(config));
        sum += config->choices[3];
    }
    g_assert_cmpfloat_with_epsilon(sum / 2000, 500, 30);
}

TEST(space, a_tightly_coupled_space_is_estimated) {
    g_autoptr(at_space) space = space_of("knob A 1..1000\nknob B 1..1000\nknob C 1..1000\n"
                                         "require (A + B + C) % 4 == 0",
                                         NULL);
    gboolean exact = TRUE;
    g_assert_cmpfloat_with_epsilon(at_space_count(space, &exact), 0.25e9, 1e6);
    g_assert_false(exact);
}

TEST(space, rare_valid_points_are_found) {
    g_autoptr(at_space) space = space_of("knob A 1..10000\nknob B 1..10000\nrequire A == B\n"
                                         "knob C 1..10000\nrequire C == B",
                                         NULL);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(at_config) config = at_space_sample(space, rand);
    g_assert_true(at_config_is_valid(config));
}

TEST(space, counting_walking_and_brute_force_agree) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    for (int round = 0; round < 50; round++) {
        const char *text = "knob A 1..5\nknob B 0..3\nknob C 1..4\nknob D 1..6\nestimate 1";
        for (int i = 0; i < 2; i++)
            text = format("%s\nrequire %c * 7 %% %c < %d", text, g_rand_int_range(rand, 'A', 'E'),
                          g_rand_int_range(rand, 'A', 'E'), g_rand_int_range(rand, 0, 4));
        g_autoptr(at_space) space = space_of(text, NULL);
        g_autoptr(at_config) point = at_config_new(space);
        int valid = 0, walked = 0, has_valid[6] = {0};
        at_frame reused;
        at_frame_start(&reused, space);
        for (guint i = 0; i < 5 * 4 * 4 * 6; i++) {
            memcpy(point->choices, (guint32[]){i % 5, i / 5 % 4, i / 20 % 4, i / 80}, 16);
            valid += at_config_is_valid(point);
            has_valid[point->choices[3]] |= at_config_is_valid(point);
            g_assert_cmpint(at_config_rate_in(point, &reused) > 0, ==, at_config_is_valid(point));
        }
        for (at_config *config = at_space_next(space, NULL); config; walked++) {
            g_autoptr(at_config) previous = config;
            g_assert_true(at_config_is_valid(previous));
            config = at_space_next(space, previous);
        }
        gboolean exact = FALSE;
        g_assert_cmpfloat(at_space_count(space, &exact), ==, valid);
        g_assert_cmpint(walked, ==, valid);
        g_autoptr(at_config) repaired = at_config_repair(point);
        g_assert_cmpint(repaired && at_config_is_valid(repaired), ==, valid > 0);
        for (point->choices[3] = 0; point->choices[3] < 6; point->choices[3]++) {
            g_autoptr(at_config) around = at_config_repair_around(point, 3, G_MAXINT, &reused);
            g_assert_cmpint(around && at_config_is_valid(around), ==, has_valid[point->choices[3]]);
        }
    }
}

TEST(space, defaults) {
    const char *knobs =
        "knob A 1..9 default 4\nknob B 1..64 times 2 default A * 5\nrequire A * B < 40";
    g_autoptr(at_space) plain = space_of(knobs, NULL);
    g_assert_cmpstr(text_of(at_space_default(plain, NULL)), ==, "A=4 B=8");
    g_autoptr(at_space) rated =
        space_of(format("%s\nestimate 1 + pow(A - 7, 2) + 1.0 / B", knobs), NULL);
    g_assert_cmpstr(text_of(at_space_default(rated, NULL)), ==, "A=7 B=4");
}

TEST(space, a_default_moves_a_tile_and_its_block_together) {
    g_autoptr(at_space) space =
        space_of("knob TILE 1..64 default 8\nknob BLOCK 1..64 runtime default 50\n"
                 "estimate TILE == 8 && BLOCK == 50 ? 2 : TILE == 7 && BLOCK == 61 ? 1 : 3",
                 NULL);
    g_assert_cmpstr(text_of(at_space_default(space, NULL)), ==, "TILE=7 BLOCK=61");
}

TEST(space, an_empty_space_names_its_constraint) {
    g_autoptr(at_space) space =
        space_of("knob A 1..9\nrequire A > 2\nknob B 1..9\nrequire A * B > 99", NULL);
    g_autoptr(GError) error = NULL;
    g_assert_null(at_space_default(space, &error));
    assert_contains(error->message, "'A * B > 99'");
}
