/* A lab in good health: setting it up, tuning in it, and what it refuses. */
#include "rpc/answerer.h"
#include "rpc/caller.h"
#include "rpc/wire.h"
#include "tests/lab.h"

static void expect_refusal(const char *command, int status, const char *part) {
    const outcome *run = shell("autotune %s", command);
    assert_contains(run->err, part);
    g_assert_cmpint(run->status, ==, status);
}

TEST(lab, a_run_is_logged_under_its_key) {
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(2);
    write_file("list", "conv2d h=9,w=9,ci=8,co=8,k=3\ndense m=9,n=9,k=9\n");
    const json_t *run =
        succeed("autotune --workloads list --rpc-key board --trials 40 --json")->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, 40);
    g_assert_cmpint(
        query_integer("SELECT count(*) FROM trials WHERE status = 'ok' AND device = 'board'"), ==,
        40);
    succeed("autotune emit --workloads list --rpc-key board --exact -o k.c && autotune best "
            "--workloads list --device board --exact");
    succeed("autotune verify --rpc-key board --threshold 9999");
    const json_t *devices = succeed("autotune devices --json")->json;
    double trials = 0;
    g_assert_cmpint(json_array_size(devices), ==, 2);
    for (size_t i = 0; i < 2; i++) {
        g_assert_cmpstr(json_text_at(json_array_get(devices, i), "key"), ==, "board");
        g_assert_cmpstr(json_text_at(json_array_get(devices, i), "state"), ==, "idle");
        trials += json_number_at(json_array_get(devices, i), "trials");
    }
    g_assert_cmpfloat(trials, >=, 40);
    assert_contains(succeed("autotune devices")->out, query("SELECT cpu FROM trials"));
}

TEST(lab, mistakes_are_named) {
    g_auto(test_lab) lab = lab_start(1);
    expect_refusal(TINY " --rpc-key bored", 2, "no worker has the key 'bored'; the lab has: board");
    expect_refusal(TINY " --lab lab/lab.json", 2, "--rpc-key; the lab has: board");
    expect_refusal(format(TINY " --rpc-key board --rpc-tracker 127.0.0.1:%d", free_port()), 1,
                   "is unreachable");
    expect_refusal(TINY " --rpc-key board --target 'llvm -mtriple=riscv64-linux-gnu'", 2,
                   "riscv64");
    expect_refusal("worker --key 'a b'", 2, "a key has 1 to 64");
    expect_refusal("devices --tracker :", 2, "no tracker's address");
    expect_refusal("devices --lab lab/server.json", 2, "is no lab file");
    expect_refusal("tracker --dir lab", 1, "is running in lab already");
    expect_refusal(format("tracker --dir other --port %d", lab.port), 1, "Address already in use");
    succeed("sed 's/\"secret\": \"/&x/' lab/lab.json >wrong.json; chmod 644 wrong.json");
    expect_refusal("worker --key a --lab wrong.json", 1, "refuses the lab file's secret");
    expect_refusal("devices --lab wrong.json", 1, "chmod 600");
    g_assert_false(g_file_test("autotune.db", G_FILE_TEST_EXISTS));
}

TEST(lab, it_is_private_and_its_secret_can_change) {
    g_auto(test_lab) lab = lab_start(0);
    GPid worker = lab_start_worker(&lab, "", "");
    g_assert_cmpstr(succeed("stat -c %%a lab lab/*.json lab/key.pem")->out, ==,
                    "700\n600\n600\n600\n");
    assert_contains(read_file("tracker.err"), format("connections on 127.0.0.1:%d", lab.port));
    assert_contains(read_file("tracker.err"), "TLS required");
    succeed("cp -p lab/lab.json old.json");
    lab_kill(&lab, lab.tracker);
    lab_start_tracker(&lab, "", "--rotate");
    g_assert_cmpint(lab_await(&lab, worker), ==, 1);
    assert_contains(succeed("cat worker*.err")->out, "refuses the lab file's secret");
    expect_refusal("devices --lab old.json", 1, "secret");
    succeed("autotune devices && mv lab/lab.json old.json");
    lab_kill(&lab, lab.tracker);
    succeed("rm lab/*.pem");
    lab_start_tracker(&lab, "", "");
    expect_refusal("devices --lab old.json", 1, "the certificate at");
}

TEST(lab, a_runner_is_confined) {
    g_auto(test_lab) lab = lab_start(0);
    lab_start_worker(&lab, "env PRIVATE=1", "--memory 0.1 --timeout 1");
    succeed("autotune " TINY " --rpc-key board --template $TEMPLATES/nosy.c --tuner gridsearch "
            "--trials 99 --timeout 500");
    const char *statuses = query("SELECT group_concat(status) FROM (SELECT status FROM trials "
                                 "WHERE template = 'nosy' ORDER BY config)");
#ifdef __SANITIZE_ADDRESS__ /* its malloc aborts where another returns NULL */
    g_assert_cmpstr(statuses, ==, "ok,ok,crash,timeout,crash");
#else
    g_assert_cmpstr(statuses, ==, "ok,ok,ok,timeout,crash");
#endif
    g_assert_cmpstr(succeed("find . -name litter")->out, ==, "");
}

TEST(lab, conv2d_is_tuned_for_arm_and_unlike_devices_stay_apart) {
    if (lacks(NEEDS_ARM))
        return;
    g_auto(test_lab) lab = lab_start(1);
    for (int i = 0; i < 2; i++)
        lab_start_worker(&lab, "",
                         "--launcher 'qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu'");
    const char *workload = "--task conv2d --shape h=12,w=12,ci=8,co=12,k=3,pad=1 --rpc-key board";
    const outcome *run = succeed("autotune %s --trials 8 --json", workload);
    assert_contains(run->err, "only the 2 of 3");
    assert_contains(json_text_at(run->json, "target"), "aarch64");
    g_assert_cmpstr(query("SELECT count(*) || ' ' || count(DISTINCT cpu) FROM trials WHERE status "
                          "= 'ok' AND error > 0"),
                    ==, "8 1");
    succeed("autotune emit %s --exact -o k.o && od -An -j18 -N1 -tu1 k.o | grep 183", workload);
}

TEST(lab, a_worker_offers_a_microcontroller_and_the_doctor_visits_it) {
    if (lacks(NEEDS_BOARD))
        return;
    g_auto(test_lab) lab = lab_start(0);
    assert_contains(shell("autotune doctor --lab lab/lab.json")->out, "failed  lab");
    lab_start_worker(&lab, "", "--board mps2-an386");
    const json_t *run = succeed("autotune " TINY " --rpc-key board --trials 2 --json")->json;
    g_assert_cmpstr(json_text_at(run, "metric"), ==, "min instructions");
    g_assert_cmpfloat(json_number_at(run, "failed"), ==, 0);
    assert_contains(succeed("autotune doctor --lab lab/lab.json")->out,
                    "ok      kernel   board: c:");
}

TEST(lab, a_large_library_crosses_in_chunks) {
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(1);
    write_file(
        "large.c",
        "#pragma autotune task dense\n#pragma autotune knob A 1..3 runtime\n#include \"plain.h\"\n"
        "static volatile char table[3000000] = {1, [2999999] = 2};\n"
        "void kernel(const float *i, const void *p, const float *b, float *o, void *w) {\n"
        "    if (A && table[0] + table[2999999] == 3) multiply(i, p, o, 0, W * CO);\n}\n");
    succeed("cp $TEMPLATES/plain.h .; autotune " TINY
            " --rpc-key board --template large.c --tuner gridsearch --trials 99");
    g_assert_cmpint(
        query_integer("SELECT count(*) FROM trials WHERE template = 'large' AND status = 'ok'"), ==,
        3);
}

TEST(lab, a_users_kernel_takes_its_inputs_along) {
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(1);
    write_file(
        "count.c",
        "#pragma autotune in uint8_t x[3000000]\n#pragma autotune out int y[1]\n"
        "#pragma autotune knob A 1..9\n#pragma autotune cost maximize points\nstatic int last;\n"
        "void reference(const uint8_t *x, int *y) { *y = x[0]; }\n"
        "void kernel(const uint8_t *x, int *y) { *y = x[0]; last = x[2999999]; }\n"
        "double cost(void) { return A * last; }\n");
    succeed("(printf \"\\223NUMPY\\1\\0\\100\\0%%-64s\" "
            "\"{'descr':'|u1','fortran_order':False,'shape':(3000000,)}\";"
            "head -c 2999999 /dev/zero; printf '\\7') >x.npy");
    const json_t *run =
        succeed("autotune --template count.c --input x=x.npy --rpc-key board --json")->json;
    g_assert_cmpfloat(json_number_at(run, "cost"), ==, 63);
}

TEST(lab, a_program_is_built_here_and_run_there) {
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(2);
    write_file("source", "#!/bin/sh\n[ ! -e source ] && [ -z \"$SECRET$AUTOTUNE_LAB\" ] && echo "
                         "$(cat data/deep/digit)VALUE$B\n");
    succeed("mkdir -p data/deep; echo 7 >data/deep/digit; touch data/empty");
    const json_t *run = succeed("SECRET=1 autotune --knob A=1..4 --knob B=1..3 --rpc-key board "
                                "--name p --maximize --metric '(.+)' "
                                "--build 'sh -c \"sed s/VALUE/{A}/ source >made\"' --run './made "
                                "data' --check 'grep -v 743' --json")
                            ->json;
    g_assert_cmpfloat(json_number_at(run, "trials"), ==, 12);
    g_assert_cmpfloat(json_number_at(run, "failed"), ==, 1);
    g_assert_cmpfloat(json_number_at(run, "cost"), ==, 742);
    g_assert_cmpstr(succeed("autotune best --name p --device board --get B")->out, ==, "2\n");
}

static at_caller *open_caller(void) {
    g_autoptr(at_lab_file) file = at_lab_file_read("lab/lab.json", NULL, NULL);
    at_caller *caller = at_caller_open(file, NULL);
    g_assert_nonnull(caller);
    return caller;
}

static const char *reply_to(at_caller *caller, const char *pool, const char *job) {
    static int number;
    at_caller_call(caller, 0);
    natsConnection_PublishString(caller->link->connection,
                                 format(AT_JOB_PREFIX "%s.%s.%d", pool, caller->link->id, ++number),
                                 job);
    g_autoptr(json_t) reply = NULL;
    while (!(reply = at_caller_next(caller)))
        g_assert_cmpint(g_poll(&(GPollFD){caller->news, G_IO_IN, 0}, 1, 30000), ==, 1);
    g_autofree char *text = json_dumps(reply, 0);
    return format("%s", text);
}

TEST(lab, malformed_jobs_are_refused) {
    static const char sound[] =
        "{\"version\":104,\"subject\":\"s\",\"harness\":null,\"bytes\":0,\"tolerance\":0,"
        "\"timeout\":0,\"cutoff_ms\":null,"
        "\"cold\":false,\"threads\":1,\"errands\":[{\"heat_seconds\":null,\"losses\":0,"
        "\"entrants\":"
        "[{\"library\":\"../x\",\"symbol\":\"k\",\"pack_varies\":false,\"values\":[]}]}]}";
    static const char *const changes[][3] = {
        {"null", "null", "lacks_blob"},
        {"104", "999", "version 999 of the lab's messages"},
        {"{", "[", "no JSON object"},
        {"\"k\"", "\"k\\n0 load 9\"", "symbol is out of range"},
        {"\"threads\":1", "\"threads\":0", "threads is out of range"},
        {"\"losses\"", "\"l\"", "losses"}};
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(1);
    g_autoptr(at_caller) caller = open_caller();
    const char *pool = NULL;
    while (!pool) {
        g_autoptr(GPtrArray) devices = at_caller_survey(caller, 0.1);
        pool = devices->len ? format("%s", ((at_lab_device *)g_ptr_array_index(devices, 0))->pool)
                            : NULL;
    }
    for (guint i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(GString) job = g_string_new(sound);
        g_string_replace(job, changes[i][0], changes[i][1], 1);
        assert_contains(reply_to(caller, pool, job->str), changes[i][2]);
    }
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int i = 0; i < 300; i++) {
        g_autofree char *job = g_strdup(sound);
        job[g_rand_int_range(rand, 0, sizeof sound - 1)] =
            "09-\"{}[],:ex"[g_rand_int_range(rand, 0, 12)];
        g_assert_null(strstr(reply_to(caller, pool, job), "results"));
    }
    succeed("autotune " TINY " --rpc-key board --trials 1");
}

static void listen_slowly(natsMsg *message, void *data) {
    (void)message;
    g_atomic_int_inc((int *)data);
    g_usleep(G_USEC_PER_SEC / 10);
    g_atomic_int_inc((int *)data);
}

TEST(lab, closing_waits_for_a_listener_and_frees_its_backlog) {
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(0);
    at_caller *caller = open_caller();
    int starts_and_ends = 0;
    at_link_listen(caller->link, AT_ROLL_SUBJECT, listen_slowly, &starts_and_ends);
    for (int i = 0; i < 100; i++)
        at_caller_call(caller, 0);
    while (!g_atomic_int_get(&starts_and_ends))
        g_usleep(1000);
    at_caller_close(caller);
    g_assert_cmpint(starts_and_ends % 2, ==, 0);
}

TEST(lab, a_worker_of_another_version_is_named) {
    [[maybe_unused]] g_auto(test_lab) lab = lab_start(0);
    at_caller *caller = open_caller();
    at_answerer *impostor = at_answerer_new(caller->link, &(at_lab_device){7, "board", "old-pi"});
    expect_refusal(TINY " --rpc-key board", 1, "the worker old-pi has version 7");
    assert_contains(succeed("autotune devices")->out, "other_version");
    at_caller_close(caller);
    at_answerer_free(impostor);
}
