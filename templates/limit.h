/* Users' limits on a kernel's buffers. They are constraints on the sizes that templates declare. */
#pragma once

#include "templates/signature.h"
#include "templates/trial.h"

typedef enum { AT_WORKSPACE, AT_PACKED, AT_BUFFERS } at_buffer;

/* It starts zeroed, with no limits. */
typedef struct {
    gboolean is_set[AT_BUFFERS];
    gint64 bytes[AT_BUFFERS];
} at_limits;

/* `text` is like 4096, 64K or 1.5MiB; NULL sets no limit. */
gboolean at_limits_read(at_limits *limits, at_buffer buffer, const char *text, GError **error);

static inline gboolean at_limits_are_set(const at_limits *limits) {
    return limits->is_set[AT_WORKSPACE] || limits->is_set[AT_PACKED];
}

/* Refuses a template that has such a buffer and does not declare its size. */
gboolean at_limits_constrain(const at_limits *limits, const at_signature *signature,
                             at_space *space, GError **error);

/* Fails a trial that took more than its template declares. */
void at_trial_check_sizes(at_trial *trial);
