#include "rpc/tracker.h"

#include "host/channel.h"
#include "host/child.h"
#include "host/files.h"
#include "rpc/certificate.h"
#include "rpc/lab_file.h"
#include "templates/error.h"
#include "templates/value.h"

#include <errno.h>

/* Its certificate names no host, so that the tracker can move, and be reached by any address. */
static char server_name[] = "autotune-tracker";

static const char configuration_file[] = "server.json", key_file[] = "key.pem",
                  certificate_file[] = "certificate.pem", lab_file[] = "lab.json";

/* Debian puts it where only root looks. */
static char *find_server(GError **error) {
    char *path = g_find_program_in_path("nats-server");
    path = path ? path : g_find_program_in_path("/usr/sbin/nats-server");
    if (!path)
        at_refuse(error, "a tracker needs nats-server (on Debian: apt install nats-server)");
    return path;
}

/* The lock passes to the server, and lasts as long as that. */
static gboolean enter_folder(const char *folder, GError **error) {
    if (g_mkdir_with_parents(folder, 0700) != 0 || g_chdir(folder) != 0)
        return at_fail(error, "cannot use the folder %s: %s", folder, g_strerror(errno));
    return at_host_lock_current_folder() ||
           at_fail(error, "a tracker is running in %s already; stop it first", folder);
}

/* Before the folder is told of an address that cannot be had. */
static gboolean check_address(const char *host, int port, GError **error) {
    gboolean is_known = FALSE;
    const char *trouble = at_host_try_address(host, port, &is_known);
    if (!is_known)
        return at_refuse(error, "--host '%.60s': %s", host, trouble);
    return !trouble ||
           at_fail(error, "cannot listen on %s, port %d: %s; choose another with --host or --port",
                   host, port, trouble);
}

static char *find_certificate(GError **error) {
    g_autofree char *key = NULL, *certificate = NULL;
    gboolean is_there = g_file_test(key_file, G_FILE_TEST_EXISTS) &&
                                g_file_test(certificate_file, G_FILE_TEST_EXISTS)
                            ? g_file_get_contents(certificate_file, &certificate, NULL, error)
                            : at_certificate_make(server_name, &key, &certificate, error) &&
                                  at_write_private(key_file, key, error) &&
                                  at_write_private(certificate_file, certificate, error);
    return is_there ? g_steal_pointer(&certificate) : NULL;
}

/* The server reads JSON too. Settings that someone has added to it stay. */
static json_t *read_configuration(const char *folder, GError **error) {
    if (!g_file_test(configuration_file, G_FILE_TEST_EXISTS))
        return json_pack("{ss si ss si s{ss si si}}", "host", "127.0.0.1", "port", AT_TRACKER_PORT,
                         "ping_interval", "5s", "ping_max", 3, "jetstream", "store_dir", ".",
                         "max_memory_store", 1 << 30, "max_file_store", 1 << 30);
    json_error_t problem;
    json_t *json = json_load_file(configuration_file, 0, &problem);
    if (json_is_object(json))
        return json;
    json_decref(json);
    at_refuse(error,
              "%s/%s cannot be read as JSON (line %d); mend it, or remove it for a new secret",
              folder, configuration_file, problem.line);
    return NULL;
}

static gboolean write_configuration(json_t *json, const char *secret, GError **error) {
    json_object_update_new(json, json_pack("{s{ss ss si} s{ss si}}", "tls", "cert_file",
                                           certificate_file, "key_file", key_file, "timeout", 10,
                                           "authorization", "token", secret, "timeout", 10));
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));
    return at_write_private(configuration_file, text, error);
}

static char *address_for_others(const char *host, int port) {
    host = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0 ? g_get_host_name() : host;
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

gboolean at_tracker_run(const at_tracker_options *o, GError **error) {
    g_autofree char *server = find_server(error);
    g_autoptr(json_t) json =
        server && enter_folder(o->folder, error) ? read_configuration(o->folder, error) : NULL;
    if (!json)
        return FALSE;
    if (o->host)
        json_object_set_new(json, "host", at_json_text(o->host));
    if (o->port)
        json_object_set_new(json, "port", json_integer(o->port));
    const char *host = at_json_text_at(json, "host");
    int port = (int)json_integer_value(json_object_get(json, "port"));
    if (!check_address(host, port, error))
        return FALSE;
    const char *known = at_json_text_at(json_object_get(json, "authorization"), "token");
    g_autofree char *secret = *known && !o->rotates ? g_strdup(known) : at_secret_make(error);
    g_autofree char *certificate = secret ? find_certificate(error) : NULL;
    g_autofree char *address = address_for_others(host, port);
    at_lab_file lab = {(char *[]){address, NULL}, secret, NULL, certificate, server_name};
    if (!certificate || !write_configuration(json, secret, error) ||
        !at_lab_file_write(&lab, lab_file, error))
        return FALSE;
    g_autofree char *lab_path = g_build_filename(o->folder, lab_file, NULL);
    o->on_ready(address, lab_path);
    at_host_become((const char *[]){server, "-c", configuration_file, NULL});
    return at_fail(error, "cannot start %s: %s", server, g_strerror(errno));
}
