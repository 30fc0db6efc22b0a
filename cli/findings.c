#include "cli/findings.h"

#include "cli/present.h"
#include "cli/site.h"
#include "templates/error.h"

enum { MOST_VARIANTS = 16 };

static const at_target *target_of(const at_findings *f, guint index) {
    return &((const at_destination *)g_ptr_array_index(f->destinations, index))->setting.target;
}

/* A baseline that is there already is left at that. */
static gboolean add_destination(at_findings *f, const at_destination_options *options,
                                gboolean is_baseline, GError **error) {
    g_autoptr(at_destination) d = at_destination_new(options, f->log, error);
    if (!d)
        return FALSE;
    const at_target *target = &d->setting.target;
    guint place = 0;
    for (guint i = 0; i < f->destinations->len; i++) {
        if (target->gpu.api || target_of(f, i)->gpu.api)
            return at_refuse(error,
                             "a file holds the code for one GPU; emit each target by itself");
        if (target->is_plain_c || target_of(f, i)->is_plain_c)
            return at_refuse(
                error, "ISO C cannot choose between kernels by the CPU; give --target c by itself");
        if (target_of(f, i)->platform != target->platform)
            return at_refuse(error,
                             "one file cannot hold code for %s and for %s; emit each by itself",
                             at_target_triple(target_of(f, i)), at_target_triple(target));
        if (target_of(f, i)->features == target->features)
            return is_baseline ||
                   at_refuse(error, "two of the targets have the same features, so a check of the "
                                    "CPU cannot tell them apart; leave one out");
        place += __builtin_popcountll(target_of(f, i)->features) >=
                 __builtin_popcountll(target->features);
    }
    g_ptr_array_insert(f->destinations, (gint)place, g_steal_pointer(&d));
    return TRUE;
}

static gboolean add_destinations(at_findings *f, const at_request *r,
                                 at_destination_options options, GError **error) {
    guint targets = r->targets ? g_strv_length(r->targets) : 0,
          devices = r->devices ? g_strv_length(r->devices) : 0;
    guint count = MAX(MAX(targets, devices), 1);
    if (count > MOST_VARIANTS || (MIN(targets, devices) > 1 && targets != devices))
        return at_refuse(error,
                         "give up to %d of --target or --device; or as many of one as of the other",
                         MOST_VARIANTS);
    for (guint i = 0; i < count; i++) {
        options.target = targets > 1 ? r->targets[i] : options.target;
        options.device = devices > 1 ? r->devices[i] : options.device;
        if (!add_destination(f, &options, FALSE, error))
            return FALSE;
    }
    g_autofree char *baseline = at_target_text(&(at_target){target_of(f, 0)->platform, 0});
    options.target = baseline;
    return count == 1 || add_destination(f, &options, TRUE, error);
}

static void start(at_findings *f) {
    f->destinations = g_ptr_array_new_with_free_func((GDestroyNotify)at_destination_free);
    f->problems = g_ptr_array_new_with_free_func((GDestroyNotify)at_problem_free);
    f->answers = g_ptr_array_new_with_free_func((GDestroyNotify)at_answer_free);
}

static gboolean add_problem(at_findings *f, const at_workload *workload, const at_setting *setting,
                            GError **error) {
    at_problem *problem = at_problem_new(workload, setting, error);
    if (problem)
        g_ptr_array_add(f->problems, problem);
    return problem != NULL;
}

gboolean at_findings_start_at(at_findings *f, const at_request *r, const at_setting *setting,
                              GError **error) {
    start(f);
    gboolean is_fine = at_log_open_if_any(r->db, &f->log, error);
    for (guint i = 0; is_fine && i < r->workloads->len; i++)
        is_fine = add_problem(f, g_ptr_array_index(r->workloads, i), setting, error);
    return is_fine;
}

gboolean at_findings_start(at_findings *f, at_request *r, gboolean may_be_many, GError **error) {
    start(f);
    at_destination_options options;
    if (!at_request_read_workloads(r, error) ||
        !at_request_read_options(r, may_be_many, &options, error))
        return FALSE;
    [[maybe_unused]] g_autoptr(at_site) here = at_request_look_for_gpu(r, &options);
    if (!at_log_open_if_any(r->db, &f->log, error) || !add_destinations(f, r, options, error))
        return FALSE;
    for (guint i = 0; i < r->workloads->len * f->destinations->len; i++) {
        const at_destination *d = g_ptr_array_index(f->destinations, i % f->destinations->len);
        if (!add_problem(f, g_ptr_array_index(r->workloads, i / f->destinations->len), &d->setting,
                         error))
            return FALSE;
    }
    return TRUE;
}

gboolean at_findings_look_up(at_findings *f, gboolean only_tuned, GError **error) {
    guint variants = f->destinations->len;
    for (guint i = 0; i < f->problems->len; i++) {
        const at_problem *problem = g_ptr_array_index(f->problems, i);
        at_answer *answer = at_lookup(f->log, problem, error);
        if (!answer)
            return FALSE;
        g_ptr_array_add(f->answers, answer);
        gboolean is_fallback = variants > 1 && (i + 1) % variants == 0;
        if (!only_tuned || answer->origin == AT_TUNED || is_fallback)
            continue;
        g_autofree char *source = at_answer_text(answer);
        return at_fail(error, "%s %s is not tuned (%s); tune it, or leave out --exact",
                       problem->key.task, problem->key.workload, source);
    }
    return TRUE;
}

at_kernel *at_findings_kernels(const at_findings *f) {
    at_kernel *kernels = g_new(at_kernel, f->answers->len + 1);
    for (guint i = 0; i < f->answers->len; i++) {
        const at_answer *answer = g_ptr_array_index(f->answers, i);
        kernels[i] = (at_kernel){NULL, g_ptr_array_index(f->problems, i), answer->trial->config,
                                 answer->origin};
    }
    return kernels;
}

void at_findings_clear(at_findings *f) {
    g_clear_pointer(&f->answers, g_ptr_array_unref);
    g_clear_pointer(&f->problems, g_ptr_array_unref);
    g_clear_pointer(&f->destinations, g_ptr_array_unref);
    g_clear_pointer(&f->log, at_log_close);
}
