/* The devices that a log has records of. */
#pragma once

#include "db/log.h"
#include "templates/cpu.h"

/* `name` is one that tuning was given, or a CPU's model, or a part of just one model. `*threads` is
 * the most that it was tuned for. `log` may be NULL. */
gboolean at_log_find_device(at_log *log, const char *name, at_gpu_api api, at_cpu *cpu,
                            int *threads, GError **error);

/* Sets `*device` to the log's GPU that can run `target`, if there is one. Several are refused. */
gboolean at_log_find_gpu(at_log *log, const char *target, at_cpu *device, GError **error);
