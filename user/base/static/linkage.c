#include "base/linkage.h"

#include <glib.h>
#include <nss.h>

#include "base/embed.h"

/* static.mk makes both, and tells the assembler where. */
NMT_EMBED_TEXT(notices, "NOTICES");
NMT_EMBED_TEXT(terminals, "terminals");

const struct nmt_linkage nmt_linkage = {
    .is_static = true, .notices = notices, .terminals = terminals};

/*
 * Even a static glibc loads the host's modules, for users, host names and character sets. They
 * bring the host's own glibc with them, and two releases in one process crash.
 */
void *nmt_refuse_module(const char *name, int mode) __asm__("__wrap___libc_dlopen_mode");

void *nmt_refuse_module(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED int mode)
{
    return NULL;
}

/* A host's nsswitch.conf may name only modules, as "passwd: compat" does. */
__attribute__((constructor)) static void use_built_in_name_services(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("hosts", "files dns");
}
