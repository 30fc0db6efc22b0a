#include "measure/shadow.h"

#include "host/files.h"
#include "templates/error.h"

#include <errno.h>

enum { MOST_ENTRIES = 2000, MOST_FILE_BYTES = 1 << 20, MOST_BYTES = 16 << 20 };

typedef struct {
    const char *folder, *source;
    GHashTable *named;
    GQueue waiting; /* folders to fill, the shallowest first */
    gint64 entries, bytes;
} shadow;

/* With its dates, which make goes by. */
static gboolean copy_file(const char *from, const char *to, const GStatBuf *status) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    return g_file_get_contents(from, &bytes, &size, NULL) &&
           g_file_set_contents_full(to, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                    (int)status->st_mode & 0777, NULL) &&
           at_host_set_dates(to, status);
}

static gboolean is_named(const shadow *s, const char *path) {
    return g_hash_table_contains(s->named, path) ||
           g_hash_table_contains(s->named, path + strlen("./"));
}

static gboolean add_entry(shadow *s, const char *path, GError **error) {
    g_autofree char *from = g_canonicalize_filename(path, s->source);
    g_autofree char *to = g_canonicalize_filename(path, s->folder);
    g_autofree char *own = g_path_get_dirname(s->folder);
    GStatBuf status;
    if (g_lstat(from, &status) != 0 || strcmp(from, own) == 0)
        return TRUE;
    gboolean has_room = s->entries++ < MOST_ENTRIES && at_host_can_read(from);
    gboolean is_small = status.st_size <= MOST_FILE_BYTES && s->bytes < MOST_BYTES;
    gboolean is_made = TRUE;
    if (S_ISDIR(status.st_mode) && has_room && strrchr(path, '/')[1] != '.') {
        g_queue_push_tail(&s->waiting, g_strdup(path));
    } else if (S_ISREG(status.st_mode) && ((has_room && is_small) || is_named(s, path))) {
        s->bytes += status.st_size;
        is_made = copy_file(from, to, &status) || !g_file_test(from, G_FILE_TEST_EXISTS);
    } else {
        is_made = at_host_link(from, to);
    }
    return is_made ||
           at_fail(error, "cannot copy %s to TMPDIR for a build: %s", from, g_strerror(errno));
}

static gboolean fill(shadow *s, const char *path, GError **error) {
    g_autofree char *from = g_canonicalize_filename(path, s->source);
    g_autofree char *to = g_canonicalize_filename(path, s->folder);
    gboolean is_linked = s->entries >= MOST_ENTRIES;
    if (is_linked ? !at_host_link(from, to) : g_mkdir(to, 0700))
        return at_fail(error, "cannot make %s for a build: %s", to, g_strerror(errno));
    g_autoptr(GDir) entries = is_linked ? NULL : g_dir_open(from, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        if (!add_entry(s, entry, error))
            return FALSE;
    }
    return TRUE;
}

gboolean at_shadow_make(const char *folder, GHashTable *named, GError **error) {
    g_autofree char *source = g_get_current_dir();
    shadow s = {folder, source, named, G_QUEUE_INIT};
    gboolean is_made = fill(&s, ".", error);
    while (is_made && s.waiting.length) {
        g_autofree char *path = g_queue_pop_head(&s.waiting);
        is_made = fill(&s, path, error);
    }
    g_queue_clear_full(&s.waiting, g_free);
    return is_made;
}
