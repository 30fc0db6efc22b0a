/* A tracker is nats-server, with a folder that holds its keys and its configuration. */
#pragma once

#include <glib.h>

typedef struct {
    const char *folder;
    const char *host; /* NULL and 0 keep the folder's; at first, loopback and AT_TRACKER_PORT */
    int port;
    gboolean rotates; /* makes a new secret */
    void (*on_ready)(const char *address, const char *lab_path);
} at_tracker_options;

/* Makes what the folder lacks, and becomes the server. It returns only on failure. */
gboolean at_tracker_run(const at_tracker_options *options, GError **error);
