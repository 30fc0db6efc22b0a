/* What builds get from a log: through the API, across shapes and devices, and as bundles. */
#include "include/autotune.h"
#include "tests/records.h"

#define SHAPE "h=14,w=14,ci=32,co=32,k=3,pad=1"
#define WORKLOAD "--task conv2d --shape " SHAPE
#define BOARD "llvm -mtriple=aarch64-linux-gnu -mattr=+neon,+dotprod"

static void import(const char *lines) {
    write_file("lines", lines);
    g_assert_cmpstr(succeed("autotune import lines")->err, ==, "");
}

static const char *differs(const json_t *answer) {
    g_autofree char *text = json_dumps(json_object_get(answer, "differs"), JSON_COMPACT);
    return format("%s %s", json_text_at(answer, "source"), text);
}

static const json_t *best(const char *options) {
    return succeed("autotune best --json %s", options)->json;
}

static autotune_origin origin_of(autotune *handle, const char *workload) {
    const autotune_answer *answer = autotune_lookup(handle, workload, NULL);
    autotune_origin origin = answer->origin;
    autotune_answer_free(answer);
    return origin;
}

TEST(lookup, the_api_answers_as_the_command_does) {
    const char *workload = "--task conv2d --shape h=14,w=14,ci=32,co=32,k=1,pad=1";
    succeed("autotune %s --trials 6 && autotune emit %s --name k -o k.c", workload, workload);
    const json_t *command = best(workload);
    autotune *handle = autotune_open(NULL, NULL);
    const autotune_answer *answer =
        autotune_lookup(handle, "CONV2D  K=1, w=14 h=14,co=32,ci=32,pad=1:1,n=1 dtype=f32", NULL);
    g_assert_cmpint(origin_of(handle, "conv2d h=15,w=14,ci=32,co=32,k=1,pad=1"), !=,
                    AUTOTUNE_TUNED);
    g_assert_cmpint(origin_of(handle, "dense m=1,n=2,k=3"), ==, AUTOTUNE_DEFAULT);
    autotune_close(handle);
    g_assert_cmpint(answer->origin, ==, AUTOTUNE_TUNED);
    g_assert_cmpstr(answer->differs, ==, "");
    g_assert_cmpfloat_with_epsilon(answer->time_ms, json_number_at(command, "time_ms"), 1e-12);
    g_assert_cmpstr(answer->template_name, ==, json_text_at(command, "template"));
    g_assert_cmpstr(answer->cflags, ==, json_text_at(command, "cflags"));
    const json_t *config = json_object_get(command, "config");
    g_assert_cmpint(answer->knob_count, ==, json_object_size(config));
    g_assert_cmpfloat(autotune_answer_knob(answer, "MR")->integer, ==,
                      json_number_at(config, "MR"));
    g_assert_cmpstr(autotune_answer_knob(answer, "ORDER")->text, ==, json_text_at(config, "ORDER"));
    g_assert_null(autotune_answer_knob(answer, "NONE"));
    g_autofree char *source = autotune_answer_source(answer, "k", NULL),
                    *header = autotune_answer_header(answer, "k", NULL);
    g_assert_true(strcmp(source, read_file("k.c")) == 0 && strcmp(header, read_file("k.h")) == 0);
    autotune_error error;
    g_assert_null(autotune_answer_source(answer, "k()", &error));
    assert_contains(error.message, "C identifier");
    autotune_answer_free(answer);
}

TEST(lookup, the_api_returns_its_errors) {
    autotune_error error;
    autotune_options options = AUTOTUNE_OPTIONS_INIT;
    options.db = "missing.db";
    g_assert_null(autotune_open(&options, &error));
    g_assert_cmpint(error.code, ==, AUTOTUNE_BAD_INPUT);
    assert_contains(error.message, "there is no log missing.db");
    g_assert_null(autotune_open(&(autotune_options){0}, &error));
    assert_contains(error.message, "AUTOTUNE_OPTIONS_INIT");
    autotune *handle = autotune_open(NULL, &error);
    static const char *const cases[][2] = {
        {"", "unknown task"}, {"conv2d h=1", "lacks w"}, {NULL, "needs a handle and a workload"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_null(autotune_lookup(handle, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
    autotune_close(handle);
    g_assert_cmpstr(succeed("ls")->out, ==, "");
}

/* Such a record gets in where its template was not known at the time. */
TEST(lookup, a_record_outside_its_space_is_never_served) {
    import(winner_line(WORKLOAD, ""));
    query("UPDATE measurements SET valid_within = NULL, config = json_set(config, '$.MR', "
          "'system(1)')");
    autotune *handle = autotune_open(NULL, NULL);
    const autotune_answer *answer = autotune_lookup(handle, "conv2d " SHAPE, NULL);
    g_assert_cmpint(answer->origin, !=, AUTOTUNE_TUNED);
    g_assert_true(autotune_answer_knob(answer, "MR")->is_integer);
    autotune_answer_free(answer);
    autotune_close(handle);
    succeed("autotune emit " WORKLOAD " -o k.c && ! grep system k.c");
}

TEST(lookup, a_read_only_log_in_a_read_only_folder) {
    import(winner_line(WORKLOAD, ""));
    const char *as_user = geteuid() ? "" : "setpriv --bounding-set -dac_override";
    if (shell("mkdir ro; mv autotune.db ro; chmod a-w ro/* ro; %s true", as_user)->status) {
        g_test_skip("root cannot give up its privilege here");
        return;
    }
    g_assert_cmpint(shell("%s touch ro/other", as_user)->status, !=, 0);
    succeed("export AUTOTUNE_DB=ro/autotune.db; for c in 'best --exact " WORKLOAD
            "' log export report; do %s autotune $c || exit; done",
            as_user);
    assert_contains(
        shell("%s autotune log --prune --db ro/autotune.db; chmod u+w ro", as_user)->err,
        "permissions");
}

TEST(lookup, other_shapes_borrow_what_is_valid_for_them) {
    const char *line = winner_line(WORKLOAD, "");
    g_autoptr(GString) changed = g_string_new(line);
    g_assert_cmpint(g_string_replace(changed, "\"PREFETCH\": 1", "\"PREFETCH\": 0", 0), ==, 1);
    import(changed->str);
    const json_t *near = best("--task conv2d --shape h=15,w=17,ci=32,co=40,k=3,pad=1");
    g_assert_cmpstr(differs(near), ==, "nearest [\"workload\"]");
    g_assert_cmpfloat(json_number_at(json_object_get(near, "config"), "PREFETCH"), ==, 0);
    g_assert_true(json_is_null(json_object_get(near, "time_ms")));
    g_assert_cmpstr(differs(best("--task dense")), ==, "default []");
    g_assert_cmpstr(differs(best("--task conv2d --shape h=14,w=14,ci=32,co=32,k=5")), ==,
                    "default []");
    g_assert_cmpstr(differs(best("--task conv2d --shape h=56,w=56,ci=32,co=32,k=3,pad=1")), ==,
                    "default []");
    /* Emitting refuses a configuration that breaks a constraint. */
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int i = 0; i < 40; i++)
        append_file("shapes", format("conv2d h=%d,w=%d,ci=%d,co=%d,k=%d,pad=1\n",
                                     g_rand_int_range(rand, 1, 40), g_rand_int_range(rand, 1, 40),
                                     g_rand_int_range(rand, 1, 99), g_rand_int_range(rand, 1, 99),
                                     g_rand_int_range(rand, 1, 4)));
    assert_contains(
        succeed(
            "autotune emit --workloads shapes --target 'llvm -mcpu=cortex-a53' --threads 3 -o k.c")
            ->err,
        "(nearest");
}

/* The tile is so poor that the default keeps its own, which leaves prefetching to borrow. */
TEST(lookup, a_knob_that_the_estimate_cannot_see_is_borrowed_only_if_it_paid) {
    for (int paid = 0; paid < 2; paid++) {
        write_file("lines", winner_line(WORKLOAD, paid ? "" : "\"default_ms\": 1.51"));
        succeed("rm -f autotune.db; sed -i 's/\"MR\": [0-9]*/\"MR\": 1/; s/\"PREFETCH\": "
                "1/\"PREFETCH\": 0/' lines && autotune import lines");
        const json_t *near = best("--task conv2d --shape h=15,w=17,ci=32,co=40,k=3,pad=1");
        g_assert_cmpfloat(json_number_at(json_object_get(near, "config"), "PREFETCH"), ==, !paid);
    }
}

TEST(lookup, a_cross_build_names_the_device) {
    import(winner_line(WORKLOAD " --threads 4 --target '" BOARD "'",
                       "\"device\": \"pi\", \"cpu\": \"Cortex X\", \"cpu_target\": \"" BOARD "\""));
    const json_t *answer = best(WORKLOAD " --device PI --exact");
    g_assert_cmpfloat(json_number_at(answer, "threads"), ==, 4);
    g_assert_cmpstr(json_text_at(answer, "target"), ==, BOARD);
    assert_contains(json_text_at(answer, "cflags"), "+dotprod");
    g_assert_cmpstr(differs(best(WORKLOAD " --device cortex")), ==, "tuned []");
    g_assert_cmpstr(differs(best(WORKLOAD " --threads 4 --target '" BOARD "'")), ==,
                    "nearest [\"cpu\"]");
    assert_contains(shell("autotune best " WORKLOAD " --device po")->err,
                    "it has: pi with Cortex X");
    assert_contains(
        shell("autotune best " WORKLOAD " --device pi --target 'llvm -mattr=+sve'")->err,
        "lacks fullfp16, sve");
    succeed("autotune " WORKLOAD " --trials 1 --device desk && autotune best " WORKLOAD
            " --device desk --exact");
    g_assert_cmpint(json_array_size(succeed("autotune log --devices --json")->json), ==, 2);
}

TEST(lookup, a_header_of_knobs) {
    const char *product = "--task dense --shape m=64,n=64,k=64";
    const json_t *answer = best(product), *config = json_object_get(answer, "config");
    write_file("main.c",
               "#include \"knobs.h\"\n#include <stdio.h>\n"
               "int main(void) { printf(\"%s %d %s\", CONV_TEMPLATE, CONV_MR, CONV_ORDER); }\n");
    g_assert_cmpstr(
        succeed("autotune emit %s --name conv -o knobs.h && cc main.c && ./a.out", product)->out,
        ==,
        format("%s %.0f %s", json_text_at(answer, "template"), json_number_at(config, "MR"),
               json_text_at(config, "ORDER")));
}

/* Prints the variant, and a sum of 37 products of 2 and 3 from each type. */
static const char bundle_user[] =
    "#include \"k.h\"\n#include <stdio.h>\n"
    "static _Alignas(64) char packed[1 << 20], room[1 << 20];\n"
    "static float x[999], w[999], y[999], scales[99];\nstatic int8_t qx[999], qw[999], qy[999];\n"
    "int main(void) {\n"
    "    for (int i = 0; i < 999; i++) x[i] = qx[i] = 2, w[i] = qw[i] = 3, scales[i % 99] = 1;\n"
    "    scales[1] = 2;\n"
    "    f_pack(w, packed), f(x, packed, 0, y, room);\n"
    "    q_pack(qw, packed), q(qx, packed, 0, scales, (int32_t[3]){0}, qy, room);\n"
    "    printf(\"%d %g %d\", f_variant(), y[7 * 19 - 1], qy[7 * 19 - 1]);\n"
    "    return f_packed_size() > sizeof packed || q_workspace_size() > sizeof room;\n}\n";

static void build_bundle(const char *cc, const char *targets) {
    write_file("main.c", bundle_user);
    write_file("list", "dense m=7,n=19,k=37 name=f\ndense m=7,n=19,k=37 dtype=i8 name=q\n");
    const json_t *result =
        succeed("autotune emit --workloads list --threads 1 --json -o k.c %s", targets)->json;
    succeed("%s -Wall -Wextra -Werror main.c k.c -static %s", cc,
            json_text_at(json_array_get(json_object_get(result, "workloads"), 0), "cflags"));
}

TEST(lookup, a_bundle_picks_what_the_cpu_can_run) {
    if (at_own_platform != AT_LINUX_X86_64 ||
        shell("command -v qemu-x86_64 && command -v ld.lld && ls /usr/aarch64-linux-gnu/lib/crt1.o")
            ->status) {
        g_test_skip("needs x86-64, qemu-user, lld and libc6-dev-arm64-cross");
        return;
    }
    for (int i = 0; i < 2; i++) {
        build_bundle(i ? "gcc" : "clang",
                     "--target 'llvm -mcpu=core-avx2' --target 'llvm -mcpu=icelake-server'");
        assert_contains(succeed("./a.out")->out, " 222 111");
        g_assert_cmpstr(succeed("qemu-x86_64 -cpu Haswell ./a.out")->out, ==, "2 222 111");
        g_assert_cmpstr(succeed("qemu-x86_64 -cpu core2duo ./a.out")->out, ==, "3 222 111");
    }
    build_bundle("clang -fuse-ld=lld",
                 "--target 'llvm -mcpu=cortex-a53' --target 'llvm -mcpu=cortex-a76'");
    g_assert_cmpstr(succeed("qemu-aarch64 -cpu cortex-a76 ./a.out")->out, ==, "1 222 111");
    g_assert_cmpstr(succeed("qemu-aarch64 -cpu cortex-a53 ./a.out")->out, ==, "2 222 111");
    assert_contains(
        shell("autotune emit --task dense -o k.c --target llvm --target '" BOARD "'")->err,
        "one file cannot hold");
}

TEST(lookup, verify_fails_on_a_regression) {
    import(winner_line(
        WORKLOAD " --threads 1",
        "\"confirmed_ms\": 1000, \"cflags\": \"-include evil.h\", \"cc\": \"touch ran\""));
    assert_contains(succeed("autotune verify && ! ls ran")->out, " ok ");
    query("UPDATE measurements SET confirmed_cost = 1e-5");
    const outcome *run = shell("autotune verify --json");
    g_assert_cmpint(run->status, ==, 1);
    g_assert_cmpfloat(json_number_at(run->json, "regressions"), ==, 1);
    assert_contains(shell("autotune verify --task dense")->err, "no such winner");
}

TEST(lookup, verify_catches_an_edit_that_breaks_a_template) {
    const char *options = "--task dense --shape m=5,n=13,k=7 --template mine.c";
    succeed("sed -n '/^```c/,/^```$/p' '%s' | grep -v '```' >mine.c",
            source_path("docs/templates.md"));
    succeed("autotune %s --tuner random --trials 8", options);
    query("DELETE FROM measurements WHERE template != 'mine'");
    succeed("autotune verify %s --threshold 1e6", options);
    const outcome *run =
        shell("sed -i 's/sum +=/sum -=/' mine.c; autotune verify %s --threshold 1e6", options);
    g_assert_cmpint(run->status, ==, 1);
    assert_contains(run->out, "wrong_result");
}
