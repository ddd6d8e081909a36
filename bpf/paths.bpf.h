/* Naming a mapped file at once: it may be unmapped before user space can ask /proc. */
#pragma once

#include "ring.bpf.h"

#define MAX_PATH_STEPS 64

/* Moves one step towards the root, appending a name to the text. Returns 0 at the end. */
__noinline int climb_path(struct thread *thread)
{
    if (!thread)
        return 0;
    struct dentry *dentry = thread->dentry;
    struct mount *mount = thread->mount;

    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        thread->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        thread->mount = BPF_CORE_READ(mount, mnt_parent);
        return thread->mount != mount;
    }
    const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
    __u64 length = thread->path_length;
    if (length >= NMT_PATH_BYTES)
        return 0;
    long added = bpf_probe_read_kernel_str(&thread->text.bytes[length], NAME_BYTES, name);
    if (added <= 0)
        return 0;
    thread->path_length += added;
    thread->dentry = BPF_CORE_READ(dentry, d_parent);
    return thread->dentry != dentry;
}

__noinline int send_file(struct thread *thread, __u64 address)
{
    struct file *file = (struct file *)address;

    if (!thread || !file)
        return 0;
    begin_event(thread, NMT_EVENT_FILE);
    thread->text.event = thread->event;
    thread->text.event.address = BPF_CORE_READ(file, f_inode, i_ino);
    thread->dentry = BPF_CORE_READ(file, f_path.dentry);
    thread->mount = (struct mount *)((char *)BPF_CORE_READ(file, f_path.mnt) -
                                     bpf_core_field_offset(struct mount, mnt));
    thread->path_length = 0;
#pragma clang loop unroll(disable)
    for (int step = 0; step < MAX_PATH_STEPS; step++)
        if (!climb_path(thread))
            break;

    __u64 size = sizeof(struct nmt_event) + thread->path_length;
    if (size > sizeof(thread->text) ||
        bpf_ringbuf_output(&ring, &thread->text, size, BPF_RB_NO_WAKEUP))
        count_lost_event(thread->pid);
    return 0;
}

__noinline int send_open_file(struct thread *thread, __u32 fd)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);

    if (!thread || fd >= BPF_CORE_READ(table, max_fds))
        return 0;
    bpf_probe_read_kernel(&thread->word, sizeof(thread->word), BPF_CORE_READ(table, fd) + fd);
    return send_file(thread, thread->word);
}
