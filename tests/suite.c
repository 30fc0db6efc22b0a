#include "tests/suite.h"

#include <sqlite3.h>
#include <sys/wait.h>

typedef struct {
    const char *path;
    GTestFunc run;
} test;

static GSList *tests;
static GPtrArray *strings, *outcomes, *templates;
static char *home, *source_root, *build_root;

void suite_register(const char *path, GTestFunc run) {
    tests = g_slist_append(tests, g_memdup2(&(test){path, run}, sizeof(test)));
}

static const char *keep(char *text) {
    g_ptr_array_add(strings, text);
    return text;
}

const char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *text = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    return keep(text);
}

const char *source_path(const char *relative) {
    return keep(g_build_filename(source_root, relative, NULL));
}

const char *build_path(const char *relative) {
    return keep(g_build_filename(build_root, relative, NULL));
}

const char *read_file(const char *path) {
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return keep(text);
}

void write_file(const char *path, const char *text) {
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void free_outcome(gpointer data) {
    outcome *result = data;
    g_free(result->out);
    g_free(result->err);
    json_decref(result->json);
    g_free(result);
}

const outcome *shell(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    g_autofree char *line = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    outcome *result = g_new0(outcome, 1);
    g_ptr_array_add(outcomes, result);
    g_test_message("$ %.*s", (int)strcspn(line, "\n"), line);
    char *argv[] = {"/bin/sh", "-c", line, NULL};
    g_assert_true(g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &result->out, &result->err,
                               &result->status, NULL));
    result->status = WIFEXITED(result->status) ? WEXITSTATUS(result->status) : -1;
    result->json = json_loads(result->out, 0, NULL);
    return result;
}

const outcome *expect_success(const outcome *result) {
    if (result->status != 0)
        g_error("the command ended with %d:\n%s%s", result->status, result->out, result->err);
    return result;
}

double json_number_at(const json_t *json, const char *key) {
    g_assert_true(json_is_number(json_object_get(json, key)));
    return json_number_value(json_object_get(json, key));
}

const char *json_text_at(const json_t *json, const char *key) {
    return json_string_value(json_object_get(json, key));
}

const char *query(const char *sql) {
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    g_assert_cmpint(sqlite3_open("autotune.db", &db), ==, SQLITE_OK);
    sqlite3_busy_timeout(db, 10000);
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        g_error("%s: %s", sql, sqlite3_errmsg(db));
    const char *value = sqlite3_step(statement) == SQLITE_ROW
                            ? keep(g_strdup((const char *)sqlite3_column_text(statement, 0)))
                            : NULL;
    g_assert_cmpint(sqlite3_finalize(statement), ==, SQLITE_OK);
    sqlite3_close(db);
    return value;
}

guint suite_setting(const char *variable, guint usual) {
    return g_getenv(variable) ? (guint)g_ascii_strtoull(g_getenv(variable), NULL, 10) : usual;
}

gboolean lacks(const char *needs) {
    g_auto(GStrv) names = g_strsplit(needs, " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *program = g_find_program_in_path(*name);
        if (program || g_file_test(*name, G_FILE_TEST_EXISTS))
            continue;
        if (g_getenv("SUITE_HAS_ALL"))
            g_error("%s is missing", *name);
        g_test_skip(format("needs %s, which ./dev test --all installs", *name));
        return TRUE;
    }
    return FALSE;
}

gboolean lacks_gpu(const char *target) {
    const outcome *run = shell("autotune --task dense --shape m=1,n=1,k=1 --trials 1 --db gpu.db "
                               "--target %s; status=$?; rm -f gpu.db*; exit $status",
                               target);
    if (!strstr(run->err, "cannot be used") ||
        (g_getenv("SUITE_HAS_ALL") && strcmp(target, "opencl") == 0))
        return !expect_success(run);
    g_test_skip(format("needs a device for %s", target));
    return TRUE;
}

gint64 query_integer(const char *sql) {
    return g_ascii_strtoll(query(sql), NULL, 10);
}

at_space *space_of(const char *declarations, GError **error) {
    g_autoptr(GString) text = g_string_new(format("\n%s", declarations));
    g_string_replace(text, "\n", "\n#pragma autotune ", 0);
    write_file("space.c", text->str);
    at_template *template = at_template_read("space.c", NULL);
    g_ptr_array_add(templates, template);
    return at_template_space(template, NULL, error);
}

static void remove_tree(const char *path) {
    g_spawn_sync("/", (char *[]){"/bin/rm", "-rf", (char *)path, NULL}, NULL, 0, NULL, NULL, NULL,
                 NULL, NULL, NULL);
}

static void run_test(gconstpointer data) {
    strings = g_ptr_array_new_with_free_func(g_free);
    outcomes = g_ptr_array_new_with_free_func(free_outcome);
    templates = g_ptr_array_new_with_free_func((GDestroyNotify)at_template_free);
    const char *folder = format("%s/test", home);
    g_assert_cmpint(g_mkdir(folder, 0700), ==, 0);
    g_assert_cmpint(g_chdir(folder), ==, 0);
    g_setenv("TMPDIR", folder, TRUE);
    g_setenv("TEMPLATES", source_path("tests/templates"), TRUE);
    ((const test *)data)->run();
    remove_tree(folder);
    g_ptr_array_unref(templates);
    g_ptr_array_unref(outcomes);
    g_ptr_array_unref(strings);
}

static int by_path(gconstpointer a, gconstpointer b) {
    return strcmp(((const test *)a)->path, ((const test *)b)->path);
}

/* The halves take about the same time. */
static gboolean is_wanted(const char *path) {
    const char *left_out = g_getenv("SUITE_WITHOUT"), *half = g_getenv("SUITE_HALF");
    gboolean is_of_kernels =
        g_regex_match_simple("^/(kernels|opencl|operators|plain_c)/", path, 0, 0);
    return (!half || strcmp(half, is_of_kernels ? "kernels" : "others") == 0) &&
           (!left_out || !g_regex_match_simple(left_out, path, 0, 0));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    const char *sources = g_getenv("srcdir"); /* from make; by hand, the usual layout */
    build_root = g_canonicalize_filename("../..", self);
    source_root = sources ? g_canonicalize_filename(sources, NULL)
                          : g_canonicalize_filename("..", build_root);
    home = g_dir_make_tmp("autotune-tests-XXXXXX", NULL);
    g_autofree char *path = g_strconcat(build_root, ":", g_getenv("PATH"), NULL);
    g_setenv("PATH", path, TRUE);
    g_setenv("XDG_CACHE_HOME", home, TRUE);
    g_autofree char *prefix = g_build_filename(home, "wine", NULL);
    g_setenv("WINEPREFIX", prefix, TRUE);
    g_setenv("WINEDEBUG", "-all", TRUE);
    g_unsetenv("AUTOTUNE_DB");
    tests = g_slist_sort(tests, by_path);
    for (GSList *link = tests; link; link = link->next) {
        const test *t = link->data;
        if (is_wanted(t->path))
            g_test_add_data_func(t->path, t, run_test);
    }
    int status = g_test_run();
    remove_tree(home);
    return status;
}
