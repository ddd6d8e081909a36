/* Starting a command that waits, before its exec, until the tracer is ready for it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

struct nmt_user {
    uid_t uid;
    gid_t gid;
    char *name; /* NULL for a bare number, which has no home and no other groups */
    char *home;
};

/* "NAME" or "UID", and then optionally ":GROUP" or ":GID". */
bool nmt_user_parse(const char *text, struct nmt_user *user, GError **error);
void nmt_user_clear(struct nmt_user *user);

/* As nmt_fail, for a name that was not found. `kind` is "user" or "group". */
bool nmt_fail_account(GError **error, const char *kind, const char *name);

/* The command gets the signal mask and file limit given here, not those the tracer runs with. */
struct nmt_launch_settings {
    char *const *argv;
    const struct nmt_user *user; /* or NULL */
    sigset_t signal_mask;
    struct rlimit open_files;
};

struct nmt_launch {
    pid_t pid;
    int socket;
};

/* Call it before any thread is started. If the tracer dies first, the command never runs. */
bool nmt_launch_prepare(const struct nmt_launch_settings *settings, struct nmt_launch *launch,
                        GError **error);

/* Lets it exec. Fails, with the exec's errno as the code, if that did; it has then been reaped. */
bool nmt_launch_release(struct nmt_launch *launch, const char *command, GError **error);

/* Ends and reaps a command that was never released. */
void nmt_launch_cancel(struct nmt_launch *launch);
