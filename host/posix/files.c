#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>

enum { OPEN_FOLDERS = 16 };

char *at_host_real_path(const char *path) {
    return realpath(path, NULL);
}

char *at_file_stamp(const char *path) {
    GStatBuf s;
    return g_stat(path, &s) == 0 && S_ISREG(s.st_mode)
               ? g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT ".%ld", (gint64)s.st_size,
                                 (gint64)s.st_mtim.tv_sec, s.st_mtim.tv_nsec)
               : NULL;
}

gboolean at_host_can_read(const char *path) {
    return access(path, R_OK) == 0;
}

gboolean at_host_link(const char *target, const char *path) {
    return symlink(target, path) == 0;
}

gboolean at_host_set_dates(const char *path, const GStatBuf *like) {
    return utimensat(AT_FDCWD, path, (struct timespec[]){like->st_atim, like->st_mtim}, 0) == 0;
}

FILE *at_host_create_unique(char *path) {
    int descriptor = g_mkstemp_full(path, O_WRONLY, 0666);
    return descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    g_remove(path);
    return 0;
}

void at_folder_remove(const char *folder) {
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

gboolean at_host_lock_current_folder(void) {
    return flock(open(".", O_RDONLY), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}
