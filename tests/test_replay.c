/* Recorded spaces: their formats, and what the log carries from one to another. */
#include "tests/suite.h"

static const json_t *replay(const char *options) {
    return succeed("autotune --json --replay %s", options)->json;
}

static const char *winner(const json_t *result) {
    g_autofree char *config = json_dumps(json_object_get(result, "config"), JSON_COMPACT);
    return format("%s %g, %g failed of %g", config, json_number_at(result, "time_ms"),
                  json_number_at(result, "failed"), json_number_at(result, "size"));
}

TEST(replay, every_format_gives_the_same_space) {
    static const char *const files[] = {
        "tile,order,time_ms\n1,ij,2.5\n2,ij,\n4,ij,3\n4,ji,1.25\n",
        "\xEF\xBB\xBFMy runs\r\n\r\n tile ; order ; Time_ms "
        ";\r\n4;\"ji\";1,25;\r\n;;\r\n1,0;ij;2,5\r\n2;ij;failed\r\n4;ij;3\r\n",
        "time_ms\ttile\torder\n[ms]\t-\t-\n２.５\t1\tij\nNaN\t2\tij\n3\t4\tij\n1\t4\tji\n1."
        "5\t4\tji",
        "{\"metadata\": {\"timeunit\": \"seconds\"}, \"results\": ["
        "{\"configuration\": {\"tile\": 1, \"order\": \"ij\"}, \"times\": {\"runtimes\": [0.002, "
        "0.003]}},"
        "{\"configuration\": {\"tile\": 2, \"order\": \"ij\"}, \"invalidity\": \"compile\"},"
        "{\"configuration\": {\"tile\": 8, \"order\": \"ij\"}, \"invalidity\": \"constraints\"},"
        "{\"configuration\": {\"tile\": 4, \"order\": \"ij\"}, \"measurements\": [{\"name\": "
        "\"time\", \"value\": 0.003}]},"
        "{\"configuration\": {\"order\": \"ji\", \"tile\": 4}, \"invalidity\": \"correct\", "
        "\"measurements\": [{\"name\": \"time\", \"value\": 1250, \"unit\": \"us\"}]}]}",
        /* As a run that was killed leaves it. */
        "{\"tune_params_keys\": [\"tile\", \"order\"], \"cache\": {\n"
        "\"1,ij\": {\"tile\": 1, \"order\": \"ij\", \"time\": 2.5, \"power\": NaN},\n"
        "\"2,ij\": {\"tile\": 2, \"order\": \"ij\", \"time\": \"RuntimeFailedConfig\"},\n"
        "\"4,ij\": {\"tile\": 4, \"order\": \"ij\", \"time\": 3},\n"
        "\"4,ji\": {\"tile\": \"4\", \"order\": \"ji\", \"time\": \"1.25\"},\n",
    };
    const char *expected = "{\"tile\":4,\"order\":\"ji\"} 1.25, 1 failed of 4";
    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
        write_file("space", files[i]);
        g_assert_cmpstr(winner(replay("space")), ==, expected);
        succeed("gzip -f space");
        g_assert_cmpstr(winner(replay("space.gz --trials 99")), ==, expected);
    }
    g_assert_cmpstr(succeed("AUTOTUNE_DB=log.db autotune --replay space.gz >/dev/null && ls")->out,
                    ==, "space.gz\n");
}

TEST(replay, a_bad_file_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {"", "needs a header"},
        {"a,b\n1,2\n", "time_ms"},
        {"a,time_ms\n", "no configurations"},
        {"a,b,time_ms\n1,2,3\n1,2\n", "line 3: 2 fields"},
        {"a,time_ms\n1,2,3\n", "no name"},
        {"a,time_ms\n1,2 ms\n", "'2 ms'"},
        {"a,time_ms\n1,-2\n", "above 0"},
        {"a,b,time_ms\n1,,2\n", "b has no value"},
        {"a,a,time_ms\n1,1,2\n", "name a is already"},
        {"{\"results\": [1, }", "line 1"},
        {"{\"a\": 1}", "no recording"},
        {"{\"results\": [{\"configuration\": {\"a\": 1}}]}", "result 1 has no time"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file("space", cases[i][0]);
        const outcome *run = shell("autotune --replay space --db log.db");
        assert_contains(run->err, cases[i][1]);
        g_assert_cmpint(run->status, ==, 2);
    }
    assert_contains(shell("seq 9999 | gzip | head -c 999 >space; autotune --replay space")->err,
                    "space");
    assert_contains(shell("autotune --replay space --task dense")->err, "--task has no meaning");
    g_assert_cmpstr(succeed("ls")->out, ==, "space\n");
}

TEST(replay, nothing_to_find) {
    write_file("space", "a,time_ms\n1,\n2,\n");
    const outcome *run = shell("autotune --replay space");
    g_assert_cmpint(run->status, ==, 1);
    assert_contains(run->err, "no trial of space succeeded");
    g_assert_true(json_is_null(json_object_get(replay("space --trials 0"), "time_ms")));
}

/* A rugged bowl over 4,096 points, with its bottom at (a, b, c), on a device `scale` times slower.
 */
static void write_bowl(const char *path, int a, int b, int c, double scale) {
    g_autoptr(GString) text = g_string_new("A,B,C,time_ms\n");
    for (int i = 0; i < 4096; i++) {
        int x = i / 256, y = i / 16 % 16, z = i % 16;
        double distance = abs(x - a) + abs(y - b) + abs(z - c);
        g_string_append_printf(text, "%d,%d,%d,%f\n", x, y, z,
                               scale * (1 + distance / 8 + (x - a) * (x - a) % 3 / 4.0));
    }
    write_file(path, text->str);
}

static double mean_score(const char *history, int trials) {
    double sum = 0;
    for (int seed = 0; seed < 4; seed++) {
        succeed("rm -f log.db; [ -z '%s' ] || cp '%s' log.db", history, history);
        sum += json_number_at(
            replay(format("space.csv --db log.db --trials %d --seed %d", trials, seed)), "score");
    }
    return sum / 4;
}

TEST(replay, history_helps_and_misleads_little) {
    write_bowl("space.csv", 11, 4, 9, 1);
    write_bowl("similar.csv", 11, 5, 8, 7);
    write_bowl("opposite.csv", 1, 14, 1, 1);
    replay("similar.csv --db similar.db --trials 100 --seed 1");
    replay("opposite.csv --db opposite.db --trials 100 --seed 1");
    g_assert_cmpfloat(mean_score("similar.db", 1), ==, 0.8);
    g_assert_cmpfloat(mean_score("similar.db", 5), >, mean_score("", 5) + 0.15);
    g_assert_cmpfloat(mean_score("opposite.db", 70), >, mean_score("", 70) - 0.06);
}

TEST(replay, a_seed_fixes_the_run_and_a_log_resumes_it) {
    write_bowl("space.csv", 3, 4, 5, 1);
    const char *sql = "SELECT group_concat(config) FROM trials";
    replay("space.csv --db autotune.db --trials 40 --seed 3");
    const char *first = query(sql);
    succeed("rm autotune.db; (head -n 1 space.csv; tail -n +2 space.csv | sort -r) >other; mv "
            "other space.csv");
    replay("space.csv --db autotune.db --trials 40 --seed 3");
    g_assert_cmpstr(query(sql), ==, first);
    replay("space.csv --db autotune.db --trials 40 --seed 3");
    g_assert_cmpint(query_integer("SELECT count(DISTINCT config) FROM trials"), ==, 80);
}
