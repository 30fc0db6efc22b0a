#include "db/exchange/provenance.h"

#include "db/exchange/git.h"
#include "host/files.h"
#include "templates/program.h"

#include <stdlib.h>

static gboolean has_changes(git_repository *repository, const char *file) {
    git_status_options options = GIT_STATUS_OPTIONS_INIT;
    g_autoptr(git_status_list) changes = NULL;
    const char *root = git_repository_workdir(repository);
    unsigned status = 0;
    return !root ||
           (!g_file_test(file, G_FILE_TEST_IS_DIR) &&
            (!g_str_has_prefix(file, root) ||
             git_status_file(&status, repository, file + strlen(root)) < 0 ||
             status != GIT_STATUS_CURRENT)) ||
           git_status_list_new(&changes, repository, &options) < 0 ||
           git_status_list_entrycount(changes) > 0;
}

static char *describe(const char *file, gboolean *is_dirty) {
    g_autofree char *folder =
        g_file_test(file, G_FILE_TEST_IS_DIR) ? g_strdup(file) : g_path_get_dirname(file);
    g_autoptr(git_repository) repository = NULL;
    git_oid head;
    if (git_repository_open_ext(&repository, folder, 0, NULL) < 0 ||
        git_reference_name_to_id(&head, repository, "HEAD") < 0)
        return NULL;
    *is_dirty = has_changes(repository, file);
    return g_strdup(git_oid_tostr_s(&head));
}

char *at_git_commit_of(const char *path, gboolean *is_dirty) {
    g_autofree char *file = at_host_real_path(path);
    git_libgit2_init();
    char *commit = file ? describe(file, is_dirty) : NULL;
    git_libgit2_shutdown();
    return commit;
}

static char *stamp_tracked_files(const char *except) {
    g_autoptr(git_repository) repository = NULL;
    g_autoptr(git_index) index = NULL;
    if (git_repository_open_ext(&repository, ".", 0, NULL) < 0 ||
        !git_repository_workdir(repository) || git_repository_index(&index, repository) < 0)
        return NULL;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < git_index_entrycount(index); i++) {
        g_autofree char *path = g_strconcat(git_repository_workdir(repository),
                                            git_index_get_byindex(index, i)->path, NULL);
        g_autofree char *stamp = g_strcmp0(path, except) != 0 ? at_file_stamp(path) : NULL;
        if (stamp)
            g_checksum_update(digest, (const guchar *)stamp, -1);
    }
    return g_strdup(g_checksum_get_string(digest));
}

char *at_git_stamp(const char *except) {
    g_autofree char *file = at_host_real_path(except);
    git_libgit2_init();
    char *stamp = stamp_tracked_files(file);
    git_libgit2_shutdown();
    return stamp;
}
