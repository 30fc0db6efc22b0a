#include "cli/progress.h"

#include "cli/present.h"
#include "host/terminal.h"
#include "measure/process.h"

#include <stdio.h>

static const double live_interval = 0.1, plain_interval = 2;
static const char erase_line[] = "\r\033[K";

static gboolean is_terminal(void) {
    return at_host_terminal_columns() && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void at_progress_start(at_progress *progress, guint workloads) {
    *progress = (at_progress){workloads, at_seconds(), at_seconds(), FALSE};
}

void at_progress_show(at_progress *progress, const at_overview *overview) {
    double now = at_seconds();
    if (now - progress->shown < live_interval ||
        (!is_terminal() && now - progress->shown < plain_interval))
        return;
    progress->shown = now;
    progress->is_live = is_terminal();
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%5.1f s  %" G_GINT64_FORMAT " trials", now - progress->started,
                    overview->trials);
    if (overview->failed)
        g_string_append_printf(line, ", %" G_GINT64_FORMAT " failed", overview->failed);
    g_autofree char *cost =
        overview->metric ? at_cost_text(overview->metric, overview->cost) : NULL;
    if (progress->workloads > 1)
        g_string_append_printf(line, "  %u of %u workloads%s%s%s", overview->with_result,
                               progress->workloads, cost ? ", " : "", cost ? cost : "",
                               cost ? " in all" : "");
    else if (overview->best && cost)
        g_string_append_printf(line, "  best %s (%s)", cost, overview->best->config->space->name);
    if (progress->is_live)
        g_string_truncate(line, at_host_terminal_columns() - 1);
    (void)fprintf(stderr, "%s%s%s", progress->is_live ? erase_line : "", line->str,
                  progress->is_live ? "" : "\n");
}

void at_progress_finish(at_progress *progress) {
    if (progress->is_live)
        (void)fputs(erase_line, stderr);
    progress->is_live = FALSE;
}
