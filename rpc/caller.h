/* A user's side of the roll call: its messages, and the devices that have answered. */
#pragma once

#include "rpc/link.h"
#include "rpc/roll.h"

#define AT_CALL_SECONDS 1.0

typedef struct {
    at_link *link;
    GAsyncQueue *messages;
    int news;            /* readable when there are some */
    GHashTable *devices; /* at_lab_device, by the ids of their links */
    double called_at;
} at_caller;

at_caller *at_caller_open(const at_lab_file *lab, GError **error);
void at_caller_close(at_caller *caller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_caller, at_caller_close)

/* Withdraws the jobs before `oldest_job`, and forgets the devices that have gone. */
void at_caller_call(at_caller *caller, gint64 oldest_job);

/* Takes in answers, and returns the next other message, or NULL. Does not wait. */
json_t *at_caller_next(at_caller *caller);

/* By key and name. They last until the caller is next used. */
GPtrArray *at_caller_devices(const at_caller *caller);

/* How many jobs wait for a pool; -1 if that is not known. */
gint64 at_caller_queue(const at_caller *caller, const char *pool);

/* Calls, waits for the answers, and returns the devices. */
GPtrArray *at_caller_survey(at_caller *caller, double seconds);
