/* Files of workloads, a line each: `TASK SHAPE [count=N] [dtype=] [layout=] [epilogue=] [name=]`.
 */
#pragma once

#include "templates/workload.h"

enum { AT_MAX_WORKLOADS = 10000 };

/* Lines that name one workload become one entry, with their counts summed and all their names.
 * `defaults` gives the layout, dtype and epilogue of lines that have none. `path` is for
 * messages. The array owns its workloads. */
GPtrArray *at_workloads_parse(const char *path, const char *text, const at_workload_spec *defaults,
                              GError **error);

/* The workload of a task that has this `text`. `own` are users' templates, or NULL. */
at_workload *at_workload_parse(const char *task, const char *text, const GPtrArray *own,
                               GError **error);

/* The workload of one such line. */
at_workload *at_workload_parse_line(const char *line, const GPtrArray *own, GError **error);
