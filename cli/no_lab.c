/* The lab's commands, in a build without NATS. */
#include "cli/command.h"
#include "cli/lab.h"
#include "templates/error.h"

static gboolean refuse(at_request *request, GError **error) {
    (void)request;
    return at_refuse(error, "this build has no lab; install the C client of NATS and OpenSSL 3 (on "
                            "Debian: apt install libnats-dev libssl-dev), and build it again");
}

at_site *at_request_open_lab(const at_request *request, GError **error) {
    refuse((at_request *)request, error);
    return NULL;
}

char **at_request_lab_keys(const at_request *request, GError **error) {
    refuse((at_request *)request, error);
    return NULL;
}

#define MISSING(name) {name, "(not in this build)", NULL, refuse, AT_TAKES_ANYTHING, "..."}

const at_command at_command_tracker = MISSING("tracker"), at_command_worker = MISSING("worker"),
                 at_command_devices = MISSING("devices");
