#include "db/exchange/hub.h"
#include "cli/command.h"
#include "cli/present.h"
#include "db/exchange/import.h"
#include "measure/scratch.h"
#include "templates/error.h"

static char *branch;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("branch", 0, &branch, "NAME", "Of the repository (default: its own default)"),
    {0},
};

static gboolean push(at_request *request, at_remote *remote, const char *name, GError **error) {
    g_autoptr(at_log) log = at_request_select(request, AT_SELECT_BEST, error);
    at_tally tally = at_tally_for_terminal();
    if (!log)
        return FALSE;
    if (!at_hub_push(log, remote, &tally, error)) {
        g_prefix_error(error, "%s: ", name);
        return FALSE;
    }
    at_print_tally(request, &tally, name);
    return TRUE;
}

static gboolean pull(at_request *request, at_remote *remote, const char *name, GError **error) {
    g_autoptr(GBytes) text = at_hub_fetch(remote, error);
    if (!text) {
        g_prefix_error(error, "%s: ", name);
        return FALSE;
    }
    const char *path = at_log_path(request->db, NULL);
    g_autoptr(at_log) log = at_log_open(path, TRUE, error);
    at_tally tally = at_tally_for_terminal();
    if (!log || !at_import_text(log, AT_HUB_FILE, text, &tally, error))
        return FALSE;
    if (!g_bytes_get_size(text))
        at_note("%s has no records on this branch yet", name);
    at_print_tally(request, &tally, path);
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    char *const *words = request->operands;
    gboolean pushes = g_strcmp0(words[0], "push") == 0;
    if ((!pushes && g_strcmp0(words[0], "pull") != 0) || !words[1] || words[2])
        return at_refuse(error, "say autotune hub push URL, or autotune hub pull URL");
    if (!pushes && at_request_first_option(request, AT_TAKES_WORKLOAD | AT_TAKES_FILTER))
        return at_refuse(error, "a pull takes every record; leave out --%s",
                         at_request_first_option(request, AT_TAKES_WORKLOAD | AT_TAKES_FILTER));
    g_autofree char *name = at_remote_name(words[1]);
    g_autoptr(at_scratch) scratch = at_scratch_new(error);
    g_autoptr(at_remote) remote =
        scratch ? at_remote_open(&(at_remote_place){words[1], branch, at_scratch_folder(scratch)},
                                 error)
                : NULL;
    if (scratch && !remote)
        g_prefix_error(error, "%s: ", name);
    return remote && (pushes ? push : pull)(request, remote, name, error);
}

const at_command at_command_hub = {
    "hub", "share best records through a git repository", options,
    run,   AT_TAKES_WORKLOAD | AT_TAKES_FILTER,           "push|pull URL"};
