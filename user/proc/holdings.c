#include "proc/holdings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/families.h"
#include "base/files.h"
#include "proc/sockets.h"
#include "proc/tmpfs.h"

#define BLOCK_BYTES 512
#define DELETED " (deleted)"
#define LEAST_UNHELD NMT_MIB
#define MAX_WALKED_NAMESPACES 16

struct family {
    struct nmt_charge charge;
    uint64_t largest_bytes;
    char *name;
    char *largest;
};

/* The mounts of one namespace. */
struct mounts {
    GArray *tmpfs;
    int view; /* of a process in it; only kept for the first few */
};

struct nmt_holdings {
    GStringChunk *strings;
    GHashTable *families; /* by their keys */
    GHashTable *seen;     /* "DEVICE INODE" of files and sockets */
    GHashTable *mounts;   /* these two by the inode of their namespace */
    GHashTable *sockets;
    GHashTable *users;
    dev_t internal_device;
    uint64_t file_bytes;
    uint64_t page_tables;
    unsigned processes;
    unsigned descriptors;
    unsigned refusals;
    bool is_rough;
    bool lacks_unix;
    bool lacks_files;
};

struct holder {
    int view;
    uint32_t pid;
    const char *comm;
    const GArray *tmpfs;
    const struct nmt_sockets *sockets; /* once it is found to have one */
};

static void free_family(void *data)
{
    struct family *family = data;

    g_free(family->name);
    g_free(family->largest);
    g_free(family);
}

static void free_mounts(void *data)
{
    struct mounts *mounts = data;

    g_array_unref(mounts->tmpfs);
    nmt_fd_close(&mounts->view);
    g_free(mounts);
}

struct nmt_holdings *nmt_holdings_new(GStringChunk *strings)
{
    struct nmt_holdings holdings = {
        .strings = strings,
        .families = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_family),
        .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .mounts = g_hash_table_new_full(NULL, NULL, NULL, free_mounts),
        .sockets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)nmt_sockets_free),
        .users = g_hash_table_new(NULL, NULL),
        .internal_device = nmt_tmpfs_internal_device()};

    return g_memdup2(&holdings, sizeof(holdings));
}

static bool is_first_sight(struct nmt_holdings *holdings, uint64_t device, uint64_t inode)
{
    return g_hash_table_add(holdings->seen, g_strdup_printf("%" PRIx64 " %" PRIx64, device, inode));
}

/* `one` is a single file or socket. */
static void add(struct nmt_holdings *holdings, struct nmt_charge one)
{
    g_autofree char *stem = nmt_family_key(one.name);
    g_autofree char *key = g_strdup_printf("%d %u %d %s", one.kind, one.pid, one.is_mapped, stem);
    struct family *family = g_hash_table_lookup(holdings->families, key);

    if (!family) {
        family = g_new0(struct family, 1);
        family->charge = (struct nmt_charge){.kind = one.kind,
                                             .pid = one.pid,
                                             .comm = one.comm,
                                             .is_mapped = one.is_mapped,
                                             .key = g_string_chunk_insert(holdings->strings, key)};
        g_hash_table_insert(holdings->families, (void *)family->charge.key, family);
    }
    g_autofree char *narrower = family->name;
    family->name = nmt_family_pattern(narrower ? narrower : one.name, one.name);
    family->charge.count++;
    family->charge.bytes += one.bytes;
    family->charge.unread += one.unread;
    if (one.bytes > family->largest_bytes) {
        family->largest_bytes = one.bytes;
        g_free(family->largest);
        family->largest = g_strdup(one.largest);
    }
}

static void add_file(struct nmt_holdings *holdings, const struct holder *holder, const char *path,
                     const struct stat *status, bool is_mapped)
{
    struct nmt_charge file = {.kind = NMT_CHARGE_TMPFS,
                              .bytes = (uint64_t)status->st_blocks * BLOCK_BYTES,
                              .pid = holder->pid,
                              .comm = holder->comm,
                              .is_mapped = is_mapped};
    g_autofree char *name = g_strdup(path);

    if (!S_ISREG(status->st_mode) || !file.bytes ||
        !is_first_sight(holdings, status->st_dev, status->st_ino))
        return;
    if (status->st_dev == holdings->internal_device) {
        file.kind = g_str_has_prefix(name, "/memfd:") ? NMT_CHARGE_MEMFD : NMT_CHARGE_SHARED;
        if (g_str_has_suffix(name, DELETED))
            name[strlen(name) - strlen(DELETED)] = '\0';
    }
    file.name = file.largest = name;
    holdings->file_bytes += file.bytes;
    add(holdings, file);
}

static void *namespace_of(int view, const char *name)
{
    struct stat status;

    return GSIZE_TO_POINTER(fstatat(view, name, &status, 0) == 0 ? status.st_ino : 0);
}

static const GArray *tmpfs_of(struct nmt_holdings *holdings, int view)
{
    void *space = namespace_of(view, "ns/mnt");
    struct mounts *mounts = g_hash_table_lookup(holdings->mounts, space);

    if (!mounts) {
        bool is_walked = g_hash_table_size(holdings->mounts) < MAX_WALKED_NAMESPACES;

        mounts = g_new(struct mounts, 1);
        *mounts = (struct mounts){nmt_tmpfs_mounts(view),
                                  is_walked ? fcntl(view, F_DUPFD_CLOEXEC, 0) : -1};
        g_hash_table_insert(holdings->mounts, space, mounts);
    }
    return mounts->tmpfs;
}

static bool is_in_memory(const struct nmt_holdings *holdings, const struct holder *holder,
                         dev_t device)
{
    for (guint i = 0; i < holder->tmpfs->len; i++)
        if (g_array_index(holder->tmpfs, struct nmt_tmpfs, i).device == device)
            return true;
    return device && device == holdings->internal_device;
}

/* `own` has the inodes of all the holder's sockets. */
static void add_socket(struct nmt_holdings *holdings, struct holder *holder, uint64_t inode,
                       GHashTable *own)
{
    if (!holder->sockets) {
        void *space = namespace_of(holder->view, "ns/net");

        if (!g_hash_table_contains(holdings->sockets, space))
            g_hash_table_insert(holdings->sockets, space, nmt_sockets_read(holder->view));
        holder->sockets = g_hash_table_lookup(holdings->sockets, space);
        holdings->lacks_unix |= holder->sockets->lacks_unix;
    }
    const struct nmt_socket *socket = g_hash_table_lookup(holder->sockets->by_inode, &inode);
    if (!socket || !is_first_sight(holdings, 0, inode))
        return;
    g_autofree char *label = nmt_socket_label(socket);
    holdings->is_rough |= holder->sockets->is_rough;
    add(holdings,
        (struct nmt_charge){.kind = label ? NMT_CHARGE_SOCKETS : NMT_CHARGE_UNIX_SOCKETS,
                            .name = !label                            ? "Unix sockets"
                                    : socket->protocol == IPPROTO_TCP ? "TCP sockets"
                                                                      : "UDP sockets",
                            .bytes = socket->bytes,
                            .unread = g_hash_table_contains(own, GSIZE_TO_POINTER(socket->peer))
                                          ? socket->bytes
                                          : socket->unread,
                            .pid = holder->pid,
                            .comm = holder->comm,
                            .largest = label});
}

static void add_descriptors(struct nmt_holdings *holdings, struct holder *holder, DIR *directory)
{
    g_autoptr(GHashTable) sockets = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;

    for (const struct dirent *entry;
         (entry = readdir(directory)) && ++holdings->descriptors <= NMT_MAX_DESCRIPTORS;) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1);
        struct stat status;

        target[MAX(length, 0)] = '\0';
        if (g_str_has_prefix(target, "socket:["))
            g_hash_table_add(
                sockets, GSIZE_TO_POINTER(g_ascii_strtoull(target + strlen("socket:["), NULL, 10)));
        else if (*target == '/' && nmt_tmpfs_stat(dirfd(directory), entry->d_name, 0, &status) &&
                 is_in_memory(holdings, holder, status.st_dev))
            add_file(holdings, holder, target, &status, false);
    }
    g_hash_table_iter_init(&iterator, sockets);
    for (void *inode; g_hash_table_iter_next(&iterator, &inode, NULL);)
        add_socket(holdings, holder, GPOINTER_TO_SIZE(inode), sockets);
}

/* A line of maps is "START-END MODE OFFSET MAJOR:MINOR INODE PATH". */
static void add_mapping(struct nmt_holdings *holdings, const struct holder *holder, char *line,
                        GHashTable *mapped)
{
    char *rest = NULL;
    uint64_t start = g_ascii_strtoull(line, &rest, 16);
    uint64_t end = g_ascii_strtoull(rest + (*rest == '-'), &rest, 16);
    char *device = strlen(rest) > strlen(" rw-s ") ? strchr(rest + strlen(" rw-s "), ' ') : NULL;
    struct stat status;

    if (!device)
        return;
    unsigned major = (unsigned)g_ascii_strtoull(device, &rest, 16);
    dev_t number = makedev(major, (unsigned)g_ascii_strtoull(rest + (*rest == ':'), &rest, 16));
    if (!is_in_memory(holdings, holder, number))
        return;
    uint64_t inode = g_ascii_strtoull(rest, &rest, 10);
    g_autofree char *link = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);
    if (g_hash_table_add(mapped, g_strdup_printf("%" PRIx64 " %" PRIx64, number, inode)) &&
        nmt_tmpfs_stat(holder->view, link, 0, &status))
        add_file(holdings, holder, g_strchug(rest), &status, true);
}

static void add_mappings(struct nmt_holdings *holdings, const struct holder *holder)
{
    g_autofree char *text = nmt_file_read(holder->view, "maps", 256 * NMT_MIB, NULL, NULL);
    g_autoptr(GHashTable) mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char *lines = NULL;

    for (char *line = text ? strtok_r(text, "\n", &lines) : NULL; line;
         line = strtok_r(NULL, "\n", &lines))
        add_mapping(holdings, holder, line, mapped);
}

bool nmt_holdings_add_process(struct nmt_holdings *holdings, const struct nmt_proc *proc)
{
    if (++holdings->processes > NMT_MAX_HOLDERS)
        return true;
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    if (view < 0)
        return false;
    g_autofree char *comm = nmt_proc_comm(proc);
    g_autofree char *status = nmt_proc_read(view, "status");
    struct holder holder = {view, (uint32_t)proc->pid,
                            g_string_chunk_insert_const(holdings->strings, comm), NULL, NULL};
    /* Listing descriptors takes less privilege than seeing what they are. */
    int fd = namespace_of(view, "ns/mnt") ? openat(view, "fd", O_RDONLY | O_CLOEXEC) : -1;
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    holdings->page_tables += nmt_proc_field(status, "VmPTE:") * NMT_KIB;
    g_hash_table_add(holdings->users, GSIZE_TO_POINTER(nmt_proc_field(status, "Uid:")));
    if (directory) {
        holder.tmpfs = tmpfs_of(holdings, view);
        add_mappings(holdings, &holder);
        add_descriptors(holdings, &holder, directory);
        closedir(directory);
    } else {
        nmt_fd_close(&fd);
    }
    /* A dying process loses its memory before its descriptors. */
    bool is_alive = nmt_proc_live_thread(proc, 0);
    holdings->refusals += is_alive && !directory;
    return is_alive;
}

static void add_unheld_file(void *data, const char *path, const struct stat *status)
{
    struct nmt_holdings *holdings = data;

    if (!holdings->processes ||
        g_hash_table_contains(holdings->users, GSIZE_TO_POINTER(status->st_uid)))
        add_file(holdings, &(struct holder){0}, path, status, false);
}

static int largest_first(const void *one, const void *other)
{
    const struct nmt_charge *a = &((const struct family *)one)->charge;
    const struct nmt_charge *b = &((const struct family *)other)->charge;

    return a->bytes != b->bytes ? NMT_COMPARE(b->bytes, a->bytes) : strcmp(a->key, b->key);
}

static GList *sorted_families(const struct nmt_holdings *holdings)
{
    return g_list_sort(g_hash_table_get_values(holdings->families), largest_first);
}

void nmt_holdings_add_unheld(struct nmt_holdings *holdings, uint64_t shared)
{
    uint64_t room = nmt_excess(shared, holdings->file_bytes);
    NMT_AUTOCLOSE int self = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    GHashTableIter iterator;

    if (room < LEAST_UNHELD)
        return;
    if (!holdings->processes)
        tmpfs_of(holdings, self);
    g_hash_table_iter_init(&iterator, holdings->mounts);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct mounts *mounts = value;

        holdings->lacks_files |=
            !nmt_tmpfs_walk(mounts->view, mounts->tmpfs, add_unheld_file, holdings);
    }
    /* Files go on growing while they are listed. Those that do not fit are another cgroup's. */
    uint64_t slack = MAX(room / 10, LEAST_UNHELD);
    g_autoptr(GList) families = sorted_families(holdings);
    for (const GList *next = families; next; next = next->next) {
        const struct nmt_charge *charge = &((const struct family *)next->data)->charge;

        if (!charge->pid && charge->bytes <= room + slack && room >= slack)
            room = nmt_excess(room, charge->bytes);
        else if (!charge->pid)
            g_hash_table_remove(holdings->families, charge->key);
    }
}

uint64_t nmt_holdings_page_tables(const struct nmt_holdings *holdings)
{
    return holdings->page_tables;
}

static void add_warnings(const struct nmt_holdings *holdings, GArray *warnings)
{
    g_autofree char *refused =
        g_strdup_printf("the descriptors of %u process%s may not be read; run it with sudo",
                        holdings->refusals, holdings->refusals == 1 ? "" : "es");
    const struct {
        bool applies;
        const char *text;
    } all[] = {
        {holdings->refusals, refused},
        {holdings->processes > NMT_MAX_HOLDERS || holdings->descriptors > NMT_MAX_DESCRIPTORS,
         "holders are missing: a look stops at " G_STRINGIFY(
             NMT_MAX_HOLDERS) " processes or " G_STRINGIFY(NMT_MAX_DESCRIPTORS) " descriptors"},
        {holdings->lacks_files,
         "not every tmpfs file could be listed; a look stops at " G_STRINGIFY(
             NMT_MAX_TMPFS_ENTRIES)},
        {holdings->is_rough, "sock_diag did not answer, so a holder's TCP sockets count only "
                             "their data, without the kernel's overhead"},
        {holdings->lacks_unix, "sock_diag did not answer for Unix sockets, so theirs are not "
                               "listed by holder"}};

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        const char *text =
            all[i].applies ? g_string_chunk_insert(holdings->strings, all[i].text) : NULL;

        if (text)
            g_array_append_val(warnings, text);
    }
}

void nmt_holdings_finish(struct nmt_holdings *holdings, GArray *charges, GArray *warnings)
{
    g_autoptr(GList) families = sorted_families(holdings);
    GHashTable *tables[] = {holdings->families, holdings->seen, holdings->mounts, holdings->sockets,
                            holdings->users};

    for (const GList *next = families; next; next = next->next) {
        struct family *family = next->data;

        family->charge.name = g_string_chunk_insert(holdings->strings, family->name);
        if (family->largest && !g_str_equal(family->largest, family->name))
            family->charge.largest = g_string_chunk_insert(holdings->strings, family->largest);
        g_array_append_val(charges, family->charge);
    }
    add_warnings(holdings, warnings);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_free(holdings);
}
