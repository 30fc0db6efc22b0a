/* Candidates that misbehave, through the real command. */
#include "measure/cache.h"
#include "measure/rounds.h"
#include "measure/runner/median.h"
#include "measure/runner/samples.h"
#include "tests/suite.h"

#include <math.h>

#define SMALL "--task dense --shape m=1,n=7,k=5 --threads 1"

TEST(measure, each_fault_is_typed_logged_and_survived) {
    static const char *const expected[][2] = {
        {"ok", ""},
        {"wrong_result", "never written"},
        {"crash", "past the end of output"},
        {"wrong_result", "before the start of output"},
        {"wrong_result", "output[0][0] is"},
        {"crash", "wrote to input, which is read-only"},
        {"wrong_result", "output[0][3] is"},
        {"timeout", "no result after"},
        {"crash", "(Aborted): last words"},
        {"crash", "exit status 0"},
        {"build_error", "faulty.c:38:"},
        {"build_error", "nowhere"},
        {"wrong_result", "output[0][6] is"},
        {"crash", "past the end of the workspace"},
        {"wrong_result", "never written"},
        {"timeout", "no result after"},
    };
    const outcome *run =
        succeed("autotune " SMALL " --template $TEMPLATES/faulty.c --tuner gridsearch "
                "--trials 60 --timeout 1 --json");
    g_assert_cmpfloat(json_number_at(run->json, "failed"), ==, G_N_ELEMENTS(expected) - 1);
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
        const char *row = query(format("SELECT status || ' ' || ifnull(message, '') FROM trials "
                                       "WHERE config = '{\"FAULT\":%u}'",
                                       i));
        assert_contains(row, format("%s ", expected[i][0]));
        assert_contains(row, expected[i][1]);
    }
    g_assert_cmpint(query_integer("SELECT count(time_ms) FROM trials WHERE status != 'ok'"), ==, 0);
}

static void expect_half_to_lose(const char *shape) {
    const outcome *run = succeed("autotune --task dense --shape %s --template $TEMPLATES/half.c "
                                 "--tuner gridsearch --trials 9 --json",
                                 shape);
    g_assert_cmpstr(json_text_at(run->json, "template"), !=, "half");
    g_assert_cmpstr(query("SELECT group_concat(status) FROM trials WHERE template = 'half'"), ==,
                    "wrong_result,wrong_result");
}

TEST(measure, a_template_that_writes_half_its_output_loses) {
    expect_half_to_lose("m=8,n=8,k=64");
}

/* Here the reference covers only a sample. */
TEST(measure, one_missing_element_of_a_large_output_is_seen) {
    expect_half_to_lose("m=1500,n=1500,k=200");
}

TEST(measure, a_finalist_that_fails_as_emitted_is_never_served) {
    const char *workload = SMALL " --template $TEMPLATES/two_faced.c --json";
    const outcome *run = succeed("autotune %s --trials 12", workload);
    g_assert_cmpstr(json_text_at(run->json, "template"), !=, "two_faced");
    g_assert_cmpstr(query("SELECT status FROM trials WHERE id = 1 AND template = 'two_faced'"), ==,
                    "wrong_result");
    g_assert_cmpstr(json_text_at(succeed("autotune best %s", workload)->json, "template"), !=,
                    "two_faced");
}

TEST(measure, a_run_with_no_success_fails) {
    const outcome *run =
        shell("autotune --task dense --shape m=9,n=9,k=99 --tolerance 1e-12 --trials 3");
    g_assert_cmpint(run->status, ==, 1);
    assert_contains(run->err,
                    "no trial of dense m=9,n=9,k=99 succeeded; the first ended in wrong_result");
    succeed("autotune --task dense --shape m=9,n=9,k=99 --trials 1");
    g_assert_cmpstr(query("SELECT count(*) FROM trials WHERE config = (SELECT config FROM trials)"),
                    ==, "2");
}

TEST(measure, without_openmp_there_is_one_thread) {
    write_file(
        "cc",
        "#!/bin/sh\ncase \"$*\" in *-fopenmp*) echo 'ld: cannot find -lomp' >&2; exit 1;; esac\n"
        "exec clang \"$@\"\n");
    const outcome *run = succeed("chmod +x cc; autotune --task dense --shape m=2,n=3,k=4 --cc ./cc "
                                 "--threads 2 --trials 2 --json");
    assert_contains(run->err, "cannot find -lomp");
    g_assert_cmpfloat(json_number_at(run->json, "threads"), ==, 1);
    succeed("autotune best --task dense --shape m=2,n=3,k=4 --cc ./cc --threads 1 --exact");
}

/* The compiler leaves a mark for as long as it may use the measuring core, and the kernel looks. */
TEST(measure, nothing_compiles_on_a_measuring_core) {
    const char *core = g_strstrip(
        succeed("sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status")->out);
    write_file("cc", format("#!/bin/sh\ngrep -q '^Cpus_allowed_list:\\s*%s\\b' /proc/self/status "
                            "&& touch busy.$$ shared\n"
                            "clang \"$@\"; status=$?; rm -f busy.$$; exit $status\n",
                            core));
    write_file("watch.c",
               "#pragma autotune task dense\n#pragma autotune knob A 1..8\n#pragma autotune knob B "
               "1..2 runtime\n"
               "#include <glob.h>\n#include \"plain.h\"\n"
               "void kernel(const float *i, const void *p, const float *b, float *o, void *w) {\n"
               "    glob_t found;\n"
               "    if (glob(\"busy.*\", 0, 0, &found) && A) multiply(i, p, o, 0, W * CO);\n}\n");
    for (int threads = 1; threads <= 2; threads++)
        succeed("cp $TEMPLATES/plain.h .; chmod +x cc; autotune --task dense --shape m=2,n=3,k=4 "
                "--cc ./cc "
                "--threads %d --template watch.c --tuner random --trials 30 && ls shared",
                threads);
    /* With up to three templates taking turns, and the default first. */
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials WHERE template = 'watch'"), >=, 18);
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials WHERE status != 'ok'"), ==, 0);
}

/* As ssh does, it greets, joins its words for a shell, and passes on nothing of ours. */
TEST(measure, a_launcher_with_a_shell_is_sent_the_runner) {
    write_file(
        "remote",
        "#!/bin/sh\necho Welcome; shift; cd /; exec env -i TMPDIR=$OLDPWD/far sh -c \"$*\"\n");
    const char *options = SMALL " --launcher './remote pi'";
    succeed("mkdir far; chmod +x remote; autotune %s --template $TEMPLATES/half.c --trials 9 "
            "--tuner gridsearch",
            options);
    g_assert_cmpstr(query("SELECT count(DISTINCT status) || device FROM trials"), ==,
                    "2./remote pi");
    succeed("autotune best %s --exact", options);
    g_assert_cmpstr(succeed("ls far")->out, ==, "");
    write_file("remote", "#!/bin/sh\necho no route to pi >&2; exit 255\n");
    assert_contains(shell("chmod +x remote; autotune %s", options)->err, "no route to pi");
    assert_contains(shell("autotune " SMALL " --launcher env --runner true")->err,
                    "env true did not start a runner");
}

TEST(measure, a_torn_cache_entry_is_a_miss) {
    g_autoptr(GBytes) library = g_bytes_new_static("a library", 9);
    at_cache_put("key", library);
    g_autoptr(GBytes) whole = at_cache_get("key");
    g_assert_true(g_bytes_equal(whole, library));
    succeed("truncate -s -1 $XDG_CACHE_HOME/autotune/kernels/key");
    g_assert_null(at_cache_get("key"));
}

/* Takes from `times`, which ends with 0 and then repeats its last, as if the time were up. */
static samples sample(const double *times, double cutoff_ms) {
    samples s = {0};
    for (; !samples_suffice(&s, cutoff_ms, true); times += times[1] != 0)
        samples_add_time(&s, *times);
    return s;
}

TEST(measure, a_trial_is_judged_once_it_has_warmed_up) {
    const double warming[] = {1.35, 1.10, 1.11, 0.90, 0.81, 0.84, 0.80, 0.82, 0};
    for (const double *cutoff = (const double[]){0.7, 0.9, INFINITY, 0}; *cutoff; cutoff++) {
        samples s = sample(warming, *cutoff);
        g_assert_cmpfloat_with_epsilon(at_median(s.costs, s.count), 0.815, 0.006);
    }
    g_assert_cmpint(sample((const double[]){3, 0}, 1).taken, ==, 2);
    g_assert_cmpint(sample((const double[]){30, 20, 0}, INFINITY).taken, ==, 1);
}

TEST(measure, times_that_keep_falling_come_to_an_end) {
    samples s = {0};
    while (!samples_suffice(&s, INFINITY, true))
        samples_add_time(&s, pow(0.9, s.taken));
    g_assert_cmpint(s.taken, <, WARMING_SAMPLES + STEADY_SAMPLES);
}

/* The machine slows down by half between the turns of the third round, so plain medians would be 10
 * and 13.5. */
TEST(measure, a_change_of_pace_does_not_pick_the_winner) {
    const double costs[] = {10, 10, 10, 15, 15, 9, 9, 13.5, 13.5, 13.5, 1, 2, NAN, NAN, NAN};
    double medians[3];
    at_rounds_judge(costs, 5, 3, 5, medians);
    g_assert_cmpfloat_with_epsilon(medians[1] / medians[0], 0.9, 1e-12);
    g_assert_true(10 < medians[0] && medians[0] < 15 && isnan(medians[2]));
}

TEST(measure, rounds_leave_exact_and_negative_costs_alone) {
    const double costs[] = {7, 7, 7, 3, 5, 4, -1, -9, -2};
    double medians[3];
    at_rounds_judge(costs, 3, 2, 3, medians);
    g_assert_cmpfloat(medians[0], ==, 7);
    at_rounds_judge(costs, 3, 3, 3, medians);
    g_assert_true(medians[0] == 7 && medians[1] == 4 && medians[2] == -2);
}
