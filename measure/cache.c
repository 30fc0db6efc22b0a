/* An entry is the library, then its SHA-256 in hex, by which a torn one is known. */
#include "measure/cache.h"

#include <glib/gstdio.h>
#include <utime.h>

enum { SUM_DIGITS = 64, MAX_BYTES = 256 << 20 };

typedef struct {
    const char *path;
    gint64 used, size;
} entry;

static char *entry_path(const char *key) {
    return g_build_filename(g_get_user_cache_dir(), "autotune", "kernels", key, NULL);
}

GBytes *at_cache_get(const char *key) {
    g_autofree char *path = entry_path(key), *contents = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &contents, &size, NULL) || size <= SUM_DIGITS)
        return NULL;
    size -= SUM_DIGITS;
    g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)contents, size);
    if (strcmp(sum, contents + size) != 0)
        return NULL;
    g_utime(path, NULL);
    return g_bytes_new_take(g_steal_pointer(&contents), size);
}

void at_cache_put(const char *key, GBytes *library) {
    g_autofree char *folder = entry_path(NULL), *path = entry_path(key);
    g_autofree char *sum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, library);
    g_autoptr(GString) contents =
        g_string_new_len(g_bytes_get_data(library, NULL), (gssize)g_bytes_get_size(library));
    g_string_append(contents, sum);
    g_unlink(path); /* GLib would leave the end of a longer, damaged entry */
    if (g_mkdir_with_parents(folder, 0700) != 0 ||
        !g_file_set_contents_full(path, contents->str, (gssize)contents->len,
                                  G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        g_unlink(path);
}

static int latest_first(gconstpointer a, gconstpointer b) {
    gint64 x = ((const entry *)a)->used, y = ((const entry *)b)->used;
    return (x < y) - (x > y);
}

void at_cache_prune(void) {
    g_autofree char *folder = entry_path(NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        char *path = entry_path(name);
        g_ptr_array_add(paths, path);
        GStatBuf status;
        if (g_stat(path, &status) == 0)
            g_array_append_vals(entries, &(entry){path, status.st_mtime, status.st_size}, 1);
    }
    g_array_sort(entries, latest_first);
    gint64 total = 0;
    for (guint i = 0; i < entries->len; i++) {
        total += g_array_index(entries, entry, i).size;
        if (total > MAX_BYTES)
            g_unlink(g_array_index(entries, entry, i).path);
    }
}
