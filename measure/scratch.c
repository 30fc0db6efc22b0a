#include "measure/scratch.h"

#include "host/channel.h"
#include "host/child.h"
#include "templates/error.h"

#include <errno.h>
#include <glib/gstdio.h>

/* Each line of its input lists the groups that are alive. It is a shell, not a copy of this
 * program, so that killing autotune by name spares it. */
static const char janitor_script[] =
    "trap '' HUP INT TERM; while read -r line; do groups=$line; done; "
    "[ -z \"$groups\" ] || { kill -s KILL -- $groups; sleep 1; }; exec rm -rf -- \"$FOLDER\"";

struct at_scratch {
    char *folder;
    guint paths;
    GPid janitor;
    int channel;
    GArray *groups;
};

static void leave_session(gpointer unused) {
    (void)unused;
    at_host_leave_session();
}

static gboolean start_janitor(at_scratch *scratch, GError **error) {
    int ends[2];
    if (!at_host_pair(ends, TRUE))
        return at_fail(error, "cannot make a socket: %s", g_strerror(errno));
    const char *argv[] = {"/bin/sh", "-c", janitor_script, NULL};
    g_autofree char *folder = g_strconcat("FOLDER=", scratch->folder, NULL);
    const char *environment[] = {folder, NULL};
    scratch->channel = ends[0];
    gboolean started = g_spawn_async_with_fds(
        "/", (char **)argv, (char **)environment,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        leave_session, NULL, &scratch->janitor, ends[1], -1, -1, error);
    at_host_close(ends[1]);
    return started;
}

at_scratch *at_scratch_new(GError **error) {
    g_autoptr(at_scratch) scratch = g_new0(at_scratch, 1);
    scratch->channel = -1;
    scratch->groups = g_array_new(FALSE, FALSE, sizeof(GPid));
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    scratch->folder = g_build_filename(parent, "autotune-XXXXXX", NULL);
    if (!g_mkdtemp(scratch->folder)) {
        at_fail(error, "cannot make a folder in %s: %s; set TMPDIR to another place", parent,
                g_strerror(errno));
        return NULL;
    }
    if (start_janitor(scratch, error))
        return g_steal_pointer(&scratch);
    g_rmdir(scratch->folder);
    return NULL;
}

void at_scratch_free(at_scratch *scratch) {
    at_host_close(scratch->channel);
    if (scratch->janitor)
        at_host_reap(scratch->janitor);
    g_array_unref(scratch->groups);
    g_free(scratch->folder);
    g_free(scratch);
}

const char *at_scratch_folder(const at_scratch *scratch) {
    return scratch->folder;
}

char *at_scratch_path(at_scratch *scratch, const char *suffix) {
    return g_strdup_printf("%s/%u%s", scratch->folder, ++scratch->paths, suffix);
}

char *at_scratch_write(at_scratch *scratch, const char *suffix, const char *text, GError **error) {
    g_autofree char *path = at_scratch_path(scratch, suffix);
    if (g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return g_steal_pointer(&path);
    g_prefix_error(error, "TMPDIR needs more room: ");
    return NULL;
}

static void tell_janitor(const at_scratch *scratch) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < scratch->groups->len; i++)
        g_string_append_printf(line, " -%d", g_array_index(scratch->groups, GPid, i));
    g_string_append_c(line, '\n');
    at_host_send(scratch->channel, line->str, line->len);
}

void at_scratch_watch(at_scratch *scratch, GPid group) {
    g_array_append_val(scratch->groups, group);
    tell_janitor(scratch);
}

void at_scratch_forget(at_scratch *scratch, GPid group) {
    for (guint i = 0; i < scratch->groups->len; i++)
        if (g_array_index(scratch->groups, GPid, i) == group)
            g_array_remove_index_fast(scratch->groups, i);
    tell_janitor(scratch);
}
