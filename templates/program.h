/* Any program, as something to tune: a space, and the commands that build, run and check it. */
#pragma once

#include "templates/config.h"
#include "templates/key.h"

typedef enum { AT_BUILD, AT_RUN, AT_CHECK, AT_STEPS } at_step;

/* As users give it. All but the command that runs may be NULL. */
typedef struct {
    const char *commands[AT_STEPS];
    const char *name, *pattern, *unit;
    gboolean is_maximized;
    const char *state; /* anything else that its results depend on */
} at_program_spec;

typedef struct {
    at_space *space;
    char **commands[AT_STEPS]; /* words, with {KNOB} in them; NULL for a step that it lacks */
    at_knob_set build_knobs;   /* those that its build mentions */
    const char *pattern;       /* whose first group is the cost; NULL takes the time */
    at_key key;                /* but for the CPU */
    GPtrArray *spaces;
    char *digest;
} at_program;

/* Takes over `space`. What the spec points to must outlive the program. */
at_program *at_program_new(const at_program_spec *spec, at_space *space, GError **error);
void at_program_free(at_program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_program, at_program_free)

/* A step's words, with the values in place; NULL if there is no such step. */
char **at_program_command(const at_program *program, at_step step, const at_config *config);

/* NAME=VALUE for each knob that the step may see, and what else it needs. */
char **at_program_variables(const at_program *program, at_step step, const at_config *config);

/* Adds to the set `paths` all in the words that might name a file. `words` may be NULL. */
void at_words_find_paths(char *const *words, GHashTable *paths);

/* An empty set that owns its strings. */
GHashTable *at_paths_new(void);

GRegex *at_program_pattern(const char *pattern, GError **error);
