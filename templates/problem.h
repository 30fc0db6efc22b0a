/* A problem: a workload, where and how it is to run, and the spaces of the templates that apply. */
#pragma once

#include "templates/key.h"
#include "templates/target.h"
#include "templates/template.h"
#include "templates/workload.h"

enum { AT_MAX_THREADS = 4096 };

#define AT_DEFAULT_TOLERANCE 1e-4

/* Everything but the workload that the choice of a kernel depends on. */
typedef struct {
    at_target target;
    at_cpu cpu; /* the one that measures */
    int threads;
    gboolean cold_cache;
    const char *cc;       /* the command */
    const char *compiler; /* "clang 14"; before the compiler has been asked, maybe "clang" or "" */
    const char *cflags;   /* the user's own, separated by single spaces */
    double tolerance;     /* the error allowed, as a share of the largest output */
} at_setting;

typedef struct {
    const at_workload *workload; /* outlives the problem */
    at_setting setting;          /* its strings outlive the problem */
    at_scope *facts;
    GPtrArray *templates;
    GPtrArray *spaces;                 /* those that have a valid configuration; at least one */
    const char *const *template_files; /* outlive the problem */
    char *target_text;
    at_key key;
} at_problem;

/* `template_files`, which may be NULL, names users' templates that join the built-in ones. */
at_problem *at_problem_new(const at_workload *workload, const at_setting *setting,
                           const char *const *template_files, GError **error);
void at_problem_free(at_problem *problem);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_problem, at_problem_free)
