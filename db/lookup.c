#include "db/lookup.h"

#include "db/row.h"
#include "templates/default.h"
#include "templates/walk.h"

#include <math.h>

/* A borrowed configuration that its template rates this much worse than the default is not used. */
static const double borrowing_margin = 1.3;

enum { TARGET, THREADS, CACHE, CPU, COMPILER, CFLAGS, TEMPLATE, PARTS };
static const char *const part_names[PARTS] = {"target",   "threads", "cache",   "cpu",
                                              "compiler", "cflags",  "template"};

/* One of the log's problems that has the same workload. */
typedef struct {
    gint64 id;
    guint differences; /* a bit for each part */
} relative;

typedef struct {
    at_trial *trial;
    gint64 id, confirmed_after, beaten_by;
} record;

#define RECORD_SELECT AT_TRIAL_SELECT ", m.id, m.confirmed_after, m.beaten_by FROM measurements m "

static void clear_record(gpointer r) {
    g_clear_pointer(&((record *)r)->trial, at_trial_free);
}

/* Where the compiler's name does not tell its version, the family or the command has to do. */
static gboolean is_same_compiler(const char *ours, const char *theirs, gboolean same_command) {
    if (strchr(ours, ' '))
        return strcmp(ours, theirs) == 0;
    return same_command || (*ours && g_str_has_prefix(theirs, ours));
}

static int closest_first(gconstpointer a, gconstpointer b) {
    return __builtin_popcount(((const relative *)a)->differences) -
           __builtin_popcount(((const relative *)b)->differences);
}

static GArray *find_relatives(at_log *log, const at_problem *problem) {
    const at_key *key = &problem->key;
    g_autofree char *threads = g_strdup_printf("%d", key->threads);
    const char *ours[] = {key->target, threads, key->cache, key->cpu, key->compiler, key->cflags};
    sqlite3_stmt *rows = at_sql(
        log,
        "SELECT target, threads, cache, cpu, compiler, cflags, id, EXISTS (SELECT 1 FROM runs "
        "WHERE problem = p.id AND cc = ?) FROM problems p WHERE task = ? AND workload = ? "
        "ORDER BY id DESC",
        "sss", key->cc, key->task, key->workload);
    GArray *relatives = g_array_new(FALSE, FALSE, sizeof(relative));
    while (at_sql_row(log, rows)) {
        relative r = {sqlite3_column_int64(rows, CFLAGS + 1)};
        for (int part = 0; part <= CFLAGS; part++)
            if (part == COMPILER ? !is_same_compiler(ours[part], at_sql_text(rows, part),
                                                     sqlite3_column_int(rows, CFLAGS + 2))
                                 : strcmp(ours[part], at_sql_text(rows, part)) != 0)
                r.differences |= 1U << part;
        g_array_append_val(relatives, r);
    }
    g_array_sort(relatives, closest_first);
    return relatives;
}

/* Appends the first `most` usable rows. */
static void read_records(at_log *log, sqlite3_stmt *rows, const at_problem *problem,
                         gboolean only_current, guint most, GArray *records) {
    while (most && at_sql_row(log, rows)) {
        gboolean current = FALSE;
        record r = {at_trial_from_row(rows, &problem->key, &current),
                    sqlite3_column_int64(rows, AT_TRIAL_COLUMNS),
                    sqlite3_column_int64(rows, AT_TRIAL_COLUMNS + 1),
                    sqlite3_column_int64(rows, AT_TRIAL_COLUMNS + 2)};
        if (r.trial && r.trial->status == AT_OK && (current || !only_current)) {
            g_array_append_val(records, r);
            most--;
        } else {
            clear_record(&r);
        }
    }
    sqlite3_reset(rows);
}

static gboolean is_beaten(const record *r, const GArray *winners) {
    for (guint i = 0; i < winners->len; i++)
        if (g_array_index(winners, record, i).id == r->beaten_by)
            return TRUE;
    return FALSE;
}

/* The fastest winner that no other here has beaten. But if the fastest trial of all is newer than
 * every final, its run was cut short, and it is the answer. */
static at_trial *find_best(at_log *log, const at_problem *problem, gint64 id,
                           gboolean only_current) {
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(record));
    g_array_set_clear_func(records, clear_record);
    double tolerance = problem->setting.tolerance;
    read_records(log,
                 at_sql(log,
                        RECORD_SELECT "INDEXED BY winners WHERE problem = ? AND confirmed_cost IS "
                                      "NOT NULL AND error <= ? ORDER BY confirmed_cost",
                        "id", id, tolerance),
                 problem, only_current, G_MAXUINT, records);
    int winners = (int)records->len, winner = -1, fastest = -1;
    gint64 last_final = 0;
    for (int i = winners - 1; i >= 0; i--) {
        winner = is_beaten(&g_array_index(records, record, i), records) ? winner : i;
        last_final = MAX(last_final, g_array_index(records, record, i).confirmed_after);
    }
    for (guint i = 0; i < problem->spaces->len; i++) {
        const at_template *template = ((at_space *)g_ptr_array_index(problem->spaces, i))->template;
        read_records(log,
                     at_sql(log,
                            only_current ? RECORD_SELECT
                                "WHERE problem = ? AND error <= ? AND template = ? AND "
                                "digest = ? AND cost > 0 ORDER BY cost"
                                         : RECORD_SELECT
                                "WHERE problem = ? AND error <= ? AND template = ? "
                                "AND cost > 0 ORDER BY cost",
                            "idss", id, tolerance, template->name, template->digest),
                     problem, only_current, 1, records);
    }
    record *all = (record *)(void *)records->data;
    for (int i = winners; i < (int)records->len; i++)
        if (fastest < 0 || all[i].trial->cost < all[fastest].trial->cost)
            fastest = i;
    int best = fastest >= 0 && (winner < 0 || all[fastest].id > last_final) ? fastest : winner;
    return best < 0 ? NULL : g_steal_pointer(&all[best].trial);
}

static void borrow(at_answer *answer, const at_config *foreign, guint differences) {
    g_autoptr(at_config) config = at_config_repair(foreign);
    if (config && differences >> THREADS & 1)
        at_config_descend(config, config->space->runtime_knobs);
    for (int part = 0; part < PARTS; part++)
        if (differences >> part & 1)
            g_ptr_array_add(answer->differences, (gpointer)part_names[part]);
    gboolean same_machine = !(differences & (1U << TARGET | 1U << THREADS));
    if (!config || (!same_machine && at_config_rate(config) >
                                         borrowing_margin * at_config_rate(answer->trial->config)))
        return;
    g_free(answer->trial->config);
    answer->trial->config = g_steal_pointer(&config);
    answer->origin = AT_NEAREST;
}

static gboolean find_answer(at_answer *answer, at_log *log, const GArray *relatives,
                            const at_problem *problem, GError **error) {
    const relative *all = (const relative *)(const void *)relatives->data;
    for (guint i = 0; !answer->trial && i < relatives->len && !all[i].differences; i++)
        answer->trial = find_best(log, problem, all[i].id, TRUE);
    if (answer->trial)
        return TRUE;
    at_config *config = at_spaces_default(problem->spaces, error);
    if (!config)
        return FALSE;
    answer->trial = at_trial_new(config);
    answer->origin = AT_DEFAULT;
    for (guint i = 0; i < relatives->len && !answer->differences->len; i++) {
        g_autoptr(at_trial) foreign = find_best(log, problem, all[i].id, FALSE);
        if (foreign)
            borrow(answer, foreign->config,
                   all[i].differences ? all[i].differences : 1U << TEMPLATE);
    }
    return TRUE;
}

at_answer *at_lookup(at_log *log, const at_problem *problem, GError **error) {
    g_autoptr(at_answer) answer = g_new(at_answer, 1);
    *answer = (at_answer){AT_TUNED, NULL, g_ptr_array_new()};
    g_autoptr(GArray) relatives =
        log ? find_relatives(log, problem) : g_array_new(FALSE, FALSE, sizeof(relative));
    return find_answer(answer, log, relatives, problem, error) && (!log || at_sql_check(log, error))
               ? g_steal_pointer(&answer)
               : NULL;
}

void at_answer_free(at_answer *answer) {
    g_clear_pointer(&answer->trial, at_trial_free);
    g_ptr_array_unref(answer->differences);
    g_free(answer);
}

const char *at_origin_name(at_origin origin) {
    return origin == AT_TUNED ? "tuned" : origin == AT_NEAREST ? "nearest" : "default";
}
