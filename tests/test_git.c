/* Provenance, and sharing through real repositories. */
#include "tests/lab.h"
#include "tests/records.h"

#define GIT "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false "
#define WORKLOAD "--task dense --shape m=5,n=13,k=7"

TEST(git, a_run_records_its_commit) {
    const char *tune = "autotune " WORKLOAD " --template code/mine.c --trials 2";
    succeed("git init -q code; sed -n '/^```c/,/^```$/p' '%s' | grep -v '```' >code/mine.c",
            source_path("docs/templates.md"));
    succeed("cd code; git add mine.c; " GIT
            "commit -qm first; touch untracked; cd ..; %s; echo 'int more;' >>code/mine.c; %s",
            tune, tune);
    succeed(GIT "-C code commit -qam second; %s; autotune " WORKLOAD " --trials 1", tune);
    g_auto(GStrv) commits = g_strsplit(succeed("git -C code rev-list HEAD")->out, "\n", -1);
    const char *expected[] = {commits[1], format("%s-dirty", commits[1]), commits[0]};
    const json_t *rows = succeed("autotune log --by-commit --json")->json;
    g_assert_cmpint(json_array_size(rows), ==, G_N_ELEMENTS(expected));
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_assert_cmpstr(json_text_at(json_array_get(rows, i), "commit"), ==, expected[i]);
        g_assert_cmpfloat(json_number_at(json_array_get(rows, i), "time_ms"), >, 0);
    }
}

TEST(git, best_records_travel_and_stay_tidy) {
    succeed("git init -q --bare hub; autotune " WORKLOAD
            " --trials 5 --cc $(command -v clang); autotune hub push hub");
    succeed("autotune " WORKLOAD
            " --trials 1 --threads 1; autotune hub push file://$PWD/hub; autotune hub push hub");
    g_assert_cmpstr(succeed("git -C hub fsck --strict && git -C hub rev-list --count HEAD")->out,
                    ==, "2\n");
    succeed("git clone -q hub copy; LC_ALL=C sort -c copy/autotune.jsonl && ! grep /clang "
            "copy/autotune.jsonl");
    succeed("autotune hub pull hub --db theirs.db");
    g_assert_cmpstr(succeed("autotune best " WORKLOAD " --json --db theirs.db")->out, ==,
                    succeed("autotune best " WORKLOAD " --json --exact")->out);
    assert_contains(succeed("autotune hub push hub --db theirs.db")->out, "0 records added");
    query("UPDATE measurements SET confirmed_cost = 9, judged_at = '2999-01-01T00:00:00.000Z' "
          "WHERE confirmed_cost NOTNULL");
    succeed("autotune hub push hub; autotune hub push hub --db theirs.db");
    g_assert_cmpstr(succeed("git -C hub grep -h -o -e 'confirmed_ms\":[^,]*' HEAD")->out, ==,
                    "confirmed_ms\":9\nconfirmed_ms\":9\n");
    assert_contains(shell("autotune hub push copy")->err, "checked out");
    succeed("autotune hub push copy --branch records && git -C copy show records:autotune.jsonl && "
            "git -C copy diff --exit-code HEAD");
    assert_contains(shell("autotune hub pull nowhere")->err, "nowhere: ");
}

TEST(git, what_others_wrote_is_data_and_is_kept) {
    succeed("git init -q --bare hub; git clone -q hub copy; echo notes >copy/README");
    append_file(
        "copy/autotune.jsonl",
        winner_line(WORKLOAD, "\"config\": {\"MR\": \"1); system(0\"}, \"confirmed_ms\": null"));
    append_file("copy/autotune.jsonl",
                record_line("\"task\": \"of_the_future\", \"template\": \"direct\""));
    append_file("copy/autotune.jsonl",
                winner_line(WORKLOAD, "\"run\": \"r2\", \"cflags\": \"-DEVIL\", \"cc\": \"evil\""));
    succeed("cd copy; git add .; " GIT "commit -qm theirs; git push -q origin HEAD");
    const outcome *pull = succeed("autotune hub pull hub --json");
    g_assert_cmpfloat(json_number_at(pull->json, "skipped"), ==, 2);
    assert_contains(pull->err, "autotune.jsonl:1: skipped: its configuration is not in the space");
    assert_contains(succeed("autotune emit " WORKLOAD
                            " --json -o k.c >out && ! grep -i evil out k.c && cat out")
                        ->out,
                    "\"nearest\"");
    succeed("autotune " WORKLOAD " --trials 1; autotune hub push hub; cd copy; git pull -q; grep "
            "of_the_future autotune.jsonl && ls README");
}

static void push_at_once(const char *url) {
    for (int i = 1; i <= 6; i++) {
        write_file("line", record_line(format("\"run\": \"r%d\"", i)));
        succeed("autotune import line --db %d.db", i);
    }
    succeed("for i in 1 2 3 4 5 6; do autotune hub push %s --db $i.db || touch failed & done; "
            "wait; ! ls failed",
            url);
    succeed("autotune hub pull %s", url);
    g_assert_cmpint(query_integer("SELECT count(DISTINCT run) FROM trials"), ==, 6);
}

TEST(git, pushes_at_once_to_a_path_lose_nothing) {
    succeed("git init -q --bare hub");
    push_at_once("hub");
}

TEST(git, pushes_at_once_to_a_server_lose_nothing) {
    /* libgit2 1.5 leaks when a pattern of its configuration does not match. */
    write_file("leaks", "leak:libgit2\n");
    g_setenv("LSAN_OPTIONS", "suppressions=leaks:fast_unwind_on_malloc=0:print_suppressions=0",
             TRUE);
    int port = free_port();
    const char *url = format("git://127.0.0.1:%d/hub", port);
    const char *server =
        succeed("git init -q --bare hub; timeout 120 $(git --exec-path)/git-daemon "
                "--listen=127.0.0.1 --port=%d --base-path=. "
                "--export-all --enable=receive-pack >/dev/null 2>&1 & echo $!",
                port)
            ->out;
    succeed("for i in $(seq 100); do git ls-remote %s && exit; sleep 0.1; done; exit 1", url);
    push_at_once(url);
    write_file("hub/hooks/pre-receive", "#!/bin/sh\nexit 1\n");
    const outcome *refused =
        shell("chmod +x hub/hooks/pre-receive; autotune hub push %s --branch other", url);
    succeed("kill %s", server);
    g_unsetenv("LSAN_OPTIONS");
    g_assert_cmpint(refused->status, ==, 1);
    assert_contains(refused->err, "hook declined");
}
