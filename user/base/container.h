/* The container and the pod that a cgroup's path names. */
#pragma once

struct nmt_container {
    char id[65];  /* 64 hex digits, or LXC's or nspawn's name; empty if none */
    char pod[37]; /* its UID, as kubectl shows it; empty if none */
};

/* `path` may be NULL. Of containers inside containers, it gives the innermost. */
struct nmt_container nmt_container_of(const char *path);

/* A new string: "container 0123456789ab of pod UID", "pod UID" or "cgroup PATH". */
char *nmt_container_label(const char *path);
