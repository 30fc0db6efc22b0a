#include "host/machine.h"

#include <math.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static_assert(AT_MAX_CORES <= CPU_SETSIZE);

gboolean at_host_get_cores(at_core_set *cores) {
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0)
        return FALSE;
    for (int core = 0; core < AT_MAX_CORES; core++)
        cores->has[core] = CPU_ISSET(core, &set);
    return TRUE;
}

void at_host_set_cores(const at_core_set *cores) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int core = 0; core < AT_MAX_CORES; core++)
        if (cores->has[core])
            CPU_SET(core, &set);
    sched_setaffinity(0, sizeof set, &set);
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

int at_host_core_quota(void) {
    double allowed = read_number("/sys/fs/cgroup/cpu.max", "", 0);
    return isinf(allowed) ? AT_MAX_CORES
                          : (int)ceil(allowed / read_number("/sys/fs/cgroup/cpu.max", "", 1));
}

char *at_host_siblings(int core) {
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", core);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

double at_available_memory(void) {
    return fmin(1024 * read_number("/proc/meminfo", "MemAvailable:", 0),
                read_number("/sys/fs/cgroup/memory.max", "", 0));
}

char *at_host_own_path(GError **error) {
    return g_file_read_link("/proc/self/exe", error);
}

gboolean at_host_kill_marked(const char *variable) {
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    gboolean has_found = FALSE;
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        g_autofree char *path = g_build_filename("/proc", name, "environ", NULL), *variables = NULL;
        gsize size = 0;
        if (g_ascii_isdigit(*name) && g_file_get_contents(path, &variables, &size, NULL) &&
            memmem(variables, size, variable, strlen(variable)))
            has_found |= kill((pid_t)g_ascii_strtoll(name, NULL, 10), SIGKILL) == 0;
    }
    return has_found;
}

int at_host_watch_child(GPid child) {
    return (int)syscall(SYS_pidfd_open, child, 0);
}

int at_host_bell(void) {
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void at_host_ring(int bell) {
    eventfd_write(bell, 1);
}

void at_host_hush(int bell) {
    eventfd_read(bell, &(eventfd_t){0});
}
