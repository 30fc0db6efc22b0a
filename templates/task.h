/* A task: an operator, the keys of its shapes, and its plain reference. A new one is a file that
 * fills in an at_task, and a row in task.c. */
#pragma once

#include "templates/scope.h"
#include "templates/signature.h"

enum { AT_MAX_SHAPE_FIELDS = 16, AT_REQUIRED = -1 };

typedef struct at_workload at_workload;

/* A key sets `count` consecutive fields. One value sets them all; several take turns. */
typedef struct {
    const char *name; /* NULL ends the table */
    int first, count;
    gint64 fallback; /* or AT_REQUIRED */
    gint64 least;
    gboolean sets_kind; /* workloads that differ in it take different code, not just other sizes */
} at_shape_key;

typedef struct at_task {
    const char *name;
    const char *summary;
    const char *default_shape;
    /* A key whose fields later keys cover as well is a shorthand for those. */
    const at_shape_key *keys;
    gboolean has_layout, has_epilogue, has_i8;
    /* A built-in file that defines `double reference(const void *const *arguments, size_t i)`,
     * which is element i of the output. */
    const char *reference;
    /* Or else the user's template that declares the task, and defines its whole reference. */
    const struct at_template *owner;
    const char *metric; /* what its kernels report; NULL if they are timed */
    /* Refuses an impossible workload; else adds its arguments and its facts. */
    gboolean (*describe)(const at_workload *workload, at_signature *signature, at_scope *facts,
                         GError **error);
} at_task;

/* Ends with NULL. */
extern const at_task *const at_tasks[];

/* Among those, and the ones that the templates of `own` declare, which may be NULL. */
const at_task *at_task_find(const char *name, const GPtrArray *own, GError **error);

/* The names of its shape keys, separated by spaces. */
char *at_task_keys_text(const at_task *task);
