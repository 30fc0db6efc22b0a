#include "measure/running.h"
#include "host/channel.h"

enum { MOST_OUTPUT = 32 << 20, SHOWN_FIRST = 300, SHOWN_LAST = 500 };

at_running *at_running_start(at_scratch *scratch, const at_command_options *options) {
    at_process_options how = options->process;
    g_auto(GStrv) environment = how.environment ? g_strdupv(how.environment) : g_get_environ();
    for (char *const *variable = options->variables; *variable; variable++) {
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
        environment = g_environ_setenv(environment, name, *variable + strlen(name) + 1, TRUE);
    }
    if (how.folder)
        environment = g_environ_setenv(environment, "PWD", how.folder, TRUE);
    how.environment = environment;
    how.most_said = MOST_OUTPUT;
    how.is_marked = TRUE;
    g_autoptr(GError) problem = NULL;
    at_running *r = g_new(at_running, 1);
    *r = (at_running){options->step, options->timeout_option, NULL, at_stopwatch_start(),
                      options->timeout};
    r->process = at_process_start(scratch, &how, &problem);
    if (problem) {
        r->status = AT_RUN_ERROR;
        r->failure = g_strdup_printf("%s did not start: %s", r->step, problem->message);
    }
    return r;
}

char *at_running_explain(const at_running *r, const char *reason) {
    const GString *said = r->process->said;
    gsize first = said->len > SHOWN_FIRST + SHOWN_LAST ? SHOWN_FIRST : said->len;
    g_autoptr(GString) shown = g_string_new_len(said->str, (gssize)first);
    if (first < said->len)
        g_string_append_len(g_string_append(shown, " [...] "), said->str + said->len - SHOWN_LAST,
                            SHOWN_LAST);
    g_autofree char *text = g_strstrip(g_utf8_make_valid(shown->str, (gssize)shown->len));
    return g_strdup_printf("%s %s; it printed%s%s", r->step, reason, *text ? ": " : " nothing",
                           text);
}

gboolean at_running_poll(at_running *r) {
    if (!r->process || !r->process->pid)
        return TRUE;
    r->seconds = at_stopwatch_read(&r->watch);
    gboolean has_ended = at_process_poll(r->process);
    g_autofree char *reason = NULL;
    if (r->process->said->len >= MOST_OUTPUT) {
        r->status = AT_ENDLESS_OUTPUT;
        reason = g_strdup_printf("was stopped after %d MiB of output", MOST_OUTPUT >> 20);
    } else if (!has_ended && r->seconds > r->timeout) {
        r->status = AT_TIMEOUT;
        reason =
            g_strdup_printf("was stopped after %.3g s (see %s)", r->timeout, r->timeout_option);
    } else if (has_ended && r->process->ending.code) {
        g_autofree char *end = at_process_describe_end(r->process);
        r->status = r->process->ending.is_signal ? AT_CRASH : AT_RUN_ERROR;
        reason = g_strconcat("ended with ", end, NULL);
    }
    if (reason) {
        at_process_stop(r->process);
        r->failure = at_running_explain(r, reason);
    }
    return !r->process->pid;
}

/* Its time ends when it does, even if a process that it leaves behind keeps its output open. */
gboolean at_running_finish(at_running *r, const at_waiter *waiter, GError **error) {
    int ending = r->process ? at_host_watch_child(r->process->pid) : -1;
    gboolean may_go_on = TRUE;
    while (may_go_on && !at_running_poll(r))
        may_go_on = at_wait((GPollFD[]){{r->process->messages, G_IO_IN, 0}, {ending, G_IO_IN, 0}},
                            2, waiter, error);
    at_host_close(ending);
    return may_go_on;
}

void at_running_free(at_running *r) {
    g_clear_pointer(&r->process, at_process_free);
    g_free(r->failure);
    g_free(r);
}
