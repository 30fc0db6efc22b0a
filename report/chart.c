/* Speed is a share of the fastest trial's, so that slow trials need no room. Costs that have no
 * ratios lie on a plain scale. */
#include "report/chart.h"

#include "report/html.h"
#include "templates/metric.h"

#include <math.h>

enum { WIDTH = 520, HEIGHT = 230, LEFT = 70, RIGHT = 12, TOP = 12, BOTTOM = 36, TICKS = 4 };

typedef struct {
    double trials, best;
    double span; /* of a plain scale; else 0 */
    const char *metric;
} scale;

static int x_of(scale s, gint64 trial) {
    return LEFT + (int)lround((WIDTH - LEFT - RIGHT) * (double)trial / s.trials);
}

static int y_at(double share) {
    return HEIGHT - BOTTOM - (int)lround((HEIGHT - TOP - BOTTOM) * CLAMP(share, 0, 1));
}

static int y_of(scale s, double cost) {
    return y_at(s.span > 0 ? 1 - (cost - s.best) / s.span : fmax(at_gain(s.best, cost), 0));
}

static void write_axes(scale s, GString *out) {
    for (int i = 0; i <= TICKS; i++) {
        double share = (double)i / TICKS;
        double cost = s.span > 0   ? s.best + (1 - share) * s.span
                      : s.best > 0 ? s.best / share
                                   : s.best * share;
        gint64 trial = llround(s.trials * i / TICKS);
        at_html(out, "<path class=grid d='M%d %dH%d'/>", LEFT, y_at(share), WIDTH - RIGHT);
        if (i)
            at_html(out, "<text x=%d y=%d text-anchor=end>%.3g%s</text>", LEFT - 6, y_at(share) + 4,
                    at_metric_turn(s.metric, cost), at_metric_is_time(s.metric) ? " ms" : "");
        at_html(out, "<text x=%d y=%d text-anchor=%s>%" G_GINT64_FORMAT "</text>", x_of(s, trial),
                HEIGHT - BOTTOM + 15, i == TICKS ? "end" : "middle", trial);
    }
    at_html(out, "<text x=%d y=%d text-anchor=middle>trials</text>", (LEFT + WIDTH - RIGHT) / 2,
            HEIGHT - 3);
}

static void write_level(scale s, const char *label, double cost, GString *out) {
    if (!isnan(cost))
        at_html(out,
                "<path class=level d='M%d %dH%d'/><text class=label x=%d y=%d "
                "text-anchor=end>%s</text>",
                LEFT, y_of(s, cost), WIDTH - RIGHT, WIDTH - RIGHT, y_of(s, cost) + 12, label);
}

void at_chart_convergence(const at_summary *summary, GString *out) {
    const at_point *steps = (const at_point *)(void *)summary->progress->data;
    guint count = summary->progress->len;
    if (!count || !summary->best)
        return;
    scale s = {(double)summary->trials, steps[count - 1].cost, 0, summary->metric};
    const double levels[] = {summary->best->default_cost, summary->baseline_ms};
    for (guint i = 0; i < G_N_ELEMENTS(levels); i++)
        s.best = fmin(s.best, levels[i]);
    if (!at_summary_has_ratios(summary))
        s.span = summary->worst_cost > s.best ? summary->worst_cost - s.best : 1;
    at_html(out, "<svg viewBox='0 0 %d %d' role=img aria-label='Speed against trials'>", WIDTH,
            HEIGHT);
    write_axes(s, out);
    g_string_append(out, "<path class=dots d='");
    for (guint i = 0; i < summary->sample->len; i++) {
        const at_point *point = &g_array_index(summary->sample, at_point, i);
        g_string_append_printf(out, "M%d %dh0", x_of(s, point->trial), y_of(s, point->cost));
    }
    g_string_append_printf(out, "'/><path class=best d='M%d %d", x_of(s, steps->trial),
                           y_of(s, steps->cost));
    for (guint i = 1; i < count; i++)
        if (y_of(s, steps[i].cost) != y_of(s, steps[i - 1].cost))
            g_string_append_printf(out, "H%dV%d", x_of(s, steps[i].trial), y_of(s, steps[i].cost));
    g_string_append_printf(out, "H%d'/>", WIDTH - RIGHT);
    write_level(s, "default", levels[0], out);
    write_level(s, "TVM", levels[1], out);
    g_string_append(out, "</svg>");
}
