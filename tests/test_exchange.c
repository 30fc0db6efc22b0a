/* Listing, pruning, merging, exporting and importing. */
#include "tests/records.h"

#define WORKLOAD "--task conv2d --shape h=12,w=12,ci=16,co=16,k=3,pad=1"

static const char *counts(const outcome *run) {
    return format("%.0f %.0f %.0f", json_number_at(run->json, "added"),
                  json_number_at(run->json, "known"), json_number_at(run->json, "skipped"));
}

static const char *import(const char *lines) {
    write_file("lines", lines);
    return counts(succeed("autotune import lines --json"));
}

TEST(exchange, a_log_survives_export_and_merge) {
    succeed("autotune " WORKLOAD " --trials 8 && autotune " WORKLOAD " --trials 4 && "
            "autotune --task dense --shape m=2,n=3,k=4 --template $TEMPLATES/faulty.c --timeout "
            "0.2 --tuner random --trials 8");
    succeed("autotune export -o a.jsonl && autotune import a.jsonl --db b.db && autotune export "
            "--db b.db | cmp - a.jsonl");
    g_assert_cmpstr(counts(succeed("autotune merge autotune.db b.db --db c.db --json")), ==,
                    "20 20 0");
    g_assert_cmpstr(counts(succeed("autotune merge c.db --db c.db --json")), ==, "0 20 0");
    succeed("autotune export --db c.db | cmp - a.jsonl");
    const char *answer = succeed("autotune best " WORKLOAD " --exact --json")->out;
    succeed("cp autotune.db d.db; autotune log --prune --db d.db; tac a.jsonl | autotune import - "
            "--db e.db");
    for (const char *name = "bcde"; *name; name++)
        g_assert_cmpstr(succeed("autotune best " WORKLOAD " --json --db %c.db", *name)->out, ==,
                        answer);
    succeed("autotune log --prune");
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials WHERE task = 'conv2d'"), <=, 2);
}

#define WON(minute, ms)                                                                            \
    "\"judged_at\": \"2020-01-01T00:0" #minute ":00.000Z\", \"confirmed_ms\": " #ms

TEST(exchange, the_later_verdict_counts_in_any_order) {
    const char *states[] = {record_line(""), record_line(WON(1, 1.25)),
                            record_line("\"judged_at\": \"2020-01-01T00:02:00.000Z\", \"status\": "
                                        "\"crash\", \"time_ms\": null")};
    for (int order = 0; order < 6; order++) {
        g_unlink("autotune.db");
        import(format("%s%s%s", states[order / 2], states[(order / 2 + 1 + order % 2) % 3],
                      states[(order / 2 + 2 - order % 2) % 3]));
        g_assert_cmpstr(query("SELECT count(*) || status || ifnull(confirmed_ms, '') FROM trials"),
                        ==, "1crash");
    }
}

TEST(exchange, bad_lines_are_named_and_the_rest_is_kept) {
    static const char *const cases[][2] = {
        {"\"task\": \"pool\", \"template\": \"direct\"", "unknown task 'pool'"},
        {"\"workload\": \"m=0,n=1,k=1\"", "m must be"},
        {"\"threads\": 1.5", "whole number"},
        {"\"time_ms\": -1", "from 0 up"},
        {"\"time_ms\": null", "a time above 0"},
        {"\"time_ms\": \"2\"", "must be a number"},
        {"\"status\": \"fine\"", "unknown status"},
        {"\"config\": \"A=1\"", "no \"config\""},
        {"\"started_at\": \"today\"", "a time like"},
        {"\"target\": \"llvm -Xclang=x\"", "unknown target option"},
        {"\"confirmed_ms\": 1", "judged_at"}};
    append_file("lines", format("\xEF\xBB\xBF# a comment\r\n\r\n  %s%.90s\n", record_line(""),
                                record_line("")));
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        append_file("lines", record_line(cases[i][0]));
    append_file("lines", winner_line(WORKLOAD, "\"config\": {\"MR\": 999}"));
    append_file("lines", record_line("\"config\": {\"B\": 2, \"template\": 1}, \"novel\": [1]"));
    append_file("lines", record_line("\"config\": {\"template\": 1, \"B\": 2}"));
    const outcome *run = succeed("autotune import lines --json");
    g_assert_cmpstr(counts(run), ==, "2 1 13");
    g_auto(GStrv) lines = g_strsplit(run->err, "\n", -1);
    g_assert_cmpstr(lines[0], ==, "lines:4: skipped: it is not a whole JSON object");
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_contains(lines[i + 1], format("lines:%u: ", i + 5));
        assert_contains(lines[i + 1], cases[i][1]);
    }
    assert_contains(lines[12], "is not in the space of");
    g_assert_cmpint(shell("echo words | autotune import -")->status, ==, 2);
}

#define TENSORS(data, weights)                                                                     \
    "[[\"TENSOR\", [" data "], \"float32\"], [\"TENSOR\", [" weights "], \"float32\"], "
#define TVM(name, arguments, result)                                                               \
    "{\"input\": [\"llvm -keys=cpu\", \"" name "\", " arguments                                    \
    "], {}], \"config\": {}, \"result\": [" result ", 1, 1], \"version\": 0.2}\n"

static const char *const tvm_lines[][2] = {
    {TVM("conv2d_NCHWc.x86",
         TENSORS("1, 8, 9, 10",
                 "4, 8, 3, 1") "[2, 1], [1, 0, 2, 0], [1, 1], \"NCHW\", \"NCHW\", \"float32\"",
         "[0.002, 0.004], 0"),
     "conv2d h=9,w=10,ci=8,co=4,kh=3,kw=1,stride=2:1,pad=1:0:2:0 layout=nchw 3.0"},
    {TVM("depthwise_conv2d_nchw.arm_cpu",
         TENSORS("2, 8, 9, 9", "8, 2, 3, 3") "1, 1, 2, \"float32\"", "[1e9], 4"),
     "conv2d n=2,h=9,w=9,ci=8,co=16,k=3,pad=1,dilation=2,groups=8 layout=nchw "},
    {TVM("conv2d_nhwc_spatial_pack.arm_cpu",
         TENSORS("1, 9, 7, 8", "3, 3, 8, 4") "[1, 1], [0, 0], [1, 1], \"float32\"", "[0.001], 0"),
     "conv2d h=9,w=7,ci=8,co=4,k=3 1.0"},
    {TVM("group_conv2d_nchw.cuda",
         TENSORS("1, 8, 5, 5", "6, 4, 1, 1") "[1, 1], [0, 0], [1, 1], 2, \"float32\"",
         "[0.001], 0"),
     "conv2d h=5,w=5,ci=8,co=6,k=1,groups=2 layout=nchw 1.0"},
    {TVM("dense_pack.x86", TENSORS("3, 5", "7, 5") "null, \"float32\"", "[0.001], 0"),
     "dense m=3,n=7,k=5 1.0"},
    {TVM("batch_matmul.cuda", TENSORS("2, 3, 5", "2, 7, 5") "[2, 3, 7], \"float32\", 0, 1",
         "[0.001], 0"),
     "batch_matmul b=2,m=3,n=7,k=5 1.0"},
    {"{\"v\": 0.1, \"r\": [[0.005], 0, 1, 1], \"i\": [\"llvm\", \"topi_x86_conv2d\", [], {}, "
     "[\"conv2d\", [1, 3, 6, 6, \"float32\"], "
     "[4, 3, 3, 3, \"float32\"], [2, 2], [1, 1], \"NCHW\", \"float32\"], {}]}\n",
     "conv2d h=6,w=6,ci=3,co=4,k=3,stride=2,pad=1 layout=nchw 5.0"},
    {TVM("batch_matmul.x86", TENSORS("2, 3, 5", "2, 5, 5") "[2, 3, 5], \"float32\", 0, 0",
         "[0.001], 0"),
     NULL},
    {TVM("conv2d_transpose_nchw.cuda",
         TENSORS("1, 8, 5, 5", "8, 8, 1, 1") "[1, 1], [0, 0], \"float32\"", "[0.001], 0"),
     NULL},
};

TEST(exchange, autotvm_logs_give_workloads_and_times_to_beat) {
    for (guint i = 0; i < G_N_ELEMENTS(tvm_lines); i++) {
        append_file("tvm.log", tvm_lines[i][0]);
        write_file("one.log", tvm_lines[i][0]);
        shell("rm -f autotune.db; autotune import one.log");
        g_assert_cmpstr(query("SELECT task || ' ' || workload || ' ' || ifnull(round(time_ms, 9), "
                              "'') FROM baselines"),
                        ==, tvm_lines[i][1]);
    }
    append_file("tvm.log", TVM("dense_nopack.x86", TENSORS("3, 5", "7, 5") "null, \"float32\"",
                               "[0.0005], 0"));
    assert_contains(succeed("autotune import tvm.log")->err,
                    "tvm.log:9: skipped: the task 'conv2d_transpose_nchw.cuda'");
    g_assert_cmpint(query_integer("SELECT count(*) FROM trials"), ==, 0);
    succeed("autotune export | autotune import - --db copy.db");
    const char *options = "--task dense --shape m=3,n=7,k=5 --json --target 'llvm -mcpu=core-avx2'";
    const json_t *answer = succeed("autotune best %s --db copy.db", options)->json;
    g_assert_cmpstr(json_text_at(answer, "source"), ==, "default");
    g_assert_cmpfloat(json_number_at(answer, "tvm_ms"), ==, 0.5);
    assert_contains(succeed("autotune tasks --workloads tvm.log")->out,
                    "dense m=3,n=7,k=5 count=1\n");
    succeed("autotune tasks --workloads tvm.log | sort >listed; autotune tasks --workloads copy.db "
            "| sort | cmp - listed");
}

static void import_mixture(void) {
    import(format("%s%s%s%s", record_line(""),
                  record_line("\"config\": {\"A\": 2}, \"time_ms\": 1, " WON(
                      1, 1.25) ", \"default_ms\": 2.5"),
                  record_line("\"config\": {\"A\": 3}, \"status\": \"build_error\", \"time_ms\": "
                              "null, \"message\": \"=cmd|' \\\"x\\\",\\u001b[2J\\ny\""),
                  record_line("\"workload\": \"m=2,n=8,k=8\", \"time_ms\": 7")));
}

static const char *ids(const char *options) {
    return succeed("autotune log --trials %s 2>&1 | awk '$1 + 0 { printf $1 }'", options)->out;
}

TEST(exchange, the_log_lists_and_filters) {
    import_mixture();
    const json_t *key = json_array_get(succeed("autotune log --json")->json, 0);
    g_assert_cmpstr(format("%g %g %g %g", json_number_at(key, "time_ms"),
                           json_number_at(key, "gain"), json_number_at(key, "trials"),
                           json_number_at(key, "failed")),
                    ==, "1.25 2 3 1");
    g_assert_cmpstr(ids("--filter '(?<=m=)2\\b'"), ==, "4");
    g_assert_cmpstr(ids("--filter \"cmd\\|' \""), ==, "3");
    g_assert_cmpstr(ids("--where \"config REGEXP '\\\"A\\\":[12]' AND time_ms < 5\""), ==, "12");
    g_assert_cmpstr(ids("--task dense --shape k=8,n=8,m=1 --limit 2"), ==, "12");
    g_assert_cmpstr(ids("--task conv2d"), ==, "");
    assert_contains(succeed("autotune log --failures")->out, "=cmd|' \"x\", [2J y\n");
    static const char *const mistakes[][2] = {
        {"--filter '('", "missing closing parenthesis"},
        {"--where 'speed > 1'", "no such column: speed"},
        {"--where \"cpu REGEXP '['\"", "in the pattern"},
        {"--where '1); DELETE FROM runs; --'", "one SQL statement"},
        {"--sql 'DELETE FROM runs'", "only read"}};
    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        const outcome *run = shell("autotune log %s", mistakes[i][0]);
        g_assert_cmpint(run->status, ==, 2);
        assert_contains(run->err, mistakes[i][1]);
    }
    succeed("autotune log --prune --where \"status != 'ok'\"");
    g_assert_cmpstr(ids(""), ==, "124");
    succeed("autotune log --prune");
    g_assert_cmpstr(ids(""), ==, "24");
}

TEST(exchange, csv_keeps_text_as_text_and_t4_replays) {
    import_mixture();
    assert_contains(succeed("autotune export -o out.CSV && cat out.CSV")->out,
                    ",\"'=cmd|' \"\"x\"\",\x1b[2J\ny\"\r\n");
    const json_t *replay =
        succeed("autotune export --filter m=1 -o t4.json && autotune --replay t4.json --json")
            ->json;
    g_assert_cmpstr(format("%g %g %g", json_number_at(replay, "size"),
                           json_number_at(replay, "failed"), json_number_at(replay, "time_ms")),
                    ==, "3 1 1");
    assert_contains(shell("autotune export -o autotune.db")->err, "would be lost");
    assert_contains(shell("autotune report -o autotune.db")->err, "would be lost");
}

/* Each log in tests/logs was written by the first version with its format, beside its export. */
TEST(exchange, a_log_of_each_format_opens_whole) {
    import("");
    for (gint64 version = query_integer("PRAGMA user_version"); version > 0; version--) {
        const char *fixture = source_path(format("tests/logs/format-%d", (int)version));
        succeed("cat '%s.db' >autotune.db && autotune export | cmp - '%s.jsonl' && cmp autotune.db "
                "'%s.db'",
                fixture, fixture, fixture);
        g_assert_cmpint(query_integer("PRAGMA user_version"), ==, version);
        g_assert_cmpfloat(
            json_number_at(succeed("autotune import '%s.jsonl' --json", fixture)->json, "added"),
            ==, 0);
        g_assert_cmpstr(
            json_text_at(succeed("autotune best " WORKLOAD " --device fixture --json")->json,
                         "source"),
            !=, "default");
        succeed("autotune " WORKLOAD " --trials 1");
    }
}
