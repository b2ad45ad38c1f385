#include "tests/support/scratch.h"

#include "tests/support/require.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SHOWN_BYTES_MAX = 6000, OPEN_FOLDERS_MAX = 16 };
#define SHOW_SUFFIX ".show"

/* Check runs each test in a child, and a failed one ends with no chance to tidy up. So the root
 * belongs to the parent. */
static char *root;
static pid_t root_owner;

__attribute__((constructor)) static void create_root(void)
{
    root = g_dir_make_tmp("delayq-test-XXXXXX", NULL);
    root_owner = getpid();
    if (!root) {
        perror("cannot make a scratch folder");
        exit(EXIT_FAILURE);
    }
}

static void show_end(const char *path)
{
    g_autofree char *contents = NULL;
    size_t size = 0;
    const char *name = strrchr(path, '/') + 1;
    if (g_file_get_contents(path, &contents, &size, NULL))
        fprintf(stderr, "--- the log of %.*s\n%s", (int)strcspn(name, "."), name,
                contents + size - MIN(size, SHOWN_BYTES_MAX));
}

__attribute__((destructor)) static void remove_root(void)
{
    if (!root || getpid() != root_owner)
        return;
    glob_t left;
    if (glob(scratch_path(root, "*/*" SHOW_SUFFIX), 0, NULL, &left) == 0)
        for (size_t i = 0; i < left.gl_pathc; i++)
            show_end(left.gl_pathv[i]);
    globfree(&left);
    remove_tree(root);
}

/* Not g_intern_string: GLib leaks its table of those each time that a long run outgrows it. */
static const char *keep(const char *path)
{
    static GStringChunk *paths;
    if (!paths)
        paths = g_string_chunk_new(PATH_MAX);
    return g_string_chunk_insert_const(paths, path);
}

const char *scratch_path(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return keep(path);
}

const char *scratch_folder(void)
{
    g_autofree char *path = g_build_filename(root, "XXXXXX", NULL);
    require(mkdtemp(path), "cannot make %s: %s", path, g_strerror(errno));
    return keep(path);
}

const char *scratch_file(const char *name, struct text contents)
{
    const char *path = scratch_path(scratch_folder(), name);
    require(g_file_set_contents_full(path, contents.data, (gssize)contents.size,
                                     G_FILE_SET_CONTENTS_NONE, 0600, NULL),
            "cannot write %s", path);
    return path;
}

void scratch_show_if_left(const char *path)
{
    /* Inside a fixture, Check has no test's name to give. */
    const char *test = tcase_name();
    g_autofree char *name = g_strconcat(test ? test : "a test", SHOW_SUFFIX, NULL);
    require(symlink(path, scratch_path(scratch_folder(), name)) == 0, "cannot link to %s", path);
}

char *file_contents(const char *path, size_t *size)
{
    char *contents = NULL;
    require(g_file_get_contents(path, &contents, size, NULL), "cannot read %s", path);
    return contents;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}
