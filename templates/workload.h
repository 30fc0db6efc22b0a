/* A workload: a task with everything fixed that changes what its kernel computes. */
#pragma once

#include "templates/task.h"

typedef enum { AT_NHWC, AT_NCHW } at_layout;

/* Applied in this order. relu is a clamp from 0 up. */
typedef struct {
    gboolean bias, add;
    float low, high; /* infinite where there is no bound */
} at_epilogue;

/* As users spell it; NULL takes the default. */
typedef struct {
    const char *task, *shape, *layout, *dtype, *epilogue;
    const char *inputs;         /* the hash of the files that give its inputs */
    const GPtrArray *templates; /* users', which may declare the task */
} at_workload_spec;

struct at_workload {
    const at_task *task;
    gint64 shape[AT_MAX_SHAPE_FIELDS];
    at_layout layout;
    at_type dtype;
    at_epilogue epilogue;

    char *text; /* shape and options as a workload file has them; the same for equal workloads */
    at_signature signature;
    at_scope *facts;
    GBytes *inputs; /* the given arguments, one after the other; or NULL */

    /* From a list of workloads; no part of what the workload is. */
    gint64 count;
    GPtrArray *names;
};

at_workload *at_workload_new(const at_workload_spec *spec, GError **error);
void at_workload_free(at_workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_workload, at_workload_free)

/* Takes inputs from files, each given as "ARGUMENT=FILE.npy". Their hash joins the text. */
gboolean at_workload_read_inputs(at_workload *workload, char *const *files, GError **error);

/* Whether it was named by such a text alone, and so cannot be measured. */
gboolean at_workload_lacks_inputs(const at_workload *workload);

/* Refuses a tensor with more elements than a kernel can index. */
gboolean at_workload_check_size(const at_argument *tensor, GError **error);
