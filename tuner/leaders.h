/* The best trials of a search, from which its finalists are chosen. */
#pragma once

#include "templates/trial.h"

typedef struct {
    GPtrArray *trials; /* owned, the best first */
    const at_config *default_config;
} at_leaders;

/* `default_config` may be NULL, and must outlive them. */
void at_leaders_init(at_leaders *leaders, const at_config *default_config);
void at_leaders_clear(at_leaders *leaders);

/* Keeps a copy of a successful trial if it is good enough. */
void at_leaders_offer(at_leaders *leaders, const at_trial *trial);

/* The best that has not failed since, or NULL. */
at_trial *at_leaders_first(const at_leaders *leaders);

/* The cost that other trials are held against; NAN without a leader. */
double at_leaders_bar(const at_leaders *leaders);

/* Appends up to `count` leaders that could be the best, and are not among `finalists` yet. */
void at_leaders_pick(const at_leaders *leaders, guint count, GPtrArray *finalists);
