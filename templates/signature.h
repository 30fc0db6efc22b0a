/* How a workload's kernel is called. Its header, the harness that checks it and the code that
 * calls it in a trial are all written from this. */
#pragma once

#include "templates/element.h"

#include <glib.h>

enum { AT_MAX_ARGUMENTS = 16, AT_MAX_RANK = 6 };

typedef enum {
    AT_INPUT,
    AT_IGNORED, /* an input that this workload does not read */
    AT_WEIGHTS, /* given once to NAME_pack; the kernel gets them packed */
    AT_OUTPUT,
    AT_UPDATED, /* read, and written in place */
} at_role;

typedef struct {
    const char *name;
    at_type type;
    at_role role;
    gint64 extents[AT_MAX_RANK]; /* outermost first; 0 ends a shorter list. With none, a scalar. */
    double low, high;            /* the range of the random values that a check gives it */
    gboolean is_given;           /* or else the values come from a file */
} at_argument;

typedef struct {
    at_argument arguments[AT_MAX_ARGUMENTS];
    guint count;
    double depth;             /* multiply-adds for each element of the output; 0 if not known */
    gboolean lacks_workspace; /* which otherwise follows the arguments */
} at_signature;

void at_signature_add(at_signature *signature, at_argument argument);

/* The argument with this role or name, or NULL. */
const at_argument *at_signature_find(const at_signature *signature, at_role role);
const at_argument *at_signature_named(const at_signature *signature, const char *name);

/* The functions that a template must define, ending with NULL. */
const char *const *at_signature_entry_points(const at_signature *signature);

/* Sets those of one of them, or of "reference", and returns their number, which may exceed
 * AT_MAX_ARGUMENTS by one. A buffer of bytes has the type AT_TYPES. */
guint at_signature_parameters(const at_signature *signature, const char *entry_point,
                              at_argument *parameters);

/* Appends what stands before its name in a prototype. */
void at_argument_write_type(const at_argument *argument, GString *out);

/* Appends the rest of a comment, with the tensors' extents. */
void at_signature_write_notes(const at_signature *signature, GString *out);

/* Each appends a part of one of those, or of "reference", for the kernel `name`. The head is all
 * before the body. */
void at_signature_write_name(const char *name, const char *entry_point, GString *out);
void at_signature_write_parameters(const at_signature *signature, const char *entry_point,
                                   gboolean with_types, GString *out);
void at_signature_write_head(const at_signature *signature, const char *name,
                             const char *entry_point, GString *out);

/* Appends their prototypes, under `name`. */
void at_signature_write_prototypes(const at_signature *signature, const char *name, GString *out);

/* As reals, which cannot overflow. */
double at_argument_elements(const at_argument *argument);
double at_signature_bytes(const at_signature *signature);
double at_signature_flops(const at_signature *signature);
