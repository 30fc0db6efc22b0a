/* The tuning log: one SQLite file. docs/log.md describes what users may rely on. */
#pragma once

#include <glib.h>

typedef struct at_log at_log;

/* For writing, a missing file is created. For reading, nothing is. */
at_log *at_log_open(const char *path, gboolean for_writing, GError **error);
void at_log_close(at_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_log, at_log_close)
