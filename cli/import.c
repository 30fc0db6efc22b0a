/* `merge` and `import` do the same, and each takes what the other does. */
#include "db/exchange/import.h"
#include "cli/command.h"
#include "cli/present.h"
#include "host/files.h"
#include "templates/error.h"

#include <errno.h>

static gboolean run(at_request *request, GError **error) {
    if (!*request->operands)
        return at_refuse(error,
                         "name the files to take records from; --db names the log that gets them");
    for (char *const *path = request->operands; *path; path++)
        if (strcmp(*path, "-") != 0 && !at_host_can_read(*path))
            return at_refuse(error, "cannot read %s: %s", *path, g_strerror(errno));
    const char *log_path = at_log_path(request->db, NULL);
    g_autoptr(at_log) log = at_log_open(log_path, TRUE, error);
    at_tally tally = at_tally_for_terminal();
    for (char *const *path = request->operands; log && *path; path++)
        if (!at_import_file(log, *path, &tally, error))
            return FALSE;
    if (!log)
        return FALSE;
    if (tally.skipped && !tally.added && !tally.known)
        return at_refuse(
            error,
            "no record could be used; give a log, its export as JSON Lines, or an AutoTVM log");
    at_print_tally(request, &tally, log_path);
    return TRUE;
}

const at_command at_command_import = {
    "import", "add exported records, or an AutoTVM log's times, to the log", NULL, run, 0,
    "FILE..."};
const at_command at_command_merge = {"merge", "add other logs' records to the log", NULL, run, 0,
                                     "LOG..."};
