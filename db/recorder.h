/* One tuning run's place in the log. */
#pragma once

#include "db/log.h"
#include "templates/key.h"
#include "templates/trial.h"

typedef struct at_recorder at_recorder;

typedef struct {
    const char *tuner;
    guint32 seed;
    double timeout; /* 0 where it scaled with the workload */
    /* Each may be NULL. */
    const char *device;     /* the user's name for it */
    const char *cpu_target; /* with every feature of its CPU */
    const char *commit;     /* of the repository that holds the user's code */
    gboolean is_dirty;
} at_run_info;

/* The key's row in `problems`, which is added if it is new. For use within a transaction. */
gint64 at_problem_id(at_log *log, const at_key *key);

/* The log and the key must outlive it. */
at_recorder *at_recorder_new(at_log *log, const at_key *key, const at_run_info *info,
                             GError **error);
void at_recorder_free(at_recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_recorder, at_recorder_free)

/* Lends `visit` each earlier trial under a key, which has had a run, that would end the same way
 * today. A failure under a tighter tolerance or time-out than today's is left out, and so is tried
 * again. So are a program's other failures, whose cause may have been in its surroundings. */
gboolean at_log_replay(at_log *log, const at_key *key, double timeout,
                       void (*visit)(const at_trial *, gpointer), gpointer data, GError **error);

/* Keeps a copy until the next commit. */
void at_recorder_add(at_recorder *recorder, const at_trial *trial);

/* Commits what was added: at once if `now`, else only if some of it has waited half a second. */
gboolean at_recorder_commit(at_recorder *recorder, gboolean now, GError **error);

/* Records a final: its `winner`, which may be NULL, and those `finalists` that failed in it. */
gboolean at_recorder_confirm(at_recorder *recorder, const GPtrArray *finalists,
                             const at_trial *winner, double default_cost, GError **error);
