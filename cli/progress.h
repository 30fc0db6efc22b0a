/* A search's progress on standard error: one live line on a terminal, else a line now and then. */
#pragma once

#include "tuner/campaign.h"

typedef struct {
    guint workloads;
    double started, shown;
    gboolean is_live; /* a line is on the terminal, waiting to be replaced */
} at_progress;

void at_progress_start(at_progress *progress, guint workloads);
void at_progress_show(at_progress *progress, const at_overview *overview);
void at_progress_finish(at_progress *progress);
