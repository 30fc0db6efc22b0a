#include "rpc/answerer.h"

#include "rpc/wire.h"

typedef struct {
    double heard_at;
    gint64 oldest_job;
} user;

struct at_answerer {
    const at_link *link;
    GMutex lock;
    at_lab_device device;
    GHashTable *users;
};

static gboolean user_has_gone(gpointer id, gpointer u, gpointer unused) {
    (void)id, (void)unused;
    return at_has_gone(((const user *)u)->heard_at);
}

/* A caller of any version gets an answer, from which it learns of the difference. */
static void answer(natsMsg *message, void *data) {
    at_answerer *a = data;
    g_autoptr(json_t) call = at_wire_parse(message);
    const char *id = at_json_text_at(call, "user");
    if (!g_uuid_string_is_valid(id))
        return;
    user caller = {at_seconds(), json_integer_value(json_object_get(call, "oldest_job"))};
    g_mutex_lock(&a->lock);
    g_hash_table_foreach_remove(a->users, user_has_gone, NULL);
    g_hash_table_insert(a->users, g_strdup(id), g_memdup2(&caller, sizeof caller));
    json_t *reply = at_lab_device_write(&a->device, a->link->id);
    g_mutex_unlock(&a->lock);
    g_autofree char *subject = g_strconcat(AT_USER_PREFIX, id, NULL);
    at_link_send(a->link, subject, reply);
}

at_answerer *at_answerer_new(at_link *link, const at_lab_device *device) {
    at_answerer *a = g_new(at_answerer, 1);
    *a = (at_answerer){link, .device = *device,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&a->lock);
    at_link_listen(link, AT_ROLL_SUBJECT, answer, a);
    return a;
}

void at_answerer_free(at_answerer *a) {
    g_hash_table_unref(a->users);
    g_mutex_clear(&a->lock);
    g_free(a);
}

void at_answerer_update(at_answerer *a, const at_lab_device *device) {
    g_mutex_lock(&a->lock);
    a->device = *device;
    g_mutex_unlock(&a->lock);
}

at_demand at_answerer_demand(at_answerer *a, const char *id, gint64 job) {
    g_mutex_lock(&a->lock);
    const user *u = g_hash_table_lookup(a->users, id);
    at_demand demand = !u || at_has_gone(u->heard_at) ? AT_USER_SILENT
                       : job < u->oldest_job          ? AT_WITHDRAWN
                                                      : AT_WANTED;
    g_mutex_unlock(&a->lock);
    return demand;
}
