#include "proc/launch.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/linkage.h"

#define CHILD_FAILED 125

static bool parse_id(const char *text, guint64 *id)
{
    return g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

bool nmt_fail_account(GError **error, const char *kind, const char *name)
{
    return nmt_fail(error, EINVAL, "there is no %s '%s'%s", kind, name,
                    nmt_linkage.is_static
                        ? " in /etc, and the static file asks no other source; give its number"
                        : "");
}

bool nmt_user_parse(const char *text, struct nmt_user *user, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(*text ? text : " ", ":", 2);
    guint64 uid = 0;
    guint64 gid = 0;
    bool numeric = parse_id(g_strstrip(parts[0]), &uid);
    const struct passwd *account = numeric ? getpwuid((uid_t)uid) : getpwnam(parts[0]);

    if (!account && !numeric)
        return nmt_fail_account(error, "user", parts[0]);
    if (!parts[1]) {
        gid = account ? account->pw_gid : uid;
    } else if (!parse_id(g_strstrip(parts[1]), &gid)) {
        const struct group *group = getgrnam(parts[1]);

        if (!group)
            return nmt_fail_account(error, "group", parts[1]);
        gid = group->gr_gid;
    }
    *user = (struct nmt_user){.uid = account ? account->pw_uid : (uid_t)uid,
                              .gid = (gid_t)gid,
                              .name = account ? g_strdup(account->pw_name) : NULL,
                              .home = account ? g_strdup(account->pw_dir) : NULL};
    return true;
}

void nmt_user_clear(struct nmt_user *user)
{
    g_clear_pointer(&user->name, g_free);
    g_clear_pointer(&user->home, g_free);
}

static bool become(const struct nmt_user *user)
{
    if (user->name && (setenv("USER", user->name, 1) != 0 ||
                       setenv("LOGNAME", user->name, 1) != 0 || setenv("HOME", user->home, 1) != 0))
        return false;
    return (user->name ? initgroups(user->name, user->gid) : setgroups(0, NULL)) == 0 &&
           setgid(user->gid) == 0 && setuid(user->uid) == 0;
}

/* Sends back the errno of a failed exec, or the negated one of a failed change of user. */
G_GNUC_NORETURN static void run_child(const struct nmt_launch_settings *settings, int socket)
{
    char go;
    int cause;

    if (read(socket, &go, 1) != 1)
        _exit(CHILD_FAILED);
    if (settings->user && !become(settings->user)) {
        cause = -errno;
    } else {
        setrlimit(RLIMIT_NOFILE, &settings->open_files);
        sigprocmask(SIG_SETMASK, &settings->signal_mask, NULL);
        execvp(settings->argv[0], settings->argv);
        cause = errno;
    }
    send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
    _exit(CHILD_FAILED);
}

bool nmt_launch_prepare(const struct nmt_launch_settings *settings, struct nmt_launch *launch,
                        GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return nmt_fail_errno(error, "cannot make a socket pair");
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(settings, ends[1]);
    }
    nmt_fd_close(&ends[1]);
    if (pid < 0) {
        nmt_fd_close(&ends[0]);
        return nmt_fail_errno(error, "cannot fork");
    }
    *launch = (struct nmt_launch){pid, ends[0]};
    return true;
}

bool nmt_launch_release(struct nmt_launch *launch, const char *command, GError **error)
{
    int cause = 0;

    if (send(launch->socket, "", 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(read(launch->socket, &cause, sizeof(cause))) < 0)
        cause = errno;
    if (!cause) {
        nmt_fd_close(&launch->socket);
        return true;
    }
    nmt_launch_cancel(launch);
    if (cause < 0)
        return nmt_fail(error, 0, "cannot change user: %s", g_strerror(-cause));
    return nmt_fail(error, cause, "cannot run %s: %s", command, g_strerror(cause));
}

void nmt_launch_cancel(struct nmt_launch *launch)
{
    nmt_fd_close(&launch->socket);
    waitpid(launch->pid, NULL, 0);
}
