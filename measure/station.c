#include "measure/station.h"

#include "measure/cache.h"
#include "measure/compiler.h"
#include "templates/error.h"

static const char probe[] = "void probe(float *x) {\n"
                            "#pragma omp parallel for\n"
                            "    for (int i = 0; i < 64; i++)\n"
                            "        x[i] += 1;\n"
                            "}\n";

static at_builder *new_builder(at_station *station, gboolean uncached) {
    const at_station_options *options = &station->options;
    return at_builder_new(&(at_builder_options){&station->setting, station->fingerprint,
                                                &options->cores, options->parallel,
                                                station->scratch, &options->waiter, uncached});
}

at_connection *at_station_connect(at_station *station, GError **error) {
    return at_connection_open(station->options.runner, &station->options.cores.measuring,
                              station->scratch, &station->options.waiter, error);
}

/* Builds and loads the probe for the present setting. `*trouble` says what stopped that. */
static gboolean try_probe(at_station *station, at_connection *connection, char **trouble,
                          GError **error) {
    g_autoptr(at_builder) builder = new_builder(station, TRUE);
    const at_build *build = at_builder_request(builder, probe, TRUE);
    g_auto(at_reply) reply = {0};
    if (!at_builder_finish(builder, build, error) ||
        (build->library && !at_connection_load(connection, build->library, &reply, error)))
        return FALSE;
    *trouble = g_strdup(build->failure ? build->failure : reply.status ? reply.text : NULL);
    return TRUE;
}

static gboolean check_tools(at_station *station, at_connection *connection, GError **error) {
    g_autofree char *trouble = NULL;
    if (!try_probe(station, connection, &trouble, error))
        return FALSE;
    if (trouble && station->setting.threads > 1) {
        station->without_openmp = g_steal_pointer(&trouble);
        station->setting.threads = 1;
        g_autoptr(at_connection) fresh = at_station_connect(station, error);
        if (!fresh || !try_probe(station, fresh, &trouble, error))
            return FALSE;
    }
    return !trouble || at_refuse(error,
                                 "%s cannot build a kernel that runs here (%s); check --cc, "
                                 "--cflags and --target",
                                 station->setting.cc, trouble);
}

static gboolean find_setting(at_station *station, GError **error) {
    const at_station_options *options = &station->options;
    g_autoptr(at_connection) connection = at_station_connect(station, error);
    if (!connection)
        return FALSE;
    at_setting *setting = &station->setting;
    *setting = options->setting;
    setting->cpu = *at_connection_cpu(connection);
    if (!at_target_parse(options->target, &setting->cpu, &setting->target, error) ||
        !at_target_check_cpu(&setting->target, &setting->cpu, error) ||
        !at_compiler_identify(setting->cc, station->scratch, &options->waiter, &station->compiler,
                              &station->fingerprint, error))
        return FALSE;
    setting->compiler = station->compiler;
    return check_tools(station, connection, error);
}

at_station *at_station_open(const at_station_options *options, GError **error) {
    g_autoptr(at_station) station = g_new0(at_station, 1);
    station->options = *options;
    if (!options->parallel)
        station->options.parallel = at_cores_usable(&options->cores);
    station->scratch = at_scratch_new(error);
    if (!station->scratch || !find_setting(station, error))
        return NULL;
    station->builder = new_builder(station, FALSE);
    return g_steal_pointer(&station);
}

void at_station_close(at_station *station) {
    g_clear_pointer(&station->builder, at_builder_free);
    at_cache_prune();
    g_clear_pointer(&station->scratch, at_scratch_free);
    g_free(station->compiler);
    g_free(station->fingerprint);
    g_free(station->without_openmp);
    g_free(station);
}
