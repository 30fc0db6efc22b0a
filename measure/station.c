#include "measure/station.h"

#include "measure/cache.h"
#include "measure/compiler.h"
#include "measure/probe.h"
#include "templates/error.h"

#include <math.h>

enum { ASKING_SECONDS = 30 };

/* For a binary, PoCL does its work about twice over, which pays only on so many cores. */
enum { CORES_FOR_BUILDERS = 4 };

at_subject at_station_subject(const at_station *station) {
    const at_setting *s = &station->setting;
    return (at_subject){g_uuid_string_random(), .timeout = station->options.timeout, INFINITY,
                        s->cold_cache,
                        s->target.gpu.cpu_lanes ? station->options.site->cores : s->threads};
}

gboolean at_station_attend(at_station *station, GError **error) {
    at_site *site = station->options.site;
    return (!at_site_is_remote(site) && at_builder_occupies_measuring_cores(station->builder)) ||
           site->attend(site, error);
}

gboolean at_station_wait(at_station *station, GError **error) {
    return at_builder_wait(station->builder, station->options.site->news, error);
}

gboolean at_station_run(at_station *station, at_errand *errand, GError **error) {
    at_site *site = station->options.site;
    site->post(site, errand);
    while (at_station_attend(station, error) && !errand->is_done &&
           at_station_wait(station, error)) {
    }
    site->withdraw(site, errand);
    return errand->is_done;
}

/* Builds and loads the probe for the present setting. `*trouble` says what stopped that. */
static gboolean try_probe(at_station *station, char **trouble, GError **error) {
    g_clear_pointer(&station->builder, at_builder_free);
    station->builder = at_builder_new(&(at_builder_options){
        &station->host, station->fingerprint, &station->cores, station->options.parallel,
        station->scratch, &station->options.waiter, station->gpu_command});
    g_autofree char *probe = at_probe_source(&station->host);
    const at_build *build =
        at_builder_request(station->builder, probe, AT_BUILD_ALONE | AT_BUILD_FRESH);
    if (!at_builder_finish(station->builder, build, error))
        return FALSE;
    if (build->failure) {
        *trouble = at_probe_explain(build->failure, &station->host);
        return TRUE;
    }
    g_auto(at_subject) subject = at_station_subject(station);
    g_autoptr(at_errand) errand = at_errand_new(&subject, NAN);
    at_errand_add(errand, build->library, "probe", NULL, FALSE);
    if (!at_station_run(station, errand, error))
        return FALSE;
    const char *message = at_errand_entrant(errand, 0)->result->message;
    *trouble = message ? at_probe_explain(message, &station->host) : NULL;
    return TRUE;
}

static gboolean check_tools(at_station *station, GError **error) {
    g_autofree char *trouble = NULL;
    if (!try_probe(station, &trouble, error))
        return FALSE;
    if (trouble && station->setting.threads > 1) {
        station->without_openmp = g_steal_pointer(&trouble);
        station->setting.threads = station->host.threads = 1;
        if (!try_probe(station, &trouble, error))
            return FALSE;
    }
    return !trouble || at_refuse(error, "%s cannot build a kernel that runs on %s: %s",
                                 station->host.cc, station->host.cpu.model, trouble);
}

static gboolean ask_nvrtc(at_station *station, char **version, GError **error) {
    const char *const argv[] = {station->options.own_runner, "--nvrtc", NULL};
    g_autoptr(at_process) builder = at_process_run(station->scratch, &(at_process_options){argv},
                                                   ASKING_SECONDS, &station->options.waiter, error);
    if (!builder)
        return FALSE;
    *version = g_strstrip(g_strdup(builder->said->str));
    return !builder->ending.code ||
           at_refuse(error, "%s", **version ? *version : "libnvrtc crashed");
}

/* Names all that is missing at once. */
static gboolean find_gpu(at_station *station, at_gpu_api api, GError **error) {
    const at_site *site = station->options.site;
    g_autoptr(GError) of_device = NULL, of_compiler = NULL;
    g_autofree char *version = NULL;
    int major = 0;
    at_site_find_gpu(site, api, &station->setting.cpu, &major, &of_device);
    if (api == AT_CUDA && ask_nvrtc(station, &version, &of_compiler))
        major = (int)g_ascii_strtoll(version, NULL, 10);
    if (of_device || of_compiler)
        return at_refuse(error, "%s cannot be used. %s%s%s%s", at_gpu_api_names[api],
                         of_device && !site->gpu_here ? "On the device, " : "",
                         of_device ? of_device->message : "",
                         of_device && of_compiler ? ". And " : "",
                         of_compiler ? of_compiler->message : "");
    station->gpu_compiler = g_strdup_printf("%s %d", at_gpu_compiler_family(api), major);
    g_autofree char *of_host = station->fingerprint;
    station->fingerprint = g_strconcat(of_host, site->gpus.of[api], version, NULL);
    gboolean builds =
        api == AT_CUDA || (site->gpu_here && (!station->setting.cpu.gpu.cpu_lanes ||
                                              station->options.parallel >= CORES_FOR_BUILDERS));
    const char *command[] = {station->options.own_runner, "--build", at_gpu_api_names[api],
                             site->gpu_here ? site->gpu_here : "", NULL};
    station->gpu_command = builds ? g_strdupv((char **)command) : NULL;
    return TRUE;
}

static gboolean find_setting(at_station *station, GError **error) {
    const at_station_options *options = &station->options;
    at_setting *setting = &station->setting;
    at_gpu_api api = at_gpu_api_of(options->target);
    setting->cpu = options->site->cpu;
    if (!at_compiler_identify(setting->cc, station->scratch, &options->waiter, &station->compiler,
                              &station->fingerprint, error) ||
        (api && !find_gpu(station, api, error)) ||
        !at_target_parse(options->target ? options->target : "llvm", &setting->cpu,
                         &setting->target, error) ||
        !at_target_check_cpu(&setting->target, &setting->cpu, error))
        return FALSE;
    setting->compiler = station->compiler;
    station->host = *setting;
    if (api) {
        setting->compiler = station->gpu_compiler;
        station->host.cpu = options->site->cpu;
        station->host.target = (at_target){station->host.cpu.platform, .is_plain_c = TRUE};
        station->host.cflags = "";
    }
    return check_tools(station, error);
}

at_station *at_station_open(const at_station_options *options, GError **error) {
    g_autoptr(at_station) station = g_new(at_station, 1);
    *station = (at_station){*options, .setting = options->setting};
    int threads = options->setting.target.gpu.cpu_lanes ? 0 : options->setting.threads;
    if (!at_cores_plan(options->cpus, threads, &station->cores, error))
        return NULL;
    if (at_site_is_remote(options->site))
        station->cores.spare = station->cores.all;
    if (!options->parallel)
        station->options.parallel = at_cores_usable(&station->cores);
    station->scratch = at_scratch_new(error);
    return station->scratch && find_setting(station, error) ? g_steal_pointer(&station) : NULL;
}

void at_station_close(at_station *station) {
    g_clear_pointer(&station->builder, at_builder_free);
    at_cache_prune();
    g_clear_pointer(&station->scratch, at_scratch_free);
    g_free(station->compiler);
    g_free(station->gpu_compiler);
    g_strfreev(station->gpu_command);
    g_free(station->fingerprint);
    g_free(station->without_openmp);
    g_free(station);
}
