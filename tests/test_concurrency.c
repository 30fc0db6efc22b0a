/* Many writers and readers on one log, and writers that are killed. */
#include "db/recorder.h"
#include "include/autotune.h"
#include "templates/walk.h"
#include "tests/records.h"

#include <sys/mman.h>
#include <sys/wait.h>

enum { WRITERS = 8, READERS = 3, KILLS = 48, LIVES = WRITERS + KILLS };

/* Commits for ever as the run with this seed, and counts each trial only after its commit. */
[[noreturn]] static void write_until_killed(guint life, volatile gint64 *committed) {
    alarm(300);
    at_setting setting = {
        .threads = 1, .cc = "cc", .compiler = "", .cflags = "", .tolerance = 1e-4};
    at_problem *problem =
        at_problem_new(at_workload_new(&(at_workload_spec){"batch_matmul"}, NULL), &setting, NULL);
    at_log *log = at_log_open("autotune.db", TRUE, NULL);
    at_recorder *recorder =
        log ? at_recorder_new(log, &problem->key, &(at_run_info){"test", life}, NULL) : NULL;
    at_config *config = NULL;
    for (guint count = 1; recorder; count++) {
        config = at_space_next(g_ptr_array_index(problem->spaces, 0), config);
        at_recorder_add(recorder, &(at_trial){config, .cost = count});
        if (count % (1 + life % 5) == 0 && !at_recorder_commit(recorder, TRUE, NULL))
            break;
        if (count % (1 + life % 5) == 0) {
            committed[life] = count;
            g_usleep(G_TIME_SPAN_MILLISECOND * 20);
        }
    }
    _exit(1);
}

static pid_t start_writer(guint life, volatile gint64 *committed) {
    pid_t pid = fork();
    if (!pid)
        write_until_killed(life, committed);
    return pid;
}

static void kill_writer(pid_t pid) {
    int status = 0;
    g_assert_true(kill(pid, SIGKILL) == 0 && waitpid(pid, &status, 0) == pid &&
                  WIFSIGNALED(status));
}

static gpointer read_until_stopped(gpointer handle) {
    int reads = 0;
    for (; !reads || !g_file_test("stop", G_FILE_TEST_EXISTS); reads++) {
        autotune_error error;
        const autotune_answer *answer =
            autotune_lookup(handle, reads % 8 ? "dense m=4,n=4,k=4" : "dense m=5,n=4,k=4", &error);
        if (!answer)
            g_error("%s", error.message);
        g_assert_true(reads % 8 ? answer->time_ms == 1.5 : answer->origin == AUTOTUNE_NEAREST);
        g_free(reads % 8 ? NULL : autotune_answer_source(answer, "k", NULL));
        autotune_answer_free(answer);
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return NULL;
}

/* In a process of its own, since writers are forked, and that does not go with threads. */
static pid_t start_readers(void) {
    pid_t pid = fork();
    if (pid)
        return pid;
    alarm(300);
    autotune *handle = autotune_open(NULL, NULL);
    GThread *threads[READERS];
    for (int i = 0; i < READERS; i++)
        threads[i] = g_thread_new("reader", read_until_stopped, handle);
    for (int i = 0; i < READERS; i++)
        g_thread_join(threads[i]);
    _exit(0);
}

TEST(concurrency, killed_writers_lose_no_committed_trial) {
    write_file("line", winner_line("--task dense --shape m=4,n=4,k=4", ""));
    succeed("autotune import line");
    volatile gint64 *committed = mmap(NULL, LIVES * sizeof(gint64), PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t readers = start_readers(), writers[WRITERS];
    guint life = 0;
    for (; life < WRITERS; life++)
        writers[life] = start_writer(life, committed);
    for (guint i = 0; i < WRITERS; i++)
        while (!committed[i] && waitpid(writers[i], NULL, WNOHANG) == 0)
            g_usleep(G_TIME_SPAN_MILLISECOND);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (; life < LIVES; life++) {
        g_usleep(g_rand_int_range(rand, 0, 60000));
        pid_t *victim = &writers[g_rand_int_range(rand, 0, WRITERS)];
        /* Every other blow waits for a commit to be under way. */
        for (int i = 0;
             life % 2 && i < 100000 && !g_file_test("autotune.db-journal", G_FILE_TEST_EXISTS);)
            i++;
        kill_writer(*victim);
        *victim = start_writer(life, committed);
        if (life % 16 == 0)
            succeed("autotune log && autotune export");
    }
    for (guint i = 0; i < WRITERS; i++)
        kill_writer(writers[i]);
    write_file("stop", "");
    int status = 1;
    g_assert_true(waitpid(readers, &status, 0) == readers && status == 0);
    g_assert_cmpstr(query("PRAGMA integrity_check"), ==, "ok");
    for (life = 0; life < LIVES; life++) {
        gint64 found = query_integer(
            format("SELECT count(*) FROM trials WHERE tuner = 'test' AND seed = %u", life));
        g_assert_cmpint(found, >=, MAX(committed[life], life < WRITERS));
        g_assert_cmpint(found % (1 + life % 5), ==, 0); /* a commit is there whole, or not at all */
    }
    munmap((void *)committed, LIVES * sizeof(gint64));
}
