#include "rpc/blobs.h"

enum { CHUNK_BYTES = 256 << 10, MOST_REMEMBERED_BYTES = 16 << 20, HASH_DIGITS = 64 };

struct at_blobs {
    const at_link *link;
    GHashTable *by_name; /* owns both */
    GHashTable *names;   /* by the bytes' address */
    gsize size;
};

at_blobs *at_blobs_new(const at_link *link) {
    at_blobs *blobs = g_new(at_blobs, 1);
    *blobs = (at_blobs){
        link, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        g_hash_table_new(NULL, NULL)};
    return blobs;
}

void at_blobs_free(at_blobs *blobs) {
    g_hash_table_unref(blobs->by_name);
    g_hash_table_unref(blobs->names);
    g_free(blobs);
}

void at_blobs_forget(at_blobs *blobs) {
    g_hash_table_remove_all(blobs->names);
    g_hash_table_remove_all(blobs->by_name);
    blobs->size = 0;
}

static char *name_of(GBytes *bytes) {
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    return g_strdup_printf("%s-%zu", hash, g_bytes_get_size(bytes));
}

static char *chunk_subject(const char *name, gsize offset) {
    return g_strdup_printf(AT_BLOB_PREFIX "%s.%zu", name, offset / CHUNK_BYTES);
}

/* However large the latest is, there is room for small ones beside it. */
static void remember(at_blobs *blobs, const char *name, GBytes *bytes) {
    if (blobs->size > MOST_REMEMBERED_BYTES)
        at_blobs_forget(blobs);
    char *key = g_strdup(name);
    blobs->size += MIN(g_bytes_get_size(bytes), MOST_REMEMBERED_BYTES / 4);
    g_hash_table_insert(blobs->by_name, key, g_bytes_ref(bytes));
    g_hash_table_insert(blobs->names, bytes, key);
}

json_t *at_blobs_put(at_blobs *blobs, GBytes *bytes) {
    const char *known = g_hash_table_lookup(blobs->names, bytes);
    g_autofree char *name = known ? g_strdup(known) : name_of(bytes);
    if (g_hash_table_contains(blobs->by_name, name))
        return json_string(name);
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    for (gsize offset = 0; offset < size; offset += CHUNK_BYTES) {
        g_autofree char *subject = chunk_subject(name, offset);
        if (js_Publish(NULL, blobs->link->jetstream, subject, data + offset,
                       (int)MIN(size - offset, CHUNK_BYTES), NULL, NULL))
            return NULL;
    }
    remember(blobs, name, bytes);
    return json_string(name);
}

GBytes *at_blobs_get(at_blobs *blobs, const char *name, const at_waiter *waiter) {
    GBytes *known = g_hash_table_lookup(blobs->by_name, name);
    if (known)
        return g_bytes_ref(known);
    if (!g_regex_match_simple("^[0-9a-f]{64}-[0-9]{1,8}$", name, G_REGEX_DOLLAR_ENDONLY, 0))
        return NULL;
    gsize size = MIN(g_ascii_strtoull(name + HASH_DIGITS + 1, NULL, 10), AT_MOST_BLOB_BYTES);
    GByteArray *whole = g_byte_array_new();
    for (gsize offset = 0;
         offset < size && whole->len == offset && waiter->keep_waiting(waiter->data);
         offset += CHUNK_BYTES) {
        g_autofree char *subject = chunk_subject(name, offset);
        g_autoptr(natsMsg) chunk = NULL;
        if (!js_GetLastMsg(&chunk, blobs->link->jetstream, AT_BLOB_STREAM, subject, NULL, NULL))
            g_byte_array_append(whole, (const guint8 *)natsMsg_GetData(chunk),
                                natsMsg_GetDataLength(chunk));
    }
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(whole);
    g_autofree char *found = name_of(bytes);
    if (strcmp(found, name) != 0)
        return NULL;
    remember(blobs, name, bytes);
    return g_steal_pointer(&bytes);
}
