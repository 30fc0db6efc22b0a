#include "rpc/tracker.h"
#include "cli/command.h"
#include "cli/present.h"
#include "templates/error.h"

static struct {
    char *dir, *host, *port;
    gboolean rotate;
} given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("dir", 0, &given.dir, "FOLDER", "For its keys, its settings and the lab file"),
    AT_TEXT_OPTION("host", 0, &given.host, "ADDRESS",
                   "To listen on; 0.0.0.0 for all (default: as last time, at first 127.0.0.1)"),
    AT_TEXT_OPTION("port", 0, &given.port, "N", "(default: as last time, at first 9190)"),
    AT_FLAG_OPTION("rotate", &given.rotate, "Make a new secret, which shuts out the old lab files"),
    {0},
};

static void announce(const char *address, const char *lab_path) {
    at_note("the tracker is at %s. Whoever has %s can run code on the lab's devices.", address,
            lab_path);
}

static gboolean run(at_request *request, GError **error) {
    (void)request;
    gint64 port = 0;
    if (!given.dir || !*given.dir)
        return at_refuse(error, "name the tracker's folder with --dir");
    return at_read_count("--port", given.port, 1, G_MAXUINT16, &port, error) &&
           at_tracker_run(
               &(at_tracker_options){given.dir, given.host, (int)port, given.rotate, announce},
               error);
}

const at_command at_command_tracker = {"tracker", "run a lab's server, and write its lab file",
                                       options, run};
