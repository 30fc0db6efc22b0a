/* A file's top level, cut into declarations that know which names they define and use. This is
 * all the parsing that dropping unused code and prefixing names need. */
#pragma once

#include "templates/source.h"

typedef struct {
    guint first, end;     /* its lines, with the comment right above it */
    GPtrArray *defines;   /* functions, variables, types, tags, enumerators and macros */
    GHashTable *uses;     /* every name in it, and ## if it pastes */
    gboolean is_preamble; /* a system #include, or a feature macro that must come before those */
    gboolean kept;
} at_declaration;

typedef struct {
    GArray *declarations; /* at_declaration, in order */
    GHashTable *symbols;  /* the file-scope names that the file defines, but for macros */
    GHashTable *macros;
    GHashTable *members; /* the names inside its structs and unions */
    GHashTable *pieces;  /* the tokens that macros may paste; the caller adds its own macros' */
} at_outline;

at_outline *at_outline_new(const GArray *lines);
void at_outline_free(at_outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_outline, at_outline_free)

/* Marks as kept what `roots` need, and what defines nothing and so stands for its effect. Returns
 * every name that the kept declarations use; the outline owns the strings. */
GHashTable *at_outline_keep(at_outline *outline, const char *const *roots);

/* The same, for everything but `unwanted` and what it alone needs. */
GHashTable *at_outline_keep_all_but(at_outline *outline, const char *unwanted,
                                    const char *const *roots);

/* Whether code with the names `used` pastes, and could so make `name`. */
gboolean at_outline_may_paste(const at_outline *outline, GHashTable *used, const char *name);

/* Removes what defines one of `names`; and what defines nothing, unless it is of the preamble. */
void at_outline_drop(at_outline *outline, const char *const *names);
