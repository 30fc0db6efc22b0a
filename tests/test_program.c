/* Tuning any program. */
#include "include/autotune.h"
#include "tests/suite.h"

#define COST "--metric 'cost (\\S+)' "

static const json_t *config_of(const json_t *run) {
    return json_object_get(run, "config");
}

TEST(program, its_best_is_found_logged_and_looked_up) {
    write_file("bowl.sh", "echo cost 99; echo cost $((20 - ($1 - 5) * ($1 - 5) - ${#B})) >&2\n");
    static const char tune[] = "autotune --knob A=1..8 --knob B=long,x --run 'sh bowl.sh {A}' " COST
                               "--maximize --unit fps --name my-bowl --json %s";
    const json_t *run = succeed(tune, "--require \"A != 5 or B != 'x'\"")->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, 15);
    g_assert_cmpfloat(json_number_at(run, "cost"), ==, 18);
    g_assert_cmpfloat(json_number_at(run, "default_cost"), ==, 0);
    run = succeed(tune, "")->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, 1);
    g_assert_cmpfloat(
        json_number_at(succeed("autotune best --name my-bowl --exact --json")->json, "cost"), ==,
        19);
    succeed(tune, "--require 'B == long'");
    g_assert_cmpstr(succeed("autotune best --name my-bowl --get B")->out, ==, "long\n");
    succeed("autotune export | autotune import - --db other.db && autotune emit --db other.db "
            "--name my-bowl -o k.h");
    assert_contains(read_file("k.h"), "#define MY_BOWL_A 5\n#define MY_BOWL_B \"long\"\n");
    succeed("autotune export --db other.db >other.jsonl && autotune export | cmp - other.jsonl");
    succeed("autotune report -o r.html");
    assert_contains(read_file("r.html"), " fps</b>");
    autotune *handle = autotune_open(NULL, NULL);
    const autotune_answer *answer = autotune_lookup(handle, "program my-bowl", NULL);
    g_assert_cmpfloat(answer->cost, ==, 16);
    g_assert_cmpstr(answer->metric, ==, "max fps");
    g_assert_cmpint(autotune_answer_knob(answer, "A")->integer, ==, 5);
    g_assert_null(autotune_answer_source(answer, "k", NULL));
    autotune_answer_free(answer);
    autotune_close(handle);
    g_assert_cmpint(shell("autotune best --name other")->status, ==, 1);
    write_file("bowl.sh", "echo cost $1\n");
    run = succeed(tune, "")->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, 16);
    g_assert_cmpfloat(json_number_at(config_of(run), "A"), ==, 8);
}

TEST(program, a_tracked_file_that_no_command_names_counts_too) {
    write_file("main.sh", ". ./part.sh\n");
    succeed("echo 'echo cost $A' >part.sh; git init -q; git add .");
    static const char tune[] = "autotune --knob A=1,2 --run 'sh main.sh' " COST "--json";
    succeed(tune);
    succeed("git add autotune.db");
    g_assert_cmpfloat(json_number_at(succeed(tune)->json, "trials"), ==, 0);
    succeed("echo 'echo cost -$A' >part.sh");
    g_assert_cmpfloat(json_number_at(succeed(tune)->json, "cost"), ==, -2);
}

TEST(program, a_value_stays_one_argument) {
    write_file("show.sh", "printf '[%s]' \"$@\" \"$V\" >>seen; echo >>seen\n");
    write_file("knob", "V=a b,$(touch x);*, 'c,d' ,,007,1/2,{V},-O2,3");
    const json_t *run =
        succeed("autotune --knob \"$(cat knob)\" --run 'sh show.sh {V} ${V} {print}' --json")->json;
    g_assert_cmpfloat(json_number_at(run, "time_ms"), >, 0);
    g_assert_cmpstr(
        succeed("sed 's/\\[${V}\\]\\[{print}\\]/ /' seen | sort -u")->out, ==,
        " []\n[$(touch x);*] [$(touch x);*]\n[-O2] [-O2]\n[007] [007]\n[1/2] [1/2]\n[3] [3]\n"
        "[a b] [a b]\n[c,d] [c,d]\n[{V}] [{V}]\n");
    g_assert_false(g_file_test("x", G_FILE_TEST_EXISTS));
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials WHERE workload LIKE '%show%'"), ==,
                    0);
}

static void expect_own_builds(const char *options) {
    succeed("rm -f autotune.db builds; autotune --knob A=1..4 --knob B=1..3 --parallel 3 " COST
            "%s",
            options);
    g_assert_cmpint(
        query_integer(
            "SELECT count(*) FROM trials WHERE cost = 10 * (config ->> 'A') + (config ->> 'B')"),
        ==, 12);
    g_assert_cmpstr(query("SELECT max(confirmed_cost) FROM trials"), ==, "11.0");
}

TEST(program, builds_stay_apart_and_are_not_repeated) {
    succeed("mkdir -p src/out; echo stale >src/out/made; echo 'echo cost $(cat src/out/made)$1' "
            ">run.sh");
    write_file("src/build.sh",
               "echo $A$(printenv B) >>\"$1/builds\"; echo $A >src/out/made; sleep 0.05\n");
    expect_own_builds("--build \"sh src/build.sh $PWD\" --run 'sh run.sh {B}'");
    g_assert_cmpstr(succeed("sort builds | xargs")->out, ==, "1 2 3 4\n");
    g_assert_cmpstr(read_file("src/out/made"), ==, "stale\n");
    write_file("shared.in", "echo cost VALUE$B\n");
    expect_own_builds("--build \"sh -c 'sed s/VALUE/{A}/ shared.in >$PWD/shared.sh; sleep 0.05'\" "
                      "--run \"sh $PWD/shared.sh\"");
    succeed("cd src; autotune --knob A=1,2 --build 'cp ../shared.in {A}.in' --run 'test -f {A}.in' "
            "--json | grep '\"failed\": 0'");
}

TEST(program, make_does_not_keep_an_old_product) {
    write_file("Makefile", "made: source\n\techo echo cost $(A)'$$B' >made\n");
    succeed("touch source; make A=9");
    expect_own_builds("--build make --run 'sh made'");
}

TEST(program, each_fault_is_typed_and_shows_the_output) {
    write_file("run.sh",
               "case $A in\n"
               "fine|unchecked|unbuilt) echo $A cost 1;;\n"
               "exits) echo last words; exit 3;;\n"
               "crashes) kill -SEGV $$;;\n"
               "hangs) echo waiting; (setsid sleep 987 & echo $! >$HERE/stray); sleep 987;;\n"
               "floods) yes;;\n"
               "silent) printf 'no\\0\\377thing';;\n"
               "*) echo cost $A;;\nesac\n");
    const outcome *run =
        succeed("HERE=$PWD autotune --knob "
                "A=fine,exits,crashes,hangs,floods,silent,nan,-inf,1x,unchecked,unbuilt "
                "--build 'test {A} != unbuilt' --run 'sh run.sh' --check 'grep -v unchecked' "
                "--timeout 2 " COST "--json");
    g_assert_cmpstr(json_text_at(config_of(run->json), "A"), ==, "fine");
    static const char *const expected[][2] = {
        {"exits", "run_error: the run ended with exit status 3; it printed: last words"},
        {"crashes", "crash: the run ended with signal 11"},
        {"hangs", "timeout: the run was stopped after 2 s (see --timeout); it printed: waiting"},
        {"floods",
         "endless_output: the run was stopped after 32 MiB of output; it printed: y\ny\n"},
        {"silent", "bad_metric: the run gave nothing that matches --metric; it printed: no"},
        {"nan", "bad_metric: the run gave the cost 'nan'"},
        {"-inf", "bad_metric: the run gave the cost '-inf'"},
        {"1x", "bad_metric: the run gave the cost '1x'"},
        {"unchecked", "wrong_result: the check ended with exit status 1"},
        {"unbuilt", "build_error: the build ended with exit status 1; it printed nothing"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_contains(
            query(format("SELECT status || ': ' || message FROM trials WHERE config ->> 'A' = '%s'",
                         expected[i][0])),
            expected[i][1]);
    succeed("! grep -q sleep /proc/$(cat stray)/cmdline");
    assert_contains(
        shell("autotune --knob A=1 --build 'sleep 987' --build-timeout 0.1 --run true")->err,
        "the build was stopped after 0.1 s");
    run = shell("autotune --knob A=1,2 --build ./missing --run true");
    assert_contains(run->err, "the build did not start");
    g_assert_cmpint(run->status, ==, 1);
}

TEST(program, mistakes_are_refused) {
    static const char *const cases[][2] = {
        {"--knob A=1,2", "say how to run"},
        {"--run true", "nothing to tune"},
        {"--knob A --run true", "as in A=1..64"},
        {"--knob A=9..1 --run true", "no values"},
        {"--knob A=1..9999999999 --run true", "at most"},
        {"--knob A=1 --knob A=2 --run true", "already in use"},
        {"--knob A=1 --run 'echo {B}'", "{B}, and there is no knob"},
        {"--knob A=1 --run 'echo {a}'", "{a}, and there is no knob"},
        {"--knob A=1 --run 'echo \"'", "check its quotes"},
        {"--knob A=1 --run true --metric '('", "--metric"},
        {"--knob A=1 --run true --metric x", "in a group"},
        {"--knob A=1 --run true --maximize", "need a --metric"},
        {"--knob A=1 --run true --require 'A > 1'", "meets 'A > 1'"},
        {"--knob A=1 --run true --require 'C > 1'", "unknown name C"},
        {"--knob A=1 --run true --task dense", "--task is for kernels"},
        {"--knob A=1 --run true --launcher env", "put that command in --run"},
        {"emit --name x -o x.c", "end -o in .h"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const outcome *run = shell("autotune %s", cases[i][0]);
        assert_contains(run->err, cases[i][1]);
        g_assert_cmpint(run->status, ==, 2);
    }
    g_assert_false(g_file_test("autotune.db", G_FILE_TEST_EXISTS));
}
