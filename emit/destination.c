#include "emit/destination.h"

#include "db/devices.h"
#include "measure/board.h"
#include "measure/compiler.h"
#include "measure/cores.h"
#include "templates/error.h"

static gboolean read_compiler(at_destination *d, const at_destination_options *o, GError **error) {
    const char *cc = o->cc ? o->cc : at_platforms[d->setting.target.platform].cc;
    /* Beside a GPU it builds only the reference, which any compiler can. */
    if (!o->cc && d->setting.target.gpu.api && d->setting.target.platform == at_own_platform)
        cc = "cc";
    if (!cc)
        return at_refuse(error, "name the compiler for this microcontroller with --cc");
    d->setting.cc = d->cc = at_words_normalize("--cc", cc, error);
    if (!d->cc)
        return FALSE;
    if (!*d->cc)
        return at_refuse(error, "--cc is empty; name a compiler, or leave it out");
    d->setting.compiler = d->compiler =
        d->setting.target.gpu.api ? g_strdup(at_gpu_compiler_family(d->setting.target.gpu.api))
                                  : at_compiler_guess(d->cc);
    d->setting.cflags = d->cflags =
        at_words_normalize("--cflags", o->cflags ? o->cflags : "", error);
    return d->cflags != NULL;
}

/* Where there is none, the target has to suit any. */
static gboolean find_gpu(at_setting *s, const at_destination_options *o, at_log *log,
                         GError **error) {
    if (o->site && at_site_find_gpu(o->site, at_gpu_api_of(o->target), &s->cpu, &(int){0}, NULL) &&
        at_cpu_runs(&s->cpu, o->target))
        return TRUE;
    s->cpu = (at_cpu){at_own_platform};
    return !log || at_log_find_gpu(log, o->target, &s->cpu, error);
}

static gboolean find_machine(at_setting *s, const at_destination_options *o, at_log *log,
                             GError **error) {
    at_cores cores;
    if (!at_cores_plan(o->cpus, o->threads, &cores, error))
        return FALSE;
    s->threads = o->site ? MIN(o->site->cores, AT_MAX_THREADS) : cores.threads;
    g_autoptr(at_board) board = o->board ? at_board_read(o->board, error) : NULL;
    at_gpu_api api = at_gpu_api_of(o->target);
    if (api && !o->board && (o->site || !o->device))
        return find_gpu(s, o, log, error);
    if (o->site || board)
        s->cpu = o->site ? o->site->cpu : board->cpu;
    else if (o->device && !o->board)
        return at_log_find_device(log, o->device, api, &s->cpu, &s->threads, error);
    else
        at_cores_describe(&cores, &s->cpu);
    return board || !o->board;
}

static gboolean read_target(at_setting *s, const at_destination_options *o, GError **error) {
    if (!at_target_parse(o->target ? o->target : "llvm", &s->cpu, &s->target, error))
        return FALSE;
    s->threads = o->threads                                  ? o->threads
                 : s->target.is_plain_c || s->target.gpu.api ? 1
                                                             : s->threads;
    if (s->threads > 1 && s->target.gpu.api)
        return at_refuse(error, "on a GPU, the kernel chooses its threads; leave out --threads");
    if (s->threads > 1 && at_is_bare_metal(s->target.platform))
        return at_refuse(error, "a microcontroller runs one thread; leave out --threads");
    if (o->site || !o->device || at_target_check_cpu(&s->target, &s->cpu, error))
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
    for (at_buffer buffer = 0; buffer < AT_BUFFERS; buffer++)
        if (!at_limits_read(&d->setting.limits, buffer, o->limits[buffer], error))
            return NULL;
    return find_machine(&d->setting, o, log, error) && read_target(&d->setting, o, error) &&
                   read_compiler(d, o, error)
               ? g_steal_pointer(&d)
               : NULL;
}

void at_destination_free(at_destination *d) {
    g_free(d->cc);
    g_free(d->cflags);
    g_free(d->compiler);
    g_free(d);
}
