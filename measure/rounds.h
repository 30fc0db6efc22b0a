/* What rounds of timing say about contestants that took turns in them. */
#pragma once

#include <glib.h>

/* Sets each contestant's median cost, once the pace of each round is taken out: a shared machine
 * slows all of a round alike. Contestant i's costs start at `costs[i * pitch]`. One whose last is
 * NAN has dropped out, and gets NAN. */
void at_rounds_judge(const double *costs, gsize pitch, guint contestants, guint rounds,
                     double *medians);
