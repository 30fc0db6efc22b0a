#include "measure/workshop.h"

#include "host/files.h"
#include "measure/shadow.h"

enum { MOST_KEPT = 200 };

struct at_workshop {
    const at_program *program;
    at_scratch *scratch;
    guint parallel;
    double timeout;
    GQueue products;     /* the one used last comes first */
    GHashTable *writers; /* from a file outside the folders to the key of the build that wrote it */
    gboolean is_shared;
};

static void free_product(gpointer data) {
    at_product *p = data;
    g_clear_pointer(&p->running, at_running_free);
    if (p->folder)
        at_folder_remove(p->folder);
    g_hash_table_unref(p->stamps);
    g_hash_table_unref(p->files);
    g_free(p->key);
    g_free(p->folder);
    g_free(p->failure);
    g_free(p);
}

static GHashTable *new_table(GDestroyNotify free_value) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

at_workshop *at_workshop_new(const at_program *program, at_scratch *scratch, guint parallel,
                             double timeout) {
    at_workshop *w = g_new(at_workshop, 1);
    *w = (at_workshop){program, scratch, parallel, timeout, G_QUEUE_INIT, new_table(g_free)};
    return w;
}

void at_workshop_free(at_workshop *w) {
    g_queue_clear_full(&w->products, free_product);
    g_hash_table_unref(w->writers);
    g_free(w);
}

char **at_workshop_command(const at_workshop *w, at_step step, const at_config *config) {
    char **words = at_program_command(w->program, step, config);
    g_autofree char *here = g_get_current_dir();
    for (char **word = words; w->program->commands[AT_BUILD] && word && *word; word++) {
        int option = **word == '-' && g_ascii_isalpha((*word)[1]) ? 2 : 0;
        if (strcmp(*word + option, "..") != 0 && !g_str_has_prefix(*word + option, "../"))
            continue;
        g_autofree char *relative = *word;
        *word = g_strdup_printf("%.*s%s/%s", option, relative, here, relative + option);
    }
    return words;
}

GHashTable *at_workshop_paths(const at_workshop *w, const at_config *config) {
    GHashTable *paths = at_paths_new();
    for (at_step step = AT_RUN; step < AT_STEPS; step++) {
        g_auto(GStrv) words = at_workshop_command(w, step, config);
        at_words_find_paths(words, paths);
    }
    return paths;
}

static guint count_running(const at_workshop *w) {
    guint count = 0;
    for (GList *link = w->products.head; link; link = link->next)
        count += ((at_product *)link->data)->running != NULL;
    return count;
}

gboolean at_workshop_is_busy(const at_workshop *w) {
    return count_running(w) > 0;
}

gboolean at_workshop_is_shared(const at_workshop *w) {
    return w->is_shared;
}

static gboolean start_build(at_workshop *w, at_product *p, const at_config *config,
                            char **variables, GError **error) {
    g_auto(GStrv) words = at_workshop_command(w, AT_BUILD, config);
    g_autoptr(GHashTable) named = at_paths_new();
    g_autoptr(GHashTable) used = at_workshop_paths(w, config);
    at_words_find_paths(words, named);
    p->folder = at_scratch_path(w->scratch, "");
    if (!at_shadow_make(p->folder, named, error))
        return FALSE;
    GHashTableIter each;
    g_hash_table_iter_init(&each, used);
    for (gpointer name; g_hash_table_iter_next(&each, &name, NULL);) {
        char *path = g_canonicalize_filename(name, p->folder);
        g_hash_table_insert(p->stamps, path, at_file_stamp(path));
    }
    p->running = at_running_start(
        w->scratch, &(at_command_options){"the build",
                                          "--build-timeout",
                                          {(const char *const *)words, .folder = p->folder},
                                          variables,
                                          w->timeout});
    return TRUE;
}

/* Whether it changed a file that its runs need, and that another build has written too. */
static gboolean has_collided(at_workshop *w, const at_product *p) {
    g_autofree char *own = at_host_real_path(p->folder);
    gboolean has_rival = FALSE;
    GHashTableIter each;
    g_hash_table_iter_init(&each, p->stamps);
    for (gpointer path, before; g_hash_table_iter_next(&each, &path, &before);) {
        g_autofree char *after = at_file_stamp(path), *real = at_host_real_path(path);
        if (!real || !own || g_strcmp0(before, after) == 0 || g_str_has_prefix(real, own))
            continue;
        const char *writer = g_hash_table_lookup(w->writers, real);
        has_rival |= writer && strcmp(writer, p->key) != 0;
        g_hash_table_insert(w->writers, g_steal_pointer(&real), g_strdup(p->key));
    }
    return has_rival;
}

static void reap(at_workshop *w) {
    for (GList *link = w->products.head; link; link = link->next) {
        at_product *p = link->data;
        if (!p->running || !at_running_poll(p->running))
            continue;
        p->failure = g_steal_pointer(&p->running->failure);
        p->seconds = p->running->seconds / w->parallel;
        g_clear_pointer(&p->running, at_running_free);
        if (!w->is_shared && has_collided(w, p)) {
            w->is_shared = TRUE;
            w->parallel = 1;
            g_queue_clear_full(&w->products, free_product);
            return;
        }
    }
}

static int differs_from(gconstpointer product, gconstpointer key) {
    return strcmp(((const at_product *)product)->key, key);
}

gboolean at_workshop_request(at_workshop *w, const at_config *config, at_product **product,
                             GError **error) {
    g_auto(GStrv) variables = at_program_variables(w->program, AT_BUILD, config);
    g_autofree char *key = g_strjoinv("\n", variables);
    GList *link = g_queue_find_custom(&w->products, key, differs_from);
    at_product *p = link ? link->data : NULL;
    *product = NULL;
    if (!p && count_running(w) >= w->parallel)
        return TRUE;
    if (link)
        g_queue_delete_link(&w->products, link);
    else if (w->is_shared)
        g_queue_clear_full(&w->products, free_product);
    else if (w->products.length >= MOST_KEPT + w->parallel * 8 &&
             !((at_product *)g_queue_peek_tail(&w->products))->running)
        free_product(g_queue_pop_tail(&w->products));
    if (!p) {
        p = g_new(at_product, 1);
        *p = (at_product){g_steal_pointer(&key), .stamps = new_table(g_free),
                          new_table((GDestroyNotify)g_bytes_unref)};
    }
    g_queue_push_head(&w->products, p);
    if (!link && w->program->commands[AT_BUILD] && !start_build(w, p, config, variables, error))
        return FALSE;
    *product = p->running ? NULL : p;
    return TRUE;
}

gboolean at_workshop_wait(at_workshop *w, int other, const at_waiter *waiter, GError **error) {
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(GPollFD));
    g_array_append_vals(fds, &(GPollFD){other, G_IO_IN, 0}, 1);
    gboolean has_news = FALSE;
    for (GList *link = w->products.head; link; link = link->next) {
        at_running *running = ((at_product *)link->data)->running;
        has_news |= running && !running->process;
        if (running && running->process)
            g_array_append_vals(fds, &(GPollFD){running->process->messages, G_IO_IN, 0}, 1);
    }
    if (!has_news && !at_wait((GPollFD *)(void *)fds->data, fds->len, waiter, error))
        return FALSE;
    reap(w);
    return TRUE;
}

void at_workshop_stop(at_workshop *w) {
    for (GList *link = w->products.head, *next; link; link = next) {
        next = link->next;
        if (((at_product *)link->data)->running) {
            free_product(link->data);
            g_queue_delete_link(&w->products, link);
        }
    }
}
