/* The builds of a program. Each has a folder of its own, and serves all the configurations that
 * agree in the knobs that it mentions. */
#pragma once

#include "measure/running.h"
#include "templates/program.h"

typedef struct at_workshop at_workshop;

typedef struct {
    char *key;
    char *folder;        /* NULL for a program that needs no build */
    at_running *running; /* NULL once it is done */
    char *failure;
    double seconds;
    GHashTable *stamps; /* of what its runs name, from before it started */
    GHashTable *files;  /* those of the folder that have been read, by their paths in it */
} at_product;

/* `timeout` is for a build. The program and the scratch folder must outlive it. */
at_workshop *at_workshop_new(const at_program *program, at_scratch *scratch, guint parallel,
                             double timeout);
void at_workshop_free(at_workshop *workshop);

/* Sets `*product` to the configuration's if that is done. If not, sets it to NULL, and starts the
 * build when there is room. A product lasts until the next call of any of these functions. */
gboolean at_workshop_request(at_workshop *workshop, const at_config *config, at_product **product,
                             GError **error);

/* Waits a little for the builds, or for the descriptor `other`, which may be -1. */
gboolean at_workshop_wait(at_workshop *workshop, int other, const at_waiter *waiter,
                          GError **error);

gboolean at_workshop_is_busy(const at_workshop *workshop);

/* Whether builds have been seen to write over each other outside their folders. From then on, only
 * one exists at a time. */
gboolean at_workshop_is_shared(const at_workshop *workshop);

/* Drops the builds under way. */
void at_workshop_stop(at_workshop *workshop);

/* A step's words. In a build's folder, those that lead out of it with .. are made absolute. */
char **at_workshop_command(const at_workshop *workshop, at_step step, const at_config *config);

/* What the run and the check of `config` might name. */
GHashTable *at_workshop_paths(const at_workshop *workshop, const at_config *config);
