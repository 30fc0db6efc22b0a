#include "measure/local_site.h"

#include "measure/launcher.h"
#include "measure/rig.h"
#include "templates/platform.h"

#include <math.h>

/* A rig keeps its workload's reference. The last but one keeps its runner too if that is small,
 * since two users of a worker take turns. */
enum { MOST_RIGS = 64 };
static const double small_bytes = 0x1p25, kept_share = 0.125;

typedef struct {
    at_site base;
    at_local_options options;
    at_launch launch;
    GQueue errands;
    GQueue rigs; /* the latest first */
} local_site;

static void post(at_site *self, at_errand *errand) {
    g_queue_push_tail(&((local_site *)self)->errands, errand);
}

static void withdraw(at_site *self, at_errand *errand) {
    g_queue_remove(&((local_site *)self)->errands, errand);
}

static int differs_from(gconstpointer rig, gconstpointer id) {
    return strcmp(at_rig_subject(rig)->id, id);
}

static at_rig *turn_to(local_site *site, const at_subject *subject) {
    GList *link = g_queue_find_custom(&site->rigs, subject->id, differs_from);
    at_rig *rig = link ? link->data : at_rig_new(&site->launch, subject);
    if (link)
        g_queue_delete_link(&site->rigs, link);
    for (guint i = 0; i < MIN(site->rigs.length, 2); i++) {
        at_rig *earlier = g_queue_peek_nth(&site->rigs, i);
        if (i || site->launch.firmware ||
            at_rig_subject(earlier)->bytes + subject->bytes > small_bytes)
            at_rig_rest(earlier);
    }
    double bytes = 0;
    for (GList *kept = site->rigs.head; kept; kept = kept->next)
        bytes += at_rig_subject(kept->data)->bytes;
    while (site->rigs.length &&
           (site->rigs.length >= MOST_RIGS || bytes > kept_share * site->base.memory)) {
        bytes -= at_rig_subject(g_queue_peek_tail(&site->rigs))->bytes;
        at_rig_free(g_queue_pop_tail(&site->rigs));
    }
    g_queue_push_head(&site->rigs, rig);
    return rig;
}

static gboolean attend(at_site *self, GError **error) {
    local_site *site = (local_site *)self;
    at_errand *errand = g_queue_pop_head(&site->errands);
    return !errand || (errand->is_done = at_rig_run(turn_to(site, errand->subject), errand, error));
}

static void rest(at_site *self) {
    for (GList *link = ((local_site *)self)->rigs.head; link; link = link->next)
        at_rig_rest(link->data);
}

static void free_site(at_site *self) {
    local_site *site = (local_site *)self;
    g_queue_clear(&site->errands);
    g_queue_clear_full(&site->rigs, (GDestroyNotify)at_rig_free);
    at_launch_clear(&site->launch);
    g_free(site);
}

/* A runner ends when it cannot open one, so each gets its own. Takes over `*spare`, which may be
 * NULL. */
static gboolean look_for_gpu(local_site *site, at_gpu_api api, at_connection **spare,
                             GError **error) {
    g_autoptr(at_connection) connection =
        *spare ? g_steal_pointer(spare) : at_connection_open(&site->launch, 0, error);
    g_auto(at_reply) reply = {0};
    if (!connection || !at_connection_open_gpu(connection, api, &reply, error))
        return FALSE;
    g_snprintf(site->base.gpus.of[api], sizeof site->base.gpus.of[api], "%s%s",
               reply.status == AT_OK ? "ok " : "", reply.text);
    return TRUE;
}

at_site *at_local_site_open(const at_local_options *options, GError **error) {
    local_site *site = g_new(local_site, 1);
    g_autoptr(at_site) base = &site->base;
    *site =
        (local_site){{.devices = 1, .news = -1, post, withdraw, attend, rest, free_site}, *options};
    site->launch = (at_launch){.cpus = options->cpus,
                               options->is_confined,
                               options->most_seconds > 0 ? options->most_seconds : INFINITY,
                               options->most_memory > 0 ? options->most_memory : INFINITY,
                               &site->options.waiter,
                               options->gpu ? options->gpu : ""};
    g_autoptr(at_connection) connection = at_launch_find(&site->launch, options, error);
    if (!connection)
        return NULL;
    const at_greeting *greeting = at_connection_greeting(connection);
    base->cpu = greeting->cpu;
    base->cores = greeting->cores;
    base->memory = greeting->memory;
    base->gpu_here = site->launch.has_launcher ? NULL : site->launch.gpu;
    for (at_gpu_api api = AT_CUDA;
         api < AT_GPU_APIS && at_platforms[base->cpu.platform].system == AT_LINUX; api++)
        if (options->gpu_apis >> api & 1 && !look_for_gpu(site, api, &connection, error))
            return NULL;
    return g_steal_pointer(&base);
}
