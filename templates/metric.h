/* What a cost counts: "time", which autotune measures in milliseconds; or what users' code reports,
 * as in "min cycles" or "max GB/s". Inside autotune less is always better, so what is to be
 * maximised is kept with its sign turned. */
#pragma once

#include <glib.h>
#include <math.h>

#define AT_TIME "time"

static inline gboolean at_metric_is_time(const char *metric) {
    return strcmp(metric, AT_TIME) == 0;
}

static inline gboolean at_metric_is_reported(const char *metric) {
    return g_str_has_prefix(metric, "min ") || g_str_has_prefix(metric, "max ");
}

/* The result is interned. */
static inline const char *at_metric_reported(const char *unit, gboolean is_maximized) {
    g_autofree char *metric = g_strconcat(is_maximized ? "max " : "min ", unit, NULL);
    return g_intern_string(metric);
}

/* Stands for a unit that has no name. */
#define AT_BARE_COST "cost"

static inline const char *at_metric_unit(const char *metric) {
    const char *unit = at_metric_is_reported(metric) ? metric + strlen("min ") : "ms";
    return strcmp(unit, AT_BARE_COST) == 0 ? "" : unit;
}

/* From a cost as it is kept to the one that users know, and back. */
static inline double at_metric_turn(const char *metric, double cost) {
    return g_str_has_prefix(metric, "max ") ? 0 - cost : cost;
}

/* How many times as good `after` is; NAN for costs that have no ratio. */
static inline double at_gain(double before, double after) {
    return before > 0 && after > 0   ? before / after
           : before < 0 && after < 0 ? after / before
                                     : NAN;
}
