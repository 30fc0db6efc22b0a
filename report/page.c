#include "report/page.h"

#include "report/chart.h"
#include "report/html.h"
#include "report/influence.h"
#include "templates/embedded.h"
#include "templates/metric.h"

#include <math.h>

/* The newest so many keys get charts, which keeps a large log's page light. */
enum { MOST_DETAILED = 300, MOST_OPEN = 12 };

/* Only the page's own script may run, and nothing may be fetched. */
static void write_head(const char *title, GString *out) {
    const char *script = at_embedded_text("report.js");
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    at_html(out,
            "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
            "content='width=device-width'>\n"
            "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
            "'unsafe-inline'; script-src 'sha256-%s'\">\n"
            "<title>Tuning report: %s</title>\n",
            hash, title);
    g_string_append_printf(out, "<style>%s</style>\n<script type=module>%s</script>\n",
                           at_embedded_text("report.css"), script);
    at_html(out, "<h1>Tuning report: %s</h1>\n", title);
}

static double best_cost(const at_summary *s) {
    return s->best ? at_row_best_known_cost(s->best) : NAN;
}

static double gain(const at_summary *s) {
    return s->best ? at_gain(s->best->default_cost, best_cost(s)) : NAN;
}

static void write_totals(const GPtrArray *summaries, GString *out) {
    gint64 trials = 0, failed = 0, keys = 0;
    double logs = 0, gains = 0;
    for (guint i = 0; i < summaries->len; i++) {
        const at_summary *s = g_ptr_array_index(summaries, i);
        keys += s->trials > 0;
        trials += s->trials;
        failed += s->failed;
        logs += gain(s) > 0 ? log(gain(s)) : 0;
        gains += gain(s) > 0;
    }
    at_html(out,
            "<ul class=totals><li><b>%" G_GINT64_FORMAT "</b> tuned<li><b>%" G_GINT64_FORMAT
            "</b> trials<li><b>%" G_GINT64_FORMAT "</b> failed",
            keys, trials, failed);
    if (gains > 0)
        at_html(out, "<li><b>%.2fx</b> over the default, as a geometric mean", exp(logs / gains));
    g_string_append(out, "</ul>\n");
}

static void write_number(double number, int digits, const char *unit, GString *out) {
    if (isnan(number))
        g_string_append(out, "<td class=number>");
    else
        g_string_append_printf(out, "<td class=number>%.*g%s", digits, number, unit);
}

/* One that is no time names its unit. */
static void write_cost(const at_summary *s, double cost, GString *out) {
    write_number(at_metric_turn(s->metric, cost), 4, "", out);
    if (!isnan(cost) && !at_metric_is_time(s->metric))
        at_html(out, " %s", at_metric_unit(s->metric));
}

static void write_table(const GPtrArray *summaries, guint first_detailed, GString *out) {
    static const char *const texts[] = {"Workload", "CPU", "Template"};
    static const char *const numbers[] = {"Threads",  "Time (ms)", "Default (ms)", "Gain",
                                          "TVM (ms)", "Trials",    "Failed"};
    g_string_append(out, "<input id=search type=search placeholder='Filter the table' "
                         "aria-label=Filter>\n<div class=wide><table id=keys><thead><tr>");
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        at_html(out, "<th><button>%s</button>", texts[i]);
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        at_html(out, "<th class=number><button>%s</button>", numbers[i]);
    g_string_append(out, "<tbody>\n");
    for (guint i = 0; i < summaries->len; i++) {
        const at_summary *s = g_ptr_array_index(summaries, i);
        if (i >= first_detailed && s->trials)
            at_html(out, "<tr><td><a href='#key%u'>%s %s</a>", i, s->task, s->workload);
        else
            at_html(out, "<tr><td>%s %s", s->task, s->workload);
        at_html(out, "<td>%s<td>%s", s->trials ? s->cpu : s->target,
                s->best ? s->best->template : "");
        write_number(s->threads ? (double)s->threads : NAN, 15, "", out);
        write_cost(s, best_cost(s), out);
        write_cost(s, s->best ? s->best->default_cost : NAN, out);
        write_number(gain(s), 3, "x", out);
        write_number(s->baseline_ms, 4, "", out);
        write_number((double)s->trials, 15, "", out);
        write_number((double)s->failed, 15, "\n", out);
    }
    g_string_append(out, "</table></div>\n");
}

static void write_influences(at_log *log, const at_summary *s, GString *out) {
    g_autoptr(GArray) influences = at_summary_influences(log, s);
    g_string_append(out, influences->len ? "<table class=knobs>" : "<p>Too few trials to tell.");
    for (guint i = 0; i < influences->len; i++) {
        const at_influence *influence = &g_array_index(influences, at_influence, i);
        at_html(out, "<tr><td>%s<td><meter max=100 value=%.0f></meter><td class=number>%.0f%%",
                influence->knob, 100 * influence->share, 100 * influence->share);
    }
    g_string_append(out, influences->len ? "</table>" : "");
}

static void write_failures(at_log *log, const at_summary *const *summaries, guint count,
                           GString *out) {
    const char *start = "<h3>Failures by cause</h3><table class=failures><tr><th>Cause<th "
                        "class=number>Trials<th>The first one's reason";
    for (int status = 0; status < AT_STATUSES; status++) {
        gint64 failed = 0, first = 0;
        for (guint i = 0; i < count; i++) {
            failed += summaries[i]->failures[status].count;
            first = first ? first : summaries[i]->failures[status].first_id;
        }
        g_autoptr(at_row) row = failed ? at_log_row(log, first) : NULL;
        if (!row)
            continue;
        at_html(g_string_append(out, start),
                "<tr><td>%s<td class=number>%" G_GINT64_FORMAT "<td><code>%.2000s</code>",
                at_status_name(status), failed, row->message);
        start = "";
    }
    g_string_append(out, *start ? "" : "</table>\n");
}

static void write_details(at_log *log, const at_summary *s, guint index, gboolean is_open,
                          GString *out) {
    at_html(out, "<details id=key%u %s><summary>%s %s</summary>\n<p class=setting>%s", index,
            is_open ? "open" : "", s->task, s->workload, s->cpu);
    if (s->threads)
        at_html(out, ", %d thread%s, %s cache, %s %s<br>%s", s->threads, s->threads == 1 ? "" : "s",
                s->cache, s->compiler, s->cflags, s->target);
    if (s->best) {
        g_autoptr(json_t) config = json_loads(s->best->config, 0, NULL);
        g_autofree char *knobs = at_json_knobs_text(config);
        at_html(out,
                "<p><b>%.4g %s</b> with %s <code>%s</code>\n<div "
                "class=charts><section><h3>Convergence</h3>",
                at_metric_turn(s->metric, best_cost(s)), at_metric_unit(s->metric),
                s->best->template, knobs);
        at_chart_convergence(s, out);
        g_string_append(out, "</section><section><h3>Which knobs matter</h3>");
        write_influences(log, s, out);
        g_string_append(out, "</section></div>\n");
    }
    write_failures(log, &s, 1, out);
    g_string_append(out, "</details>\n");
}

char *at_report_page(at_log *log, const char *title, GError **error) {
    g_autoptr(GPtrArray) summaries = at_log_summarise(log, error);
    if (!summaries)
        return NULL;
    const at_summary *const *all = (const at_summary *const *)summaries->pdata;
    guint tuned = 0;
    while (tuned < summaries->len && all[tuned]->trials)
        tuned++;
    guint first = tuned - MIN(tuned, MOST_DETAILED);
    g_autoptr(GString) out = g_string_new(NULL);
    write_head(title, out);
    write_totals(summaries, out);
    write_table(summaries, first, out);
    write_failures(log, all, tuned, out);
    g_string_append(out, tuned ? "<h2>Searches</h2><p class=setting>Higher is faster: the line is "
                                 "the best so far, and the dots are trials. "
                                 "A knob's bar is the share of the variance in log time that its "
                                 "value explains by itself.\n"
                               : "<p>There are no trials.\n");
    if (first)
        at_html(out, "<p>These are the newest %d; <code>--filter</code> chooses others.\n",
                MOST_DETAILED);
    at_sql_script(log, "BEGIN");
    for (guint i = first; i < tuned; i++)
        write_details(log, all[i], i, tuned <= MOST_OPEN, out);
    at_sql_script(log, "COMMIT");
    return at_sql_check(log, error) ? g_utf8_make_valid(out->str, -1) : NULL;
}
