/* A space that has been measured already: its configurations, and what became of each. */
#pragma once

#include "templates/key.h"
#include "templates/trial.h"

typedef struct {
    at_status status;
    double ms; /* NAN for a failure */
} at_reading;

/* A recording as a file has it. Rows come in any order, and may repeat. */
typedef struct {
    GPtrArray *names; /* of the knobs */
    GArray *values;   /* at_value, a row after the other */
    GArray *readings; /* one for each row */
} at_table;

void at_table_init(at_table *table);
void at_table_clear(at_table *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_table, at_table_clear)

/* FALSE unless all of `text` is a finite number. 12.0 is the integer 12. */
gboolean at_table_read_number(const char *text, at_value *value);

typedef struct {
    at_space *space;
    GArray *readings; /* for each row of the space's listing */
    double optimum;   /* NAN if every row failed */
    at_key key;
    GPtrArray *spaces;
    GStringChunk *texts;
} at_recording;

/* A configuration that the table repeats gets the mean of its times, or fails if any row does.
 * `device` tells this recording from others with the same knobs. */
at_recording *at_recording_new(const at_table *table, const char *device, GError **error);
void at_recording_free(at_recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_recording, at_recording_free)

/* `config` must be valid. */
at_reading at_recording_find(const at_recording *recording, const at_config *config);
