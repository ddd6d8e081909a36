#include "proc/perf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"

/* A runtime opens its map as it starts, so the descriptor is a low one. */
#define DESCRIPTORS_SEARCHED 128
#define STAMP_ERROR (20 * NMT_MILLISECOND)
/* In /proc/PID/stat, counted from the state. */
#define START_TIME_FIELD 19

/* The words after `label` on its line of a status file. */
static GStrv status_words(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    const char *first = line ? line + strlen(label) : "";
    g_autofree char *text = g_strndup(first, strcspn(first, "\n"));

    return g_strsplit(g_strstrip(text), "\t", 0);
}

static char *name_of_map(const struct nmt_proc *proc, const char *status)
{
    g_auto(GStrv) pids = status_words(status, "\nNStgid:");

    return *pids ? g_strdup_printf("/perf-%s.map", pids[g_strv_length(pids) - 1])
                 : g_strdup_printf("/perf-%d.map", proc->pid);
}

/* This also finds a map that is in another folder, or that has been deleted. */
static int find_among_descriptors(const struct nmt_proc *proc, const char *name)
{
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    NMT_AUTOCLOSE int descriptors = openat(view, "fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autofree char *deleted = g_strconcat(name, " (deleted)", NULL);

    for (int fd = 0; descriptors >= 0 && fd < DESCRIPTORS_SEARCHED; fd++) {
        char number[16];
        char path[PATH_MAX];

        g_snprintf(number, sizeof(number), "%d", fd);
        ssize_t length = readlinkat(descriptors, number, path, sizeof(path) - 1);
        path[MAX(length, 0)] = '\0';
        if (g_str_has_suffix(path, name) || g_str_has_suffix(path, deleted))
            return openat(descriptors, number, O_PATH | O_CLOEXEC);
    }
    return -1;
}

static int find_in_root(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};

    return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static uint64_t age_of_process(const struct nmt_proc *proc)
{
    g_autofree char *stat = nmt_proc_read(proc->directory, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", 0);
    uint64_t ticks = g_strv_length(fields) > START_TIME_FIELD
                         ? g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10)
                         : UINT32_MAX;

    return nmt_excess(nmt_clock_read(CLOCK_BOOTTIME),
                      ticks * (NMT_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
}

static uint64_t age_of_file(const struct stat *file)
{
    uint64_t written = (uint64_t)MAX(file->st_mtim.tv_sec, 0) * NMT_SECOND;

    return nmt_excess(nmt_clock_read(CLOCK_REALTIME),
                      written + (uint64_t)file->st_mtim.tv_nsec + STAMP_ERROR);
}

/* Anyone can put a file in /tmp. Root's may be from before the process gave up its privileges. */
static bool may_be_its_own(const struct stat *file, const char *status)
{
    g_auto(GStrv) users = status_words(status, "\nUid:");
    g_autofree char *owner = g_strdup_printf("%u", file->st_uid);

    return !file->st_uid || g_strv_contains((const char *const *)users, owner);
}

/* The map is read as events come, so a server that hangs would hold up all of them. */
static bool is_remote(int handle)
{
    static const uint32_t kinds[] = {FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC,
                                     SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC, V9FS_MAGIC};
    struct statfs system = {0};

    fstatfs(handle, &system);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

static bool check(int handle, const char *status, uint64_t most_age, GError **error)
{
    struct stat file;

    if (fstat(handle, &file) != 0)
        return nmt_fail_errno(error, "it cannot be read");
    if (!S_ISREG(file.st_mode) || file.st_nlink > 1)
        return nmt_fail(error, EINVAL, "it is a link, or no regular file");
    if (!may_be_its_own(&file, status))
        return nmt_fail(error, EPERM, "it belongs to user %u, who does not run the process",
                        file.st_uid);
    if (age_of_file(&file) > most_age)
        return nmt_fail(error, ESTALE,
                        "it is stale, as it was last written before the program began");
    return !is_remote(handle) || nmt_fail(error, EREMOTE, "it is on a FUSE or network file system");
}

static int reopen(int handle, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", handle);
    int fd = nmt_file_open_regular(AT_FDCWD, path);

    if (fd < 0)
        nmt_fail_errno(error, "it cannot be opened");
    return fd;
}

int nmt_perf_file_open(const struct nmt_proc *proc, int root, uint64_t since, GError **error)
{
    g_autofree char *status = proc ? nmt_proc_read(proc->directory, "status") : NULL;
    if (!status) {
        nmt_fail(error, ESRCH, "the process had ended before it was looked for");
        return -1;
    }
    g_autofree char *name = name_of_map(proc, status);
    g_autofree char *path = g_strconcat("/tmp", name, NULL);
    uint64_t most_age = since ? nmt_excess(nmt_clock_now(), since) : UINT64_MAX;
    NMT_AUTOCLOSE int handle = find_among_descriptors(proc, name);

    /* A file that the process has open is its own, whatever the wall clock has done since. */
    if (handle < 0) {
        most_age = MIN(most_age, age_of_process(proc));
        handle = find_in_root(root, path);
    }
    if (handle < 0) {
        nmt_fail_errno(error, "it cannot be opened");
        return -1;
    }
    return check(handle, status, most_age, error) ? reopen(handle, error) : -1;
}
