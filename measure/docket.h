/* The trials that an evaluator has been given, on their way through a site. */
#pragma once

#include "measure/evaluator.h"
#include "measure/site.h"

typedef struct {
    at_trial *trial;
    gpointer build;    /* the evaluator's own */
    at_errand *errand; /* once it has been built; with no entrant if that failed */
} at_pending;

typedef struct {
    at_site *site;
    GQueue pending; /* at_pending, the oldest first */
} at_docket;

void at_docket_add(at_docket *docket, at_trial *trial, gpointer build);

/* Hands its errand to the site, unless that is empty. */
void at_docket_post(at_docket *docket, at_pending *pending);

/* One whose errand is done, or NULL. */
at_pending *at_docket_find_done(at_docket *docket);

/* Frees `pending`, done or not, and returns its trial. */
at_trial *at_docket_take(at_docket *docket, at_pending *pending);

/* Sets how much the evaluator can use at once, given so many builds. */
void at_docket_size_up(const at_docket *docket, guint builds, at_evaluator *evaluator);
