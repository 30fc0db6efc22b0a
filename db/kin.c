#include "db/kin.h"

#include "templates/sketch.h"

#include <math.h>

static const struct {
    const char *name;
    double distance;
} parts[AT_PARTS] = {{"workload", 0.1}, {"target", 3}, {"threads", 1.5},
                     {"cache", 0.5},    {"cpu", 0.5},  {"compiler", 0.5},
                     {"cflags", 0.5},   {"metric", 4}, {"template", 0}};

/* A problem's parts, then its id and its task. */
#define PROBLEM_SELECT                                                                             \
    "SELECT workload, target, threads, cache, cpu, compiler, cflags, metric, id, task FROM "       \
    "problems "
enum { ID = AT_PART_METRIC + 1, TASK };

typedef struct {
    gint64 id;
    const char *task;           /* interned */
    const at_task *sketched_by; /* NULL until it is asked for */
    gboolean has_sketch;
    at_sketch sketch;
    char *texts[ID];
} known_problem;

const char *at_key_part_name(at_key_part part) {
    return parts[part].name;
}

/* Where the compiler's name does not tell its version, the family or the command has to do. */
static gboolean is_same_compiler(at_log *log, const at_key *key, gint64 id, const char *theirs) {
    if (strchr(key->compiler, ' '))
        return FALSE;
    return (*key->compiler && g_str_has_prefix(theirs, key->compiler)) ||
           at_sql_finish(log, at_sql(log, "SELECT count(*) FROM runs WHERE problem = ? AND cc = ?",
                                     "is", id, key->cc));
}

static at_kin compare(at_log *log, const at_key *key, gint64 id, const char *const theirs[ID]) {
    const char *ours[] = {key->workload, key->target,   NULL,        key->cache,
                          key->cpu,      key->compiler, key->cflags, key->metric};
    at_kin kin = {id};
    for (int part = 0; part < ID; part++) {
        gboolean is_same = part == AT_PART_THREADS
                               ? g_ascii_strtoll(theirs[part], NULL, 10) == key->threads
                               : strcmp(ours[part], theirs[part]) == 0;
        if (!is_same &&
            (part != AT_PART_COMPILER || !is_same_compiler(log, key, id, theirs[part]))) {
            kin.differences |= 1U << part;
            kin.distance += parts[part].distance;
        }
    }
    return kin;
}

/* Among equals, the newest comes first. */
static void insert_kin(GArray *all, at_kin kin, guint most) {
    guint place = all->len;
    while (place && (g_array_index(all, at_kin, place - 1).distance > kin.distance ||
                     (g_array_index(all, at_kin, place - 1).distance == kin.distance &&
                      g_array_index(all, at_kin, place - 1).id < kin.id)))
        place--;
    g_array_insert_val(all, place, kin);
    g_array_set_size(all, MIN(all->len, most));
}

GArray *at_log_relatives(at_log *log, const at_key *key) {
    GArray *all = g_array_new(FALSE, FALSE, sizeof(at_kin));
    sqlite3_stmt *rows = at_sql(log, PROBLEM_SELECT "WHERE task = ? AND workload = ?", "ss",
                                key->task, key->workload);
    while (at_sql_row(log, rows)) {
        const char *texts[ID];
        for (int part = 0; part < ID; part++)
            texts[part] = at_sql_text(rows, part);
        insert_kin(all, compare(log, key, sqlite3_column_int64(rows, ID), texts), G_MAXUINT);
    }
    return all;
}

static void clear_problem(gpointer problem) {
    for (int part = 0; part < ID; part++)
        g_free(((known_problem *)problem)->texts[part]);
}

static void read_new_problems(at_log *log) {
    if (!log->problems) {
        log->problems = g_array_new(FALSE, FALSE, sizeof(known_problem));
        g_array_set_clear_func(log->problems, clear_problem);
    }
    guint count = log->problems->len;
    sqlite3_stmt *rows =
        at_sql(log, PROBLEM_SELECT "WHERE id > ? ORDER BY id", "i",
               count ? g_array_index(log->problems, known_problem, count - 1).id : 0);
    while (at_sql_row(log, rows)) {
        known_problem p = {sqlite3_column_int64(rows, ID),
                           g_intern_string(at_sql_text(rows, TASK))};
        for (int part = 0; part < ID; part++)
            p.texts[part] = g_strdup(at_sql_text(rows, part));
        g_array_append_val(log->problems, p);
    }
}

static double distance_to(const at_sketch *ours, const at_task *task, known_problem *p) {
    if (p->sketched_by != task)
        p->has_sketch = at_sketch_parse(task, p->texts[AT_PART_WORKLOAD], &p->sketch);
    p->sketched_by = task;
    return p->has_sketch ? at_sketch_distance(ours, &p->sketch) : INFINITY;
}

GArray *at_log_kin(at_log *log, const at_key *key, guint most) {
    const at_task *task = key->definition;
    const char *name = g_intern_string(key->task);
    at_sketch ours;
    if (!task || !at_sketch_parse(task, key->workload, &ours)) {
        GArray *relatives = at_log_relatives(log, key);
        return g_array_set_size(relatives, MIN(relatives->len, most));
    }
    read_new_problems(log);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(at_kin));
    for (guint i = 0; i < log->problems->len; i++) {
        known_problem *p = &g_array_index(log->problems, known_problem, i);
        double apart = p->task == name ? distance_to(&ours, task, p) : INFINITY;
        if (apart >= (all->len == most ? g_array_index(all, at_kin, most - 1).distance : INFINITY))
            continue;
        at_kin kin = compare(log, key, p->id, (const char *const *)p->texts);
        kin.distance += apart;
        kin.workload = p->texts[AT_PART_WORKLOAD];
        kin.apart = p->sketch.kind == ours.kind ? apart : INFINITY;
        insert_kin(all, kin, most);
    }
    return all;
}
