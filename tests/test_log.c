/* The log: resuming, surviving, and what a look-up makes of it. */
#include "tests/suite.h"

#define WORKLOAD "--task conv2d --shape h=12,w=12,ci=16,co=16,k=3,pad=1"

/* Starts a long run as $pid, in a TMPDIR of its own, and waits until it has logged trials. */
#define START_TUNING                                                                               \
    "mkdir tmp; TMPDIR=$PWD/tmp autotune " WORKLOAD " --time 600 --json >result & pid=$!; "        \
    "until autotune best " WORKLOAD                                                                \
    " --exact >/dev/null 2>&1; do kill -0 $pid || exit 9; sleep 0.1; done; "

static const json_t *best(const char *options) {
    return succeed("autotune best " WORKLOAD " --json %s", options)->json;
}

static const char *first_difference(const json_t *answer) {
    return json_string_value(json_array_get(json_object_get(answer, "differs"), 0));
}

TEST(log, a_second_run_resumes) {
    const json_t *first = succeed("autotune " WORKLOAD " --trials 10 --seed 1 --json")->json;
    const json_t *second = succeed("autotune " WORKLOAD " --trials 15 --seed 1 --json")->json;
    g_assert_cmpfloat(json_number_at(first, "trials"), ==, 10);
    g_assert_cmpfloat(json_number_at(second, "trials"), ==, 15);
    g_assert_cmpfloat(json_number_at(second, "time_ms"), <=,
                      json_number_at(second, "default_time_ms"));
    g_assert_cmpstr(
        query("SELECT count(*) || ' ' || count(DISTINCT template || config) FROM trials"), ==,
        "25 25");
    const json_t *answer = best("--exact");
    g_assert_true(json_equal(json_object_get(answer, "config"), json_object_get(second, "config")));
    g_assert_cmpfloat(json_number_at(answer, "time_ms"), ==, json_number_at(second, "time_ms"));
    g_assert_true(json_is_true(json_object_get(answer, "confirmed")));
    g_assert_cmpstr(succeed("ls")->out, ==, "autotune.db\n");
}

TEST(log, a_look_up_says_what_differs) {
    g_assert_cmpstr(json_text_at(best(""), "source"), ==, "default");
    g_assert_cmpstr(succeed("ls")->out, ==, "");
    succeed("autotune " WORKLOAD " --trials 3 --threads 1");
    g_assert_cmpstr(json_text_at(best("--threads 1 --target 'llvm -mcpu=native'"), "source"), ==,
                    "tuned");
    g_assert_cmpstr(first_difference(best("--threads 2")), ==, "threads");
    g_assert_cmpstr(first_difference(best("--threads 1 --cc gcc")), ==, "compiler");
    g_assert_cmpstr(first_difference(best("--threads 1 --cache cold")), ==, "cache");
    g_assert_cmpstr(
        first_difference(best("--threads 1 --target 'llvm -mtriple=riscv64-linux-gnu'")), ==,
        "target");
    g_assert_cmpstr(json_text_at(best("--threads 1 --cflags -g"), "source"), ==, "nearest");
    g_assert_cmpint(shell("autotune best " WORKLOAD " --threads 2 --exact")->status, ==, 1);
    query("UPDATE measurements SET digest = 'of an older template'");
    g_assert_cmpstr(first_difference(best("--threads 1")), ==, "template");
    g_assert_cmpstr(json_text_at(best("--threads 1"), "source"), ==, "nearest");
}

TEST(log, cold_and_warm_records_stay_apart) {
    succeed("autotune " WORKLOAD " --trials 3 --cache cold");
    g_assert_cmpstr(json_text_at(best("--cache cold"), "source"), ==, "tuned");
    g_assert_cmpstr(first_difference(best("")), ==, "cache");
    g_assert_cmpstr(query("SELECT group_concat(DISTINCT cache || status) FROM trials"), ==,
                    "coldok");
}

TEST(log, a_loose_winner_is_not_served_under_a_strict_tolerance) {
    succeed("autotune " WORKLOAD " --trials 6");
    query("UPDATE measurements SET error = 9e-5 WHERE confirmed_cost IS NOT NULL");
    g_assert_cmpfloat(json_number_at(best(""), "error"), ==, 9e-5);
    g_assert_cmpfloat(json_number_at(best("--tolerance 8e-5"), "error"), <=, 8e-5);
}

TEST(log, a_look_up_starts_no_compiler) {
    write_file("cc", "#!/bin/sh\ntouch started\n");
    succeed("chmod +x cc; autotune emit " WORKLOAD " --cc ./cc -o k.c && ! ls started");
}

TEST(log, an_interrupted_run_ends_with_its_best) {
    succeed(START_TUNING "kill -INT $pid; wait $pid");
    const json_t *result = succeed("cat result")->json;
    g_assert_true(json_is_true(json_object_get(result, "interrupted")));
    g_assert_cmpfloat(json_number_at(result, "trials"), ==,
                      query_integer("SELECT count(*) FROM trials"));
    g_assert_cmpfloat(json_number_at(result, "time_ms"), ==, json_number_at(best(""), "time_ms"));
    g_assert_cmpstr(succeed("ls tmp")->out, ==, "");
}

TEST(log, a_killed_run_leaves_a_whole_log_and_nothing_else) {
    succeed(START_TUNING "kill -KILL $pid; for i in $(seq 200); do sleep 0.1; "
                         "grep -qs \"TMPDIR=$PWD/tmp\" /proc/[0-9]*/environ || [ -n \"$(ls tmp)\" "
                         "] || exit 0; done; exit 1");
    g_assert_true(json_is_false(json_object_get(best("--exact"), "confirmed")));
    g_assert_cmpstr(query("PRAGMA integrity_check"), ==, "ok");
}

TEST(log, a_hanging_kernel_does_not_outlive_a_killed_run) {
    write_file("hang.c",
               "#pragma autotune task dense\n#pragma autotune estimate 1\n#include "
               "<stdio.h>\n#include <unistd.h>\n"
               "#include \"plain.h\"\nvoid kernel(const float *i, const void *p, const float *b, "
               "float *o, void *w) {\n"
               "    FILE *f = fopen(\"hung\", \"w\"); fprintf(f, \"%d\", getpid()); fclose(f);\n"
               "    for (;;) sleep(1);\n}\n");
    succeed(
        "cp $TEMPLATES/plain.h .; autotune --task dense --template hang.c --timeout 600 & pid=$!; "
        "until [ -s hung ]; do kill -0 $pid || exit 9; sleep 0.1; done; kill -KILL $pid; "
        "for i in $(seq 200); do sleep 0.1; grep -qs '^State:.[RS]' /proc/$(cat hung)/status || "
        "exit 0; done; exit 1");
}

/* A limit on the size of files fails writes just as a full disk does. */
TEST(log, a_full_disk_loses_nothing) {
    succeed("autotune " WORKLOAD " --trials 4");
    query("UPDATE measurements SET message = zeroblob(500000) WHERE id = 1");
    const outcome *run =
        shell("ulimit -f $(($(wc -c <autotune.db) / 512)); autotune " WORKLOAD " --time 600");
    g_assert_cmpint(run->status, ==, 1);
    assert_contains(run->err, "what it holds is safe");
    g_assert_cmpstr(query("PRAGMA integrity_check"), ==, "ok");
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials"), >=, 4);
    g_assert_cmpstr(json_text_at(best(""), "source"), ==, "tuned");
}

TEST(log, other_files_are_refused_and_left_alone) {
    query("CREATE TABLE theirs (x)");
    succeed("mv autotune.db theirs.db; echo 'some notes' >notes.db; printf x >byte.db");
    succeed("autotune " WORKLOAD " --trials 0");
    query("PRAGMA user_version = 99");
    const char *before = succeed("cksum *")->out;
    static const char *const cases[][2] = {{"theirs.db", "another program's"},
                                           {"notes.db", "not a tuning log"},
                                           {"byte.db", "not a tuning log"},
                                           {".", "not a tuning log"},
                                           {"autotune.db", "a newer autotune"}};
    for (guint i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        const outcome *run =
            shell("autotune %s " WORKLOAD " --db %s", i % 2 ? "best" : "tune", cases[i / 2][0]);
        g_assert_cmpint(run->status, ==, 2);
        assert_contains(run->err, cases[i / 2][1]);
    }
    g_assert_cmpstr(succeed("cksum *")->out, ==, before);
}

/* What a run that was killed at once leaves. */
TEST(log, an_empty_file_is_an_empty_log) {
    write_file("autotune.db", "");
    g_assert_cmpstr(json_text_at(best(""), "source"), ==, "default");
    g_assert_cmpstr(read_file("autotune.db"), ==, "");
}
