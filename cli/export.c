#include "db/exchange/export.h"
#include "cli/command.h"
#include "cli/present.h"
#include "host/files.h"
#include "templates/error.h"

#include <errno.h>
#include <glib/gstdio.h>

static struct {
    char *output, *format;
    gboolean best;
} given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("output", 'o', &given.output, "FILE", "Where to (default: standard output)"),
    AT_TEXT_OPTION("format", 0, &given.format, "NAME",
                   "jsonl, csv or t4 (default: csv for .csv, t4 for .json, else jsonl)"),
    AT_FLAG_OPTION("best", &given.best, "Only the records that pruning would keep"),
    {0},
};

/* A file that is there stays until the new one is whole. A device or a pipe is just written to. */
static gboolean export_to(const char *path, at_log *log, const at_format *format, gint64 *count,
                          GError **error) {
    gboolean is_special =
        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
    g_autofree char *partial = g_strconcat(path, is_special ? "" : ".XXXXXX", NULL);
    FILE *file = is_special ? g_fopen(path, "we") : at_host_create_unique(partial);
    if (!file)
        return at_refuse(error, "cannot write %s: %s", path, g_strerror(errno));
    gboolean is_written = at_export(log, format, file, count, error);
    if ((fclose(file) != 0 || (is_written && !is_special && g_rename(partial, path) != 0)) &&
        is_written)
        is_written = at_fail(error, "cannot write %s: %s", path, g_strerror(errno));
    if (!is_written && !is_special)
        g_unlink(partial);
    return is_written;
}

static gboolean run(at_request *request, GError **error) {
    const char *path = g_strcmp0(given.output, "-") == 0 ? NULL : given.output;
    const at_format *format = at_format_find(given.format, path, error);
    if (!format || (path && !at_check_not_a_log(path, error)))
        return FALSE;
    if (request->json && !path)
        return at_refuse(error,
                         "the records and --json cannot share the output; name a file with -o");
    g_autoptr(at_log) log =
        at_request_select(request, given.best ? AT_SELECT_BEST : AT_SELECT_ALL, error);
    gint64 count = 0;
    if (!log || !(path ? export_to(path, log, format, &count, error)
                       : at_export(log, format, stdout, &count, error)))
        return FALSE;
    if (request->json)
        at_print_json(json_pack("{sI}", "records", (json_int_t)count));
    else if (path)
        at_note("Wrote %" G_GINT64_FORMAT " records to %s", count, path);
    return TRUE;
}

const at_command at_command_export = {"export", "write trials as JSON Lines, CSV or T4", options,
                                      run, AT_TAKES_WORKLOAD | AT_TAKES_FILTER};
