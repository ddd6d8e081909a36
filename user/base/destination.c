#include "base/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"

#define MAX_LINKS 40 /* as in the kernel */

static bool is_trusted(uid_t user)
{
    const char *sudo_user = secure_getenv("SUDO_UID");
    guint64 invoker;
    struct stat root;

    /* In a user namespace, the host's root shows under another number: that of the owner of "/". */
    return user == 0 || user == geteuid() || (stat("/", &root) == 0 && user == root.st_uid) ||
           (sudo_user && g_ascii_string_to_unsigned(sudo_user, 10, 0, UINT_MAX, &invoker, NULL) &&
            user == invoker);
}

/* An ACL that lets anyone else write shows in the group's bits. */
static bool others_can_write(int directory)
{
    struct stat status;

    return fstat(directory, &status) != 0 || status.st_mode & (S_IWGRP | S_IWOTH) ||
           !is_trusted(status.st_uid);
}

static bool is_in_proc(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool open_name(struct nmt_destination *at, int flags)
{
    nmt_fd_close(&at->handle);
    /* Only a request for a directory triggers an automount. */
    at->handle = openat(at->directory, at->name, O_PATH | O_CLOEXEC | O_DIRECTORY | flags);
    if (at->handle < 0 && errno == ENOTDIR)
        at->handle = openat(at->directory, at->name, O_PATH | O_CLOEXEC | flags);
    return at->handle >= 0 && fstat(at->handle, &at->status) == 0;
}

static bool check_owner(const struct nmt_destination *at, const char *path, GError **error)
{
    bool is_link = S_ISLNK(at->status.st_mode);

    if (!at->is_shared || S_ISDIR(at->status.st_mode))
        return true;
    if (!is_trusted(at->status.st_uid))
        return nmt_fail(error, EPERM,
                        "will not write %s: '%s' is a %s of another user (uid %u), in a folder "
                        "that others can write",
                        path, at->name, is_link ? "link" : "file", at->status.st_uid);
    /* A hard link has the owner of its original, whoever made it. */
    return !is_link || at->status.st_nlink <= 1 ||
           nmt_fail(error, EPERM,
                    "will not write %s: the link '%s' has several names, in a folder that others "
                    "can write",
                    path, at->name);
}

/* Moves the first name of `rest` into `at`. A path that ends in a slash ends in ".". */
static bool take_name(struct nmt_destination *at, GString *rest)
{
    size_t slashes = strspn(rest->str, "/");
    size_t length = strcspn(rest->str + slashes, "/");

    if (slashes) {
        nmt_fd_close(&at->directory);
        at->directory = open("/", O_PATH | O_CLOEXEC);
    }
    g_free(at->name);
    at->name = length ? g_strndup(rest->str + slashes, length) : g_strdup(".");
    g_string_erase(rest, 0, (gssize)(slashes + length));
    at->is_shared = others_can_write(at->directory);
    return at->directory >= 0;
}

static bool prepend_link_text(const struct nmt_destination *at, GString *rest)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(at->handle, "", text, sizeof(text));

    if (length > 0)
        g_string_prepend_len(rest, text, length);
    return length > 0;
}

static void descend(struct nmt_destination *at, GString *rest)
{
    nmt_fd_close(&at->directory);
    at->directory = g_steal_fd(&at->handle);
    g_string_erase(rest, 0, (gssize)strspn(rest->str, "/"));
}

bool nmt_destination_find(struct nmt_destination *destination, const char *path, GError **error)
{
    g_autoptr(GString) rest = g_string_new(path);
    unsigned links = 0;

    destination->directory = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    while (take_name(destination, rest)) {
        if (!open_name(destination, O_NOFOLLOW)) {
            if (errno == ENOENT && !rest->len)
                return true;
            break;
        }
        if (!check_owner(destination, path, error))
            return false;

        bool is_link = S_ISLNK(destination->status.st_mode);
        /* The links in /proc lead to open files, which their text may not name. */
        bool is_descriptor = is_link && is_in_proc(destination->handle);
        if (is_link && ++links > MAX_LINKS) {
            errno = ELOOP;
            break;
        }
        if (is_link &&
            !(is_descriptor ? open_name(destination, 0) : prepend_link_text(destination, rest)))
            break;
        if (!rest->len) {
            destination->is_descriptor = is_descriptor;
            return true;
        }
        if (!is_link || is_descriptor)
            descend(destination, rest);
    }
    return nmt_fail_errno(error, "cannot write %s", path);
}

void nmt_destination_clear(struct nmt_destination *destination)
{
    nmt_fd_close(&destination->directory);
    nmt_fd_close(&destination->handle);
    g_clear_pointer(&destination->name, g_free);
}

int nmt_destination_open(const struct nmt_destination *destination, int flags, mode_t mode)
{
    char path[32];

    flags |= O_CLOEXEC | O_NOCTTY;
    if (destination->handle < 0)
        return openat(destination->directory, destination->name, flags | O_CREAT | O_EXCL, mode);
    g_snprintf(path, sizeof(path), "/proc/self/fd/%d", destination->handle);
    return open(path, flags);
}
