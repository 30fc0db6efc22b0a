#include "measure/cores.h"

#include "templates/error.h"

#include <math.h>
#include <unistd.h>

static gboolean parse_list(const char *list, cpu_set_t *set) {
    CPU_ZERO(set);
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
        guint64 first = 0, last = 0;
        if (!ends[0] ||
            !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 0, CPU_SETSIZE - 1, &first,
                                        NULL) ||
            !g_ascii_string_to_unsigned(ends[1] ? g_strstrip(ends[1]) : ends[0], 10, first,
                                        CPU_SETSIZE - 1, &last, NULL))
            return FALSE;
        for (; first <= last; first++)
            CPU_SET(first, set);
    }
    return CPU_COUNT(set) > 0;
}

/* The `index`th number after `label` in a file of the kernel's; infinity if there is none. */
static double read_number(const char *path, const char *label, int index) {
    g_autofree char *text = NULL;
    char *cursor = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    double number = INFINITY;
    for (int i = 0; cursor && i <= index; i++) {
        char *start = cursor + (i ? 0 : strlen(label));
        number = g_ascii_strtod(start, &cursor);
        if (cursor == start)
            return INFINITY;
    }
    return number;
}

static int quota(void) {
    double allowed = read_number("/sys/fs/cgroup/cpu.max", "", 0);
    return isinf(allowed) ? CPU_SETSIZE
                          : (int)ceil(allowed / read_number("/sys/fs/cgroup/cpu.max", "", 1));
}

static void add_siblings(int cpu, cpu_set_t *set) {
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    g_autofree char *text = NULL;
    cpu_set_t siblings;
    if (g_file_get_contents(path, &text, NULL, NULL) && parse_list(text, &siblings))
        CPU_OR(set, set, &siblings);
    CPU_SET(cpu, set);
}

/* Threads get physical cores of their own before any two share one. */
static void divide(at_cores *cores, const cpu_set_t *offered) {
    cpu_set_t taken;
    CPU_ZERO(&taken);
    for (int may_share = 0; may_share < 2; may_share++)
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, offered) && (may_share || !CPU_ISSET(cpu, &taken)) &&
                CPU_COUNT(&cores->measuring) < cores->threads) {
                CPU_SET(cpu, &cores->measuring);
                add_siblings(cpu, &taken);
            }
    int room = quota() - cores->threads;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cores->all) && !CPU_ISSET(cpu, &taken) && room-- > 0)
            CPU_SET(cpu, &cores->spare);
}

gboolean at_cores_plan(const char *list, int threads, at_cores *cores, GError **error) {
    *cores = (at_cores){0};
    if (sched_getaffinity(0, sizeof cores->all, &cores->all) != 0)
        return at_fail(error, "cannot tell which cores may be used; start autotune under taskset");
    cpu_set_t offered = cores->all;
    if (list && !parse_list(list, &offered))
        return at_refuse(error, "'%.40s' is no list of cores; write it like 0-3,8", list);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &offered) && !CPU_ISSET(cpu, &cores->all))
            return at_refuse(error, "there is no core %d among the %d that this process may use",
                             cpu, CPU_COUNT(&cores->all));
    cores->threads = threads ? threads : MIN(CPU_COUNT(&offered), quota());
    divide(cores, &offered);
    return TRUE;
}

int at_cores_usable(const at_cores *cores) {
    return MIN(CPU_COUNT(&cores->all), quota());
}

void at_cores_describe(const at_cores *cores, at_cpu *cpu) {
    cpu_set_t first;
    CPU_ZERO(&first);
    for (int core = 0; CPU_COUNT(&first) == 0; core++)
        if (CPU_ISSET(core, &cores->measuring))
            CPU_SET(core, &first);
    sched_setaffinity(0, sizeof first, &first);
    at_cpu_detect(cpu);
    sched_setaffinity(0, sizeof cores->all, &cores->all);
}

double at_available_memory(void) {
    return fmin(1024 * read_number("/proc/meminfo", "MemAvailable:", 0),
                read_number("/sys/fs/cgroup/memory.max", "", 0));
}
