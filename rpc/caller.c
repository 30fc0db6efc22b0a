#include "rpc/caller.h"

#include "host/channel.h"
#include "rpc/wire.h"
#include "templates/error.h"

#include <errno.h>

static void receive(natsMsg *message, void *data) {
    at_caller *caller = data;
    json_t *json = at_wire_parse(message);
    if (json) {
        g_async_queue_push(caller->messages, json);
        at_host_ring(caller->news);
    }
}

at_caller *at_caller_open(const at_lab_file *lab, GError **error) {
    g_autoptr(at_caller) caller = g_new(at_caller, 1);
    *caller = (at_caller){NULL, g_async_queue_new_full((GDestroyNotify)json_decref), at_host_bell(),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    if (caller->news >= 0 || at_fail(error, "cannot wait for the lab: %s", g_strerror(errno)))
        caller->link = at_link_open(lab, error);
    if (!caller->link)
        return NULL;
    g_autofree char *subject = g_strconcat(AT_USER_PREFIX, caller->link->id, NULL);
    at_link_listen(caller->link, subject, receive, caller);
    return g_steal_pointer(&caller);
}

void at_caller_close(at_caller *caller) {
    if (caller->link)
        at_caller_call(caller, G_MAXINT64);
    g_clear_pointer(&caller->link, at_link_close);
    g_async_queue_unref(caller->messages);
    g_hash_table_unref(caller->devices);
    at_host_close(caller->news);
    g_free(caller);
}

static gboolean has_gone(gpointer id, gpointer device, gpointer unused) {
    (void)id, (void)unused;
    return at_has_gone(((const at_lab_device *)device)->heard_at);
}

void at_caller_call(at_caller *caller, gint64 oldest_job) {
    /* After a pause of our own, silence says nothing of them. */
    if (at_seconds() - caller->called_at < 2 * AT_CALL_SECONDS)
        g_hash_table_foreach_remove(caller->devices, has_gone, NULL);
    caller->called_at = at_seconds();
    at_link_send(caller->link, AT_ROLL_SUBJECT,
                 at_wire_stamp(json_pack("{ss sI}", "user", caller->link->id, "oldest_job",
                                         (json_int_t)oldest_job)));
}

json_t *at_caller_next(at_caller *caller) {
    at_host_hush(caller->news);
    for (json_t *next; (next = g_async_queue_try_pop(caller->messages));) {
        g_autoptr(json_t) json = next;
        const char *worker = at_json_text_at(json, "worker");
        if (!*worker)
            return g_steal_pointer(&json);
        at_lab_device device = at_lab_device_read(json);
        g_hash_table_insert(caller->devices, g_strdup(worker), g_memdup2(&device, sizeof device));
    }
    return NULL;
}

static int by_key_and_name(gconstpointer a, gconstpointer b) {
    const at_lab_device *x = *(at_lab_device *const *)a, *y = *(at_lab_device *const *)b;
    return strcmp(x->key, y->key) ? strcmp(x->key, y->key) : strcmp(x->name, y->name);
}

static void list_device(gpointer id, gpointer device, gpointer list) {
    (void)id;
    g_ptr_array_add(list, device);
}

GPtrArray *at_caller_devices(const at_caller *caller) {
    GPtrArray *list = g_ptr_array_new();
    g_hash_table_foreach(caller->devices, list_device, list);
    g_ptr_array_sort(list, by_key_and_name);
    return list;
}

GPtrArray *at_caller_survey(at_caller *caller, double seconds) {
    at_caller_call(caller, 0);
    g_usleep((gulong)(1e6 * (seconds + 2 * caller->link->round_trip)));
    for (json_t *other; (other = at_caller_next(caller));)
        json_decref(other);
    return at_caller_devices(caller);
}

gint64 at_caller_queue(const at_caller *caller, const char *pool) {
    g_autoptr(jsConsumerInfo) info = NULL;
    return js_GetConsumerInfo(&info, caller->link->jetstream, AT_JOB_STREAM, pool, NULL, NULL)
               ? -1
               : (gint64)info->NumPending;
}
