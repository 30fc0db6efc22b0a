/* What the log knows of a program by its name alone. */
#pragma once

#include "db/row.h"

typedef struct {
    at_row *row; /* the winner of the program as it was tuned last; NULL if there is none */
    char *metric, *cpu;
    gboolean is_tuned; /* on the CPU or the device that was asked for */
} at_program_record;

/* Records of `cpu` go first, then the newest. With a `device`, only its own count. `log` and
 * `device` may be NULL. */
gboolean at_program_find(at_log *log, const char *name, const char *cpu, const char *device,
                         at_program_record *record, GError **error);

/* The same, but finding none is a failure. */
gboolean at_program_look_up(at_log *log, const char *name, const char *cpu, const char *device,
                            at_program_record *record, GError **error);

void at_program_record_clear(at_program_record *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_program_record, at_program_record_clear)
