#include "measure/cores.h"

#include "templates/error.h"

int at_core_count(const at_core_set *set) {
    int count = 0;
    for (int cpu = 0; cpu < AT_MAX_CORES; cpu++)
        count += set->has[cpu];
    return count;
}

static gboolean add_listed(const char *list, at_core_set *set) {
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
        guint64 first = 0, last = 0;
        if (!ends[0] ||
            !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 0, AT_MAX_CORES - 1, &first,
                                        NULL) ||
            !g_ascii_string_to_unsigned(ends[1] ? g_strstrip(ends[1]) : ends[0], 10, first,
                                        AT_MAX_CORES - 1, &last, NULL))
            return FALSE;
        for (; first <= last; first++)
            set->has[first] = TRUE;
    }
    return at_core_count(set) > 0;
}

static void add_siblings(int cpu, at_core_set *set) {
    g_autofree char *siblings = at_host_siblings(cpu);
    if (siblings)
        add_listed(siblings, set);
    set->has[cpu] = TRUE;
}

/* Threads get physical cores of their own before any two share one. */
static void divide(at_cores *cores, const at_core_set *offered) {
    at_core_set taken = {0};
    for (int may_share = 0; may_share < 2; may_share++)
        for (int cpu = 0; cpu < AT_MAX_CORES; cpu++)
            if (offered->has[cpu] && (may_share || !taken.has[cpu]) &&
                at_core_count(&cores->measuring) < cores->threads) {
                cores->measuring.has[cpu] = TRUE;
                add_siblings(cpu, &taken);
            }
    int room = at_host_core_quota() - cores->threads;
    for (int cpu = 0; cpu < AT_MAX_CORES; cpu++)
        if (cores->all.has[cpu] && !taken.has[cpu] && room-- > 0)
            cores->spare.has[cpu] = TRUE;
}

gboolean at_cores_plan(const char *list, int threads, at_cores *cores, GError **error) {
    *cores = (at_cores){0};
    if (!at_host_get_cores(&cores->all))
        return at_fail(error, "cannot tell which cores may be used; start autotune under taskset");
    at_core_set offered = list ? (at_core_set){0} : cores->all;
    if (list && !add_listed(list, &offered))
        return at_refuse(error, "'%.40s' is no list of cores; write it like 0-3,8", list);
    for (int cpu = 0; cpu < AT_MAX_CORES; cpu++)
        if (offered.has[cpu] && !cores->all.has[cpu])
            return at_refuse(error, "there is no core %d among the %d that this process may use",
                             cpu, at_core_count(&cores->all));
    cores->threads = threads ? threads : MIN(at_core_count(&offered), at_host_core_quota());
    divide(cores, &offered);
    return TRUE;
}

int at_cores_usable(const at_cores *cores) {
    return MIN(at_core_count(&cores->all), at_host_core_quota());
}

void at_cores_describe(const at_cores *cores, at_cpu *cpu) {
    at_core_set first = {0};
    int core = 0;
    while (!cores->measuring.has[core])
        core++;
    first.has[core] = TRUE;
    at_host_set_cores(&first);
    at_cpu_detect(cpu);
    at_host_set_cores(&cores->all);
}
