#include "measure/builder.h"

#include "measure/cache.h"
#include "measure/compiler.h"
#include "templates/error.h"

#include <glib/gstdio.h>

enum { MOST_IN_BATCH = 6, COMPILE_SECONDS = 120 };

typedef struct {
    GPtrArray *builds;
    at_process *compiler;
    char *source, *output;
    gboolean on_spare_core;
    double started;
    at_stopwatch watch;
} job;

struct at_builder {
    at_builder_options options;
    char *salt; /* all but the source that a library depends on; with -march=native, the CPU too */
    GHashTable *builds;
    GQueue queue;
    GPtrArray *jobs;
    gboolean is_self_contained; /* no flag brings in a file, which might change */
};

static void free_build(gpointer data) {
    at_build *build = data;
    g_free(build->key);
    g_free(build->source);
    g_free(build->failure);
    g_bytes_unref(build->library);
    g_free(build);
}

static void job_free(job *j) {
    g_clear_pointer(&j->compiler, at_process_free);
    if (j->source)
        g_unlink(j->source);
    g_unlink(j->output);
    g_free(j->source);
    g_free(j->output);
    g_ptr_array_unref(j->builds);
    g_free(j);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job, job_free)

at_builder *at_builder_new(const at_builder_options *options) {
    g_auto(GStrv) command = at_compiler_command(options->setting, "", "", TRUE);
    g_autofree char *words = g_strjoinv("\n", command);
    at_builder *builder = g_new(at_builder, 1);
    *builder = (at_builder){
        *options,
        g_strconcat(options->fingerprint, options->setting->cpu.model, words, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_build),
        G_QUEUE_INIT,
        g_ptr_array_new_with_free_func((GDestroyNotify)job_free),
        !g_regex_match_simple("(^| )'?([^-' ]|-[IiLl])", options->setting->cflags, 0, 0)};
    return builder;
}

static gboolean is_wanted(gconstpointer build, gconstpointer unused) {
    (void)unused;
    return ((const at_build *)build)->users > 0;
}

/* One that shares a compiler with a wanted build has to stay until that ends. */
static gboolean can_go(gpointer key, gpointer build, gpointer data) {
    (void)key;
    at_builder *builder = data;
    for (guint i = 0; i < builder->jobs->len; i++)
        if (g_ptr_array_find(((job *)g_ptr_array_index(builder->jobs, i))->builds, build, NULL))
            return FALSE;
    if (is_wanted(build, NULL))
        return FALSE;
    g_queue_remove(&builder->queue, build);
    return TRUE;
}

void at_builder_sweep(at_builder *builder) {
    for (guint i = builder->jobs->len; i-- > 0;)
        if (!g_ptr_array_find_with_equal_func(((job *)g_ptr_array_index(builder->jobs, i))->builds,
                                              NULL, is_wanted, NULL))
            g_ptr_array_remove_index(builder->jobs, i);
    g_hash_table_foreach_remove(builder->builds, can_go, builder);
}

void at_builder_free(at_builder *builder) {
    g_ptr_array_unref(builder->jobs);
    g_queue_clear(&builder->queue);
    g_hash_table_unref(builder->builds);
    g_free(builder->salt);
    g_free(builder);
}

at_build *at_builder_request(at_builder *builder, const char *source, at_build_manner manner) {
    g_autofree char *key = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (guchar *)builder->salt,
                                                     strlen(builder->salt), source, -1);
    at_build *build = g_hash_table_lookup(builder->builds, key);
    if (build) {
        build->users++;
        return build;
    }
    build = g_new0(at_build, 1);
    build->users = 1;
    build->key = g_steal_pointer(&key);
    build->most_in_batch = manner & AT_BUILD_ALONE ? 1 : MOST_IN_BATCH;
    build->is_cached = !(manner & AT_BUILD_FRESH) && builder->is_self_contained;
    build->is_for_gpu = (manner & AT_BUILD_FOR_GPU) != 0;
    build->library = build->is_for_gpu && !builder->options.gpu_command
                         ? g_bytes_new(source, strlen(source))
                     : build->is_cached ? at_cache_get(build->key)
                                        : NULL;
    g_hash_table_insert(builder->builds, build->key, build);
    if (!build->library) {
        build->source = g_strdup(source);
        g_queue_push_tail(&builder->queue, build);
    }
    return build;
}

/* Beside sources for a GPU, all others are built alone. */
static char **command_for(const at_builder_options *options, const job *j) {
    if (!((const at_build *)g_ptr_array_index(j->builds, 0))->is_for_gpu)
        return at_compiler_command(options->setting, j->source, j->output, TRUE);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)options->gpu_command);
    g_strv_builder_add_many(words, j->source, j->output, NULL);
    return g_strv_builder_end(words);
}

static gboolean start_job(at_builder *builder, guint size, gboolean on_spare_core, GError **error) {
    const at_builder_options *options = &builder->options;
    g_autoptr(job) j = g_new(job, 1);
    *j = (job){g_ptr_array_new(), .output = at_scratch_path(options->scratch, ".so"),
               .on_spare_core = on_spare_core, .started = at_seconds(), at_stopwatch_start()};
    g_autoptr(GString) source = g_string_new(NULL);
    for (at_build *next; (next = g_queue_peek_head(&builder->queue));) {
        size = MIN(size, next->most_in_batch);
        if (j->builds->len >= size)
            break;
        g_string_append(source, next->source);
        g_ptr_array_add(j->builds, g_queue_pop_head(&builder->queue));
    }
    j->source = at_scratch_write(options->scratch, ".c", source->str, error);
    if (!j->source)
        return FALSE;
    g_auto(GStrv) argv = command_for(options, j);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    at_process_options how = {(const char *const *)argv, environment,
                              on_spare_core ? &options->cores->spare : &options->cores->all};
    j->compiler = at_process_start(options->scratch, &how, error);
    if (!j->compiler)
        return FALSE;
    g_ptr_array_add(builder->jobs, g_steal_pointer(&j));
    return TRUE;
}

static guint count_jobs(const at_builder *builder, gboolean on_spare_core) {
    guint count = 0;
    for (guint i = 0; i < builder->jobs->len; i++)
        count += ((job *)g_ptr_array_index(builder->jobs, i))->on_spare_core == on_spare_core;
    return count;
}

gboolean at_builder_occupies_measuring_cores(const at_builder *builder) {
    return count_jobs(builder, FALSE) > 0;
}

/* The queue is dealt out evenly to the cores that are free, or will be once measuring pauses. */
static gboolean start_jobs(at_builder *builder, gboolean on_any_core, GError **error) {
    guint slots = builder->options.parallel, spare = at_core_count(&builder->options.cores->spare);
    while (builder->queue.length && builder->jobs->len < slots) {
        gboolean on_spare_core = count_jobs(builder, TRUE) < spare;
        if (!on_spare_core && !on_any_core)
            break;
        guint takers = spare ? slots : slots - builder->jobs->len;
        if (!start_job(builder, (builder->queue.length + takers - 1) / takers, on_spare_core,
                       error))
            return FALSE;
    }
    return TRUE;
}

static void finish_builds(const job *j, GBytes *library, const char *failure) {
    for (guint i = 0; i < j->builds->len; i++) {
        at_build *build = g_ptr_array_index(j->builds, i);
        build->seconds = (at_seconds() - j->started) / j->builds->len;
        build->failure = g_strdup(failure);
        g_clear_pointer(&build->source, g_free);
        build->library = library ? g_bytes_ref(library) : NULL;
        if (library && build->is_cached)
            at_cache_put(build->key, library);
    }
}

/* Halving a failed batch again and again finds the sources to blame. */
static void split(at_builder *builder, const job *j) {
    for (guint i = j->builds->len; i-- > 0;) {
        at_build *build = g_ptr_array_index(j->builds, i);
        build->most_in_batch = j->builds->len / 2;
        g_queue_push_head(&builder->queue, build);
    }
}

static gboolean finish_job(at_builder *builder, const job *j, GError **error) {
    static const char out_of_room[] =
        "No space left on device|Disk quota exceeded|File (too large|size limit exceeded)";
    char *image = NULL;
    gsize size = 0;
    if (j->compiler->ending.code == 0 && g_file_get_contents(j->output, &image, &size, NULL)) {
        g_autoptr(GBytes) library = g_bytes_new_take(image, size);
        finish_builds(j, library, NULL);
        return TRUE;
    }
    g_autofree char *said = g_utf8_make_valid(j->compiler->said->str, -1);
    g_autofree char *complaint = j->watch.seconds < COMPILE_SECONDS
                                     ? at_compiler_complaint(j->compiler)
                                     : g_strdup_printf("compiling took over %d s", COMPILE_SECONDS);
    if (g_regex_match_simple(out_of_room, said, 0, 0) || j->compiler->ending.lacked_room)
        return at_fail(error, "TMPDIR needs more room: %s", complaint);
    if (j->builds->len > 1)
        split(builder, j);
    else
        finish_builds(j, NULL, complaint);
    return TRUE;
}

static gboolean reap(at_builder *builder, GError **error) {
    for (guint i = builder->jobs->len; i-- > 0;) {
        job *running = g_ptr_array_index(builder->jobs, i);
        if (at_stopwatch_read(&running->watch) >= COMPILE_SECONDS)
            at_process_stop(running->compiler);
        if (!at_process_poll(running->compiler))
            continue;
        g_autoptr(job) ended = g_ptr_array_steal_index(builder->jobs, i);
        if (!finish_job(builder, ended, error))
            return FALSE;
    }
    return TRUE;
}

gboolean at_builder_advance(at_builder *builder, GError **error) {
    return reap(builder, error) && start_jobs(builder, FALSE, error);
}

gboolean at_builder_wait(at_builder *builder, int other, GError **error) {
    if (!start_jobs(builder, TRUE, error))
        return FALSE;
    g_autofree GPollFD *fds = g_new(GPollFD, builder->jobs->len + 1);
    fds[builder->jobs->len] = (GPollFD){other, G_IO_IN, 0};
    for (guint i = 0; i < builder->jobs->len; i++)
        fds[i] =
            (GPollFD){((job *)g_ptr_array_index(builder->jobs, i))->compiler->messages, G_IO_IN, 0};
    return at_wait(fds, builder->jobs->len + 1, builder->options.waiter, error) &&
           reap(builder, error);
}

gboolean at_builder_finish(at_builder *builder, const at_build *build, GError **error) {
    while (!at_build_is_done(build) || at_builder_occupies_measuring_cores(builder))
        if (!at_builder_wait(builder, -1, error))
            return FALSE;
    return TRUE;
}
