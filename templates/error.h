/* The one error domain. A message is a single line: the cause, then the fix where there is one. */
#pragma once

#include <glib.h>

#define AT_ERROR at_error_quark()

typedef enum {
    AT_ERROR_FAILED,    /* the request was sound, but could not be carried out */
    AT_ERROR_INPUT,     /* the request itself is wrong */
    AT_ERROR_CANCELLED, /* the caller asked to stop waiting */
    AT_ERROR_OFFLINE,   /* no runner can be started on the device */
} at_error_code;

GQuark at_error_quark(void);

static inline gboolean at_false(void) {
    return FALSE;
}

/* Each sets `error` and is FALSE, so that a caller can `return at_refuse(...)`. They are macros
 * because static analysis does not look into a variadic function for its result. */
#define at_fail(error, ...) (g_set_error(error, AT_ERROR, AT_ERROR_FAILED, __VA_ARGS__), at_false())
#define at_refuse(error, ...)                                                                      \
    (g_set_error(error, AT_ERROR, AT_ERROR_INPUT, __VA_ARGS__), at_false())
