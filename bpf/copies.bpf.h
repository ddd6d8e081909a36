/*
 * Noticing that a process puts a copy in the place of probed code, as huge page loaders do. The
 * copy has our breakpoints, but the kernel knows those only by file and offset, and would answer
 * the first with SIGTRAP. So the process is held until the guard has taken them out.
 *
 * The copy arrives by mremap, by mapping another file, or by filling fresh memory. That last is
 * done when the memory is made executable or, if it was from the start, the spare copy is unmapped.
 */
#pragma once

#include "holds.bpf.h"
#include "vmas.bpf.h"

#define PROT_EXEC 0x4
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MAP_DENYWRITE 0x800 /* only the dynamic linker passes it */
#define MREMAP_FIXED 0x2
#define MAX_PROBED_FILES 4096
#define LONGEST_REPLACEMENT (10 * 1000 * 1000 * 1000ULL)

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_PROBED_FILES);
    __type(key, struct nmt_probed_file_key);
    __type(value, struct nmt_probed_span);
} probed_files SEC(".maps");

enum refill {
    NOT_REFILLED,
    REFILLED,
    REFILLED_EXECUTABLE
};

struct code_watch {
    /* The mapping call under way. */
    __u64 syscall;
    __u64 arguments[5];
    /* Scratch: the range that it maps or unmaps, and what is there. */
    __u64 start;
    __u64 end;
    __u64 vma;
    __u64 offset;
    struct nmt_probed_file_key file;
    /* The probed code that this thread last took away. */
    struct nmt_hold removed;
    __u64 removed_at;
    __u64 refill;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct code_watch);
} code_watches SEC(".maps");

/* Fills in the file that is mapped at watch->start, or zeroes. */
__noinline int look_up_mapping(struct code_watch *watch)
{
    if (!watch)
        return 0;
    watch->file.inode = watch->file.size = 0;
    if (!find_mapping(&watch->vma, watch->start))
        return 0;
    struct vm_area_struct *vma = (struct vm_area_struct *)watch->vma;
    struct file *file = BPF_CORE_READ(vma, vm_file);
    if (!file)
        return 0;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    watch->file.inode = BPF_CORE_READ(inode, i_ino);
    watch->file.size = BPF_CORE_READ(inode, i_size);
    watch->offset = BPF_CORE_READ(vma, vm_pgoff) * NMT_PAGE_SIZE + watch->start;
    watch->offset -= BPF_CORE_READ(vma, vm_start);
    return 0;
}

/* Sets watch->start and end. Returns whether the call removes what was there. */
static __always_inline int find_range(struct code_watch *watch)
{
    const __u64 *arguments = watch->arguments;

    watch->start = arguments[watch->syscall == NMT_SYS_MREMAP ? 4 : 0];
    watch->end = watch->start + arguments[watch->syscall == NMT_SYS_MREMAP ? 2 : 1];
    if (watch->syscall == NMT_SYS_MMAP)
        return (arguments[3] & (MAP_FIXED | MAP_DENYWRITE)) == MAP_FIXED;
    return watch->syscall == NMT_SYS_MUNMAP ||
           (watch->syscall == NMT_SYS_MREMAP && arguments[3] & MREMAP_FIXED);
}

/* Before the call in watch->syscall and watch->arguments. */
__noinline int watch_call(struct code_watch *watch)
{
    if (!watch || !find_range(watch))
        return 0;
    look_up_mapping(watch);
    struct nmt_probed_file_key file = watch->file;
    const struct nmt_probed_span *probed =
        file.inode ? bpf_map_lookup_elem(&probed_files, &file) : NULL;
    if (!probed || probed->last < watch->offset ||
        probed->first >= watch->offset + (watch->end - watch->start))
        return 0;
    /* All of it: another trace may have probes further out, and either guard may continue it. */
    watch->removed.start = watch->start;
    watch->removed.end = watch->end;
    watch->removed.inode = watch->file.inode;
    watch->removed.offset = watch->offset;
    watch->removed_at = bpf_ktime_get_ns();
    watch->refill = NOT_REFILLED;
    return 0;
}

/* Whether the call that has just succeeded leaves a copy ready to run. */
__noinline int completes_copy(struct code_watch *watch)
{
    if (!watch)
        return 0;
    /* Once the code is unmapped, a mere hint gets its address. */
    int replaces = find_range(watch) || (watch->syscall == NMT_SYS_MMAP && watch->start &&
                                         !(watch->arguments[3] & MAP_DENYWRITE));
    int executable = watch->arguments[2] & PROT_EXEC;

    if (watch->start >= watch->removed.end || watch->end <= watch->removed.start)
        return watch->syscall == NMT_SYS_MUNMAP && watch->refill == REFILLED_EXECUTABLE;
    if (watch->syscall == NMT_SYS_MPROTECT || watch->syscall == NMT_SYS_PKEY_MPROTECT)
        return executable && watch->refill != NOT_REFILLED;
    if (!replaces || watch->syscall == NMT_SYS_MUNMAP)
        return 0;

    look_up_mapping(watch);
    if (watch->file.inode == watch->removed.inode)
        return 0;
    watch->refill = executable ? REFILLED_EXECUTABLE : REFILLED;
    return watch->syscall == NMT_SYS_MREMAP ||
           (executable && !(watch->arguments[3] & MAP_ANONYMOUS));
}

/* After a mapping call that succeeded. */
__noinline int watch_result(void)
{
    struct code_watch *watch = own_storage(&code_watches);

    if (!watch || !watch->removed_at)
        return 0;
    if (bpf_ktime_get_ns() - watch->removed_at > LONGEST_REPLACEMENT) {
        watch->removed_at = 0;
    } else if (completes_copy(watch)) {
        /* Any munmap may be the spare copy's, so it is only the first that counts. */
        watch->refill = watch->syscall == NMT_SYS_MUNMAP ? REFILLED : NOT_REFILLED;
        hold_thread(bpf_ktime_get_ns(), NMT_HOLD_COPY, &watch->removed);
        send_notice(NMT_EVENT_CODE_REPLACED, process_id(bpf_get_current_task_btf()),
                    watch->removed.inode);
    }
    return 0;
}
