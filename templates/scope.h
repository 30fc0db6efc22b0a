/* The names that expressions and template bodies can use: facts about the workload and target,
 * knobs, and quantities derived from those. Each has a slot in an array of values. */
#pragma once

#include "templates/value.h"

enum { AT_MAX_NAMES = 512, AT_MAX_KNOBS = 64 };

/* Bit i stands for knob i. */
typedef guint64 at_knob_set;
#define AT_ALL_KNOBS (~(at_knob_set)0)

/* How expressions are read. The last two also have Python's //, and words in single quotes. */
typedef enum {
    AT_C,
    AT_COMMAND_LINE,
    AT_PYTHON, /* with its division, its remainder and its precedence */
} at_dialect;

typedef struct {
    at_dialect dialect;
    guint count;
    const char *names[AT_MAX_NAMES];
    at_knob_set depends_on[AT_MAX_NAMES]; /* empty for a constant */
    at_value values[AT_MAX_NAMES];        /* those of the constants */
    GHashTable *slots;
} at_scope;

at_scope *at_scope_new(void);
at_scope *at_scope_copy(const at_scope *scope);
void at_scope_free(at_scope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_scope, at_scope_free)

/* The slot of `name`, or -1. */
int at_scope_find(const at_scope *scope, const char *name);

/* Returns the new slot, or -1 if the name is taken or the scope is full. */
int at_scope_declare(at_scope *scope, const char *name, at_knob_set depends_on, GError **error);

/* Adds a constant that the program itself supplies, or changes it. */
void at_scope_set(at_scope *scope, const char *name, at_value value);
void at_scope_set_integer(at_scope *scope, const char *name, gint64 value);
