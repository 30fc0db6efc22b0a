/* What labs do to a run, which must still log each trial exactly once. */
#include "tests/lab.h"

enum { TRIALS = 24 };

static GPid start_user(test_lab *lab, const char *prefix, const char *name, const char *flags) {
    return lab_run(lab, name,
                   format("%s autotune " TINY " --rpc-key board --template $TEMPLATES/eventful.c "
                          "--tuner gridsearch --trials 999 --timeout 100 --json --db %s.db "
                          "--cflags \"-DFOLDER='\\\"$PWD\\\"' %s\"",
                          prefix, name, flags));
}

/* Returns the worker that is in the middle of the trial. */
static GPid await_stall(void) {
    wait_until("test -e stalled");
    return (GPid)g_ascii_strtoll(succeed("sed -n 's/^5 //p' runs")->out, NULL, 10);
}

static void expect_each_once(test_lab *lab, GPid user, const char *name, int failures) {
    if (lab_await(lab, user))
        g_error("%s", read_file(format("%s.err", name)));
    const json_t *result = succeed("cp %s.db autotune.db; cat %s.out", name, name)->json;
    g_assert_cmpfloat(json_number_at(result, "failed"), ==, failures);
    g_assert_true(json_is_true(json_object_get(result, "confirmed")));
    g_assert_cmpfloat(query_integer("SELECT count(*) FROM trials"), ==,
                      json_number_at(result, "trials"));
    g_assert_cmpstr(
        query("SELECT count(*) || ' ' || count(DISTINCT config) || ' ' || sum(status = 'ok') "
              "FROM trials WHERE template = 'eventful'"),
        ==, format("%d %d %d", TRIALS, TRIALS, TRIALS - failures));
}

static void expect_run_again(test_lab *lab, GPid user) {
    expect_each_once(lab, user, "user", 0);
    succeed("test $(grep -c '^5 ' runs) -ge 2");
    g_assert_cmpint(query_integer("SELECT time_ms FROM trials WHERE config = '{\"A\":5}'"), <,
                    4000);
}

TEST(lab_faults, a_worker_is_killed) {
    g_auto(test_lab) lab = lab_start(2);
    GPid user = start_user(&lab, "", "user", "");
    lab_kill(&lab, await_stall());
    expect_run_again(&lab, user);
}

/* It thaws with a result in hand, of a run that took as long as the frost. */
TEST(lab_faults, the_only_worker_is_frozen) {
    g_auto(test_lab) lab = lab_start(1);
    GPid user = start_user(&lab, "", "user", ""), worker = await_stall();
    kill(worker, SIGSTOP);
    wait_until("grep -q 'have gone' user.err && sleep 1 && touch go");
    kill(worker, SIGCONT);
    expect_run_again(&lab, user);
}

TEST(lab_faults, a_worker_is_restarted) {
    g_auto(test_lab) lab = lab_start(1);
    GPid user = start_user(&lab, "", "user", ""), worker = await_stall();
    kill(worker, SIGTERM);
    g_assert_cmpint(lab_await(&lab, worker), ==, 0);
    lab_start_worker(&lab, "", "");
    expect_run_again(&lab, user);
}

TEST(lab_faults, all_workers_are_gone_for_a_while) {
    g_auto(test_lab) lab = lab_start(0);
    GPid workers[] = {lab_start_worker(&lab, "", ""), lab_start_worker(&lab, "", "")};
    GPid user = start_user(&lab, "", "user", "");
    await_stall();
    for (guint i = 0; i < G_N_ELEMENTS(workers); i++)
        lab_kill(&lab, workers[i]);
    wait_until("grep -q \"the workers of 'board' have gone\" user.err");
    lab_start_worker(&lab, "", "");
    expect_run_again(&lab, user);
}

TEST(lab_faults, the_tracker_is_killed_and_restarted) {
    g_auto(test_lab) lab = lab_start(2);
    GPid user = start_user(&lab, "", "user", "");
    await_stall();
    lab_kill(&lab, lab.tracker);
    wait_until("grep -q 'is unreachable' user.err");
    lab_start_tracker(&lab, "", "");
    expect_run_again(&lab, user);
}

TEST(lab_faults, a_board_behind_a_launcher_reboots) {
    g_auto(test_lab) lab = lab_start(0);
    write_file("reach", "#!/bin/sh\ntest ! -e down && exec \"$@\"\n");
    succeed("chmod +x reach");
    lab_start_worker(&lab, "", "--launcher ./reach");
    GPid user = start_user(&lab, "", "user", "");
    await_stall();
    succeed("touch down; kill -9 $(grep '^5 ' runs | cut -d' ' -f3)");
    wait_until("autotune devices | grep -q offline");
    succeed("rm down");
    expect_run_again(&lab, user);
}

TEST(lab_faults, one_worker_is_out_of_order) {
    g_auto(test_lab) lab = lab_start(0);
    succeed("mkdir doomed; touch go");
    lab_start_worker(&lab, "env TMPDIR=doomed", "");
    succeed("rm -r doomed");
    GPid user = start_user(&lab, "", "user", "");
    wait_until("grep -q 'cannot make a folder' worker*.err");
    lab_start_worker(&lab, "", "");
    expect_each_once(&lab, user, "user", 0);
}

static const char *enter(GPid process) {
    wait_until(format("grep -qx sleep /proc/%d/comm", process));
    return format("nsenter -t %d -U -n --preserve-credentials", process);
}

/* Packets vanish, and neither end is told. */
TEST(lab_faults, the_network_is_partitioned) {
    if (shell("PATH=$PATH:/usr/sbin unshare -Urn ip link add name va type veth peer name vb")
            ->status) {
        g_test_skip("needs iproute2, and namespaces of users and networks");
        return;
    }
    g_auto(test_lab) lab = lab_new();
    const char *office = enter(lab_run(&lab, "office", "unshare -Urn sleep 999"));
    GPid far = lab_run(&lab, "field", format("%s unshare -n sleep 999", office));
    const char *field = enter(far);
    succeed("%s sh -c 'ip link set lo up && ip link add name va type veth peer name vb netns %d && "
            "ip addr add 10.9.0.1/24 dev va && ip link set va up' && "
            "%s sh -c 'ip addr add 10.9.0.2/24 dev vb && ip link set vb up'",
            office, far, field);
    lab_start_tracker(&lab, office, "--host 10.9.0.1");
    lab_start_worker(&lab, field, "");
    GPid user = start_user(&lab, office, "user", "");
    await_stall();
    succeed("%s ip link set va down && touch go", office);
    wait_until("grep -q 'is unreachable' worker*.err && grep -q 'have gone' user.err");
    succeed("%s ip link set va up", office);
    expect_each_once(&lab, user, "user", 0);
    assert_contains(succeed("cat worker*.err")->out, "the tracker is back");
}

TEST(lab_faults, a_job_kills_each_worker_that_takes_it) {
    g_auto(test_lab) lab = lab_start(4);
    expect_each_once(&lab, start_user(&lab, "", "user", "-DDEADLY"), "user", 1);
    assert_contains(query("SELECT status || message FROM trials WHERE config = '{\"A\":5}'"),
                    "crash3 workers in a row were lost");
    g_assert_cmpint(json_array_size(succeed("autotune devices --json")->json), ==, 1);
}

/* Each has the device for a job or two at a time. A third dies, and its job is dropped. */
static int queued_jobs(void) {
    return (int)json_number_at(json_array_get(succeed("autotune devices --json")->json, 0),
                               "queue");
}

TEST(lab_faults, users_take_turns_and_outlive_each_other) {
    g_auto(test_lab) lab = lab_start(1);
    GPid doomed = start_user(&lab, "", "doomed", "");
    await_stall();
    int before = queued_jobs(); /* the stalled user may have another job waiting */
    GPid users[] = {start_user(&lab, "", "one", ""), start_user(&lab, "", "two", "")};
    wait_until(format("autotune devices --json | grep -q '\"queue\": [%d-9]'", before + 2));
    lab_kill(&lab, doomed);
    succeed("rm runs");
    expect_each_once(&lab, users[0], "one", 0);
    expect_each_once(&lab, users[1], "two", 0);
    g_assert_cmpstr(succeed("grep '^6 ' runs | sort -u | wc -l")->out, ==, "2\n");
    succeed("test $(cut -d' ' -f3 runs | uniq | wc -l) -ge 6"); /* each has a runner of its own */
    g_assert_cmpint(queued_jobs(), ==, 0);
}

TEST(lab_faults, a_node_of_three_is_killed) {
    g_auto(test_lab) lab = lab_start(0);
    lab_kill(&lab, lab.tracker);
    int ports[] = {lab.port, free_port(), free_port()},
        routes[] = {free_port(), free_port(), free_port()};
    GPid nodes[3];
    for (int i = 0; i < 3; i++) {
        write_file(
            format("node%d.conf", i),
            format("server_name: n%d, listen: 127.0.0.1:%d, jetstream { store_dir: store%d }\n"
                   "tls { cert_file: lab/certificate.pem, key_file: lab/key.pem }\n"
                   "authorization { user: tuner, password: sesame }\n"
                   "cluster { name: c, listen: 127.0.0.1:%d, routes: [\"nats://127.0.0.1:%d\", "
                   "\"nats://127.0.0.1:%d\"] }\n",
                   i, ports[i], i, routes[i], routes[(i + 1) % 3], routes[(i + 2) % 3]));
        nodes[i] = lab_run(&lab, format("node%d", i),
                           format("env PATH=$PATH:/usr/sbin nats-server -c node%d.conf", i));
    }
    succeed("sed -i 's/\"secret\": .*/\"user\": \"tuner\", \"secret\": \"sesame\",/' lab/lab.json");
    wait_until("grep -q 'metadata leader' node*.err");
    lab_start_worker(&lab, "", "");
    lab_start_worker(&lab, "", "");
    GPid user = start_user(&lab, "", "user", "");
    await_stall();
    lab_kill(&lab, nodes[0]); /* the one that they all know */
    succeed("touch go");
    expect_each_once(&lab, user, "user", 0);
}
