#include "rpc/lab_file.h"

#include "templates/error.h"
#include "templates/source.h"
#include "templates/value.h"

#include <errno.h>
#include <glib/gstdio.h>

void at_lab_file_free(at_lab_file *lab) {
    g_strfreev(lab->servers);
    g_free(lab->secret);
    g_free(lab->user);
    g_free(lab->certificate);
    g_free(lab->server_name);
    g_free(lab);
}

static gboolean add_server(GStrvBuilder *servers, const char *text, GError **error) {
    g_autofree char *trimmed = g_strstrip(g_strdup(text ? text : ""));
    g_autofree char *uri = g_strconcat(strstr(trimmed, "://") ? "" : "tls://", trimmed, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || !*host)
        return at_refuse(error, "'%.60s' is no tracker's address; write it like host:%d", trimmed,
                         AT_TRACKER_PORT);
    g_autofree char *address = g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host,
                                               port > 0 ? port : AT_TRACKER_PORT);
    g_strv_builder_add(servers, address);
    return TRUE;
}

static char **read_servers(const json_t *listed, const char *given, GError **error) {
    g_autoptr(GStrvBuilder) servers = g_strv_builder_new();
    g_auto(GStrv) parts = given ? g_strsplit(*given ? given : " ", ",", -1) : NULL;
    size_t count = parts ? g_strv_length(parts) : MAX(json_array_size(listed), 1);
    for (size_t i = 0; i < count; i++)
        if (!add_server(servers, parts ? parts[i] : json_string_value(json_array_get(listed, i)),
                        error))
            return NULL;
    return g_strv_builder_end(servers);
}

at_lab_file *at_lab_file_read(const char *path, const char *servers, GError **error) {
    g_autofree char *text = at_read_text(path, error);
    if (!text)
        return NULL;
    json_error_t problem;
    g_autoptr(json_t) json = json_loads(text, 0, &problem);
    json_t *listed = NULL;
    const char *secret = NULL, *user = NULL, *certificate = NULL, *name = NULL;
    /* What the parser says of a syntax error would quote the text, which may be the secret. */
    if (!json)
        at_refuse(error, "%s is no lab file: line %d is not JSON; copy it from the tracker again",
                  path, problem.line);
    else if (json_unpack_ex(json, &problem, 0, "{so ss s?s s?s s?s}", "servers", &listed, "secret",
                            &secret, "user", &user, "certificate", &certificate, "server_name",
                            &name) ||
             !*secret)
        at_refuse(error, "%s is no lab file: %s; copy it from the tracker again", path,
                  secret && !*secret ? "its secret is empty" : problem.text);
    else {
        GStatBuf status;
        g_autoptr(at_lab_file) lab = g_new(at_lab_file, 1);
        *lab = (at_lab_file){read_servers(listed, servers, error),
                             g_strdup(secret),
                             g_strdup(user),
                             g_strdup(certificate),
                             g_strdup(name),
                             g_stat(path, &status) == 0 && status.st_mode & S_IROTH};
        return lab->servers ? g_steal_pointer(&lab) : NULL;
    }
    return NULL;
}

/* GLib gives the new file the old one's permissions, so it is written under another name. */
gboolean at_write_private(const char *path, const char *text, GError **error) {
    g_autofree char *fresh = g_strconcat(path, ".new", NULL);
    g_unlink(fresh);
    return g_file_set_contents_full(fresh, text, -1, G_FILE_SET_CONTENTS_DURABLE, 0600, error) &&
           (g_rename(fresh, path) == 0 ||
            at_fail(error, "cannot write %s: %s", path, g_strerror(errno)));
}

gboolean at_lab_file_write(const at_lab_file *lab, const char *path, GError **error) {
    json_t *servers = json_array();
    for (char **server = lab->servers; *server; server++)
        json_array_append_new(servers, at_json_text(*server));
    g_autoptr(json_t) json =
        json_pack("{so ss ss* ss* ss*}", "servers", servers, "secret", lab->secret, "user",
                  lab->user, "server_name", lab->server_name, "certificate", lab->certificate);
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));
    return at_write_private(path, text, error);
}
