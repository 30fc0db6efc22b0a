/* A problem: a workload, where and how it is to run, and the spaces of the templates that apply. */
#pragma once

#include "templates/key.h"
#include "templates/limit.h"
#include "templates/target.h"
#include "templates/template.h"
#include "templates/workload.h"

enum { AT_MAX_THREADS = 4096 };

/* Everything but the workload that the choice of a kernel depends on. */
typedef struct {
    at_target target;
    at_cpu cpu; /* the one that measures */
    int threads;
    gboolean cold_cache;
    const char *cc;       /* the command */
    const char *compiler; /* "clang 14"; before the compiler has been asked, maybe "clang" or "" */
    const char *cflags;   /* the user's own, separated by single spaces */
    double tolerance;     /* the error allowed, as a share of the largest output; 0 by type */
    const GPtrArray *templates; /* users', which join the built-in ones; may be NULL */
    at_limits limits;
} at_setting;

typedef struct {
    const at_workload *workload; /* outlives the problem */
    at_setting setting;          /* what it points to outlives the problem */
    at_scope *facts;
    GPtrArray *templates;
    GPtrArray *spaces; /* those that have a valid configuration; at least one */
    char *target_text;
    at_key key;
} at_problem;

/* Users' templates, for a setting. `paths` and `cflags` may be NULL. The array owns them. */
GPtrArray *at_templates_read(const char *const *paths, const char *cflags, GError **error);

/* A key without spaces, which points into its arguments. `target` is the text of the setting's. */
at_key at_setting_key(const at_setting *setting, const at_workload *workload, const char *target);

/* All that a template is told. */
at_scope *at_setting_facts(const at_setting *setting, const at_workload *workload);

at_problem *at_problem_new(const at_workload *workload, const at_setting *setting, GError **error);
void at_problem_free(at_problem *problem);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_problem, at_problem_free)
