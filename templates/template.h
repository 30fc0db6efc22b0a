/* A template: a C file, with the headers that it includes in quotes. */
#pragma once

#include "templates/source.h"
#include "templates/space.h"
#include "templates/target.h"

struct at_template {
    char *name;   /* the file's, without folder and extension */
    char *digest; /* of the code of all its files; comments and layout do not count */
    GPtrArray *tasks;
    const at_source *main;
    GHashTable *sources;  /* by path */
    GHashTable *includes; /* from an #include line to the source that it stands for */

    struct at_task *own_task; /* the one that it declares, or NULL */
    GPtrArray *flags;         /* that find its headers and libraries */
    GPtrArray *companions;    /* C files that are linked with it */
    GPtrArray *files;         /* the paths of all the user's that it needs, its own among them */

    gboolean is_for_gpu;  /* it launches kernels */
    at_gpu_api api;       /* the one that it is written for, unless it serves both */
    GPtrArray *gpu_flags; /* for the device's compiler */
    json_t *t1;           /* the file that it was made from, or NULL */
};

at_template *at_template_read(const char *path, GError **error);

gboolean at_template_is_builtin(const at_template *template);

/* Whether it is a built-in one in ISO C. Those come after the other built-in ones, and serve only
 * where none of these does. */
gboolean at_template_is_plain(const at_template *template);

/* Whether it is for that kind of processor. */
gboolean at_template_suits(const at_template *template, const at_target *target);

/* Changes its digest by another. */
void at_template_depend_on(at_template *template, const char *digest);

/* `file` is the name of a file in templates/builtin. */
at_template *at_template_builtin(const char *file);

/* The built-in templates and those of `own`, which may be NULL, that serve `task`; or with no task,
 * all of them. The array does not own them. */
GPtrArray *at_templates_serving(const char *task, const GPtrArray *own);

/* The one with this name, or NULL. */
const at_template *at_templates_find(const GPtrArray *templates, const char *name);

void at_template_free(at_template *template);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_template, at_template_free)

/* The space that the template declares, given `facts` about the workload and the target. The
 * template must outlive it. */
at_space *at_template_space(const at_template *template, const at_scope *facts, GError **error);
