#include "base/container.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. conmon only watches a container. */
static void find_id(struct nmt_container *container, const char *step)
{
    size_t length = strlen(step) - (g_str_has_suffix(step, ".scope") ? strlen(".scope") : 0);

    if (length < ID_LENGTH || strstr(step, "conmon-"))
        return;
    const char *id = step + length - ID_LENGTH;
    if (strspn(id, HEX_DIGITS) == ID_LENGTH && (id == step || strchr("-:", id[-1])))
        g_strlcpy(container->id, id, sizeof(container->id));
}

static void find_name(struct nmt_container *container, const char *parent, const char *step)
{
    g_autoptr(GString) name = g_string_new(NULL);

    if (g_str_has_prefix(step, "lxc.payload."))
        g_string_assign(name, step + strlen("lxc.payload."));
    else if (g_str_equal(parent, "lxc"))
        g_string_assign(name, step);
    else if (g_str_has_prefix(step, "systemd-nspawn@") && g_str_has_suffix(step, ".service"))
        g_string_append_len(name, step + strlen("systemd-nspawn@"),
                            (gssize)(strlen(step) - strlen("systemd-nspawn@.service")));
    g_string_replace(name, "\\x2d", "-", 0);
    if (name->len && name->len < sizeof(container->id))
        g_strlcpy(container->id, name->str, sizeof(container->id));
}

/* podUID, or kubepods-CLASS-podUID.slice, in which systemd has '_' for '-'. */
static void find_pod(struct nmt_container *container, const char *step)
{
    const char *pod = g_str_has_prefix(step, "pod") ? step : g_strrstr(step, "-pod");

    if (!pod)
        return;
    const char *uid = strstr(pod, "pod") + strlen("pod");
    size_t length = strspn(uid, HEX_DIGITS "-_");
    if ((length == UID_LENGTH || length == STATIC_POD_UID_LENGTH) &&
        (!uid[length] || uid[length] == '.')) {
        g_strlcpy(container->pod, uid, length + 1);
        g_strdelimit(container->pod, "_", '-');
    }
}

struct nmt_container nmt_container_of(const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path ? path : "", "/", -1);
    struct nmt_container container = {0};

    for (char **step = steps; *step; step++) {
        find_name(&container, step == steps ? "" : step[-1], *step);
        find_id(&container, *step);
        find_pod(&container, *step);
    }
    return container;
}

char *nmt_container_label(const char *path)
{
    struct nmt_container container = nmt_container_of(path);
    bool is_hex = strspn(container.id, HEX_DIGITS) == ID_LENGTH;

    if (*container.id)
        return g_strdup_printf("container %.*s%s%s", is_hex ? SHORT_ID_LENGTH : ID_LENGTH,
                               container.id, *container.pod ? " of pod " : "", container.pod);
    return *container.pod ? g_strconcat("pod ", container.pod, NULL)
                          : g_strconcat("cgroup ", path, NULL);
}
