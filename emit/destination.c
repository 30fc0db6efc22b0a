#include "emit/destination.h"

#include "db/devices.h"
#include "measure/compiler.h"
#include "templates/error.h"

static gboolean read_compiler(at_destination *d, const at_destination_options *o, GError **error) {
    d->setting.cc = d->cc = at_words_normalize("--cc", o->cc ? o->cc : AT_DEFAULT_CC, error);
    if (!d->cc)
        return FALSE;
    if (!*d->cc)
        return at_refuse(error, "--cc is empty; name a compiler, or leave it out");
    d->setting.compiler = d->compiler = at_compiler_guess(d->cc);
    d->setting.cflags = d->cflags =
        at_words_normalize("--cflags", o->cflags ? o->cflags : "", error);
    return d->cflags != NULL;
}

static gboolean read_machine(at_destination *d, const at_destination_options *o, at_log *log,
                             GError **error) {
    at_setting *s = &d->setting;
    if (!at_cores_plan(o->cpus, o->threads, &d->cores, error))
        return FALSE;
    s->threads = d->cores.threads;
    if (!o->device)
        at_cores_describe(&d->cores, &s->cpu);
    else if (!at_log_find_device(log, o->device, &s->cpu, &s->threads, error))
        return FALSE;
    s->threads = o->threads ? o->threads : s->threads;
    if (!at_target_parse(o->target ? o->target : "llvm", &s->cpu, &s->target, error))
        return FALSE;
    if (!o->device || at_target_check_cpu(&s->target, &s->cpu, error))
        return TRUE;
    g_prefix_error(error, "the device %s: ", o->device);
    return FALSE;
}

at_destination *at_destination_new(const at_destination_options *o, at_log *log, GError **error) {
    g_autoptr(at_destination) d = g_new0(at_destination, 1);
    d->setting.tolerance = o->tolerance;
    d->setting.cold_cache = o->cache && g_ascii_strcasecmp(o->cache, "cold") == 0;
    if (o->cache && !d->setting.cold_cache && g_ascii_strcasecmp(o->cache, "warm") != 0) {
        at_refuse(error, "--cache is warm or cold, not '%.40s'", o->cache);
        return NULL;
    }
    d->setting.templates = o->templates;
    return read_compiler(d, o, error) && read_machine(d, o, log, error) ? g_steal_pointer(&d)
                                                                        : NULL;
}

void at_destination_free(at_destination *d) {
    g_free(d->cc);
    g_free(d->cflags);
    g_free(d->compiler);
    g_free(d);
}
