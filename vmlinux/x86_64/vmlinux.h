/* The kernel types that nmtrace reads. Only names matter: CO-RE finds the offsets at load. */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

enum bpf_map_type {
    BPF_MAP_TYPE_HASH = 1,
    BPF_MAP_TYPE_ARRAY = 2,
    BPF_MAP_TYPE_PERCPU_ARRAY = 6,
    BPF_MAP_TYPE_LRU_HASH = 9,
    BPF_MAP_TYPE_RINGBUF = 27,
    BPF_MAP_TYPE_TASK_STORAGE = 29
};

enum {
    BPF_ANY = 0,
    BPF_NOEXIST = 1,
    BPF_F_NO_PREALLOC = 1,
    BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
    BPF_RB_AVAIL_DATA = 0,
    BPF_RB_NO_WAKEUP = 1,
    BPF_RB_FORCE_WAKEUP = 2
};

struct bpf_dynptr {
    __u64 opaque[2];
} __attribute__((aligned(8)));

/* Fixed by the ptrace ABI. */
struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};

enum maple_type {
    maple_leaf_64 = 1,
    maple_arange_64 = 3
};

struct completion;
struct seq_file;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned long i_ino;
    __s64 i_size;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_pgoff;
    struct file *vm_file;
};

struct maple_tree {
    void *ma_root;
};

struct maple_range_64 {
    unsigned long pivot[1];
    void *slot[1];
};

struct maple_arange_64 {
    void *slot[1];
};

struct linux_binprm {
    unsigned int secureexec : 1;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct xol_area {
    unsigned long vaddr;
};

struct uprobes_state {
    struct xol_area *xol_area;
};

struct return_instance {
    unsigned long stack;
    unsigned long orig_ret_vaddr;
    struct return_instance *next;
};

struct uprobe_task {
    struct return_instance *return_instances;
};

struct bpf_array {
    void *pptrs[1];
};

struct percpu_counter {
    __s64 count;
    __s32 *counters;
};

struct task_rss_stat {
    int count[4];
};

struct mm_rss_stat {
    long unused;
};

/* Before Linux 6.2. */
struct mm_struct___split {
    struct mm_rss_stat rss_stat;
};

struct mm_struct {
    struct percpu_counter rss_stat[4];
    struct maple_tree mm_mt;
    struct file *exe_file;
    unsigned long start_code;
    unsigned long end_code;
    unsigned long brk;
    unsigned long start_stack;
    unsigned long locked_vm;
    struct uprobes_state uprobes_state;
};

struct signal_struct {
    atomic_t live;
    int group_exit_code;
    unsigned long maxrss;
    struct mm_struct *oom_mm;
    struct task_struct *group_exec_task;
    unsigned int flags;
};

struct sigaction {
    void *sa_handler;
    unsigned long sa_flags;
};

struct k_sigaction {
    struct sigaction sa;
};

struct sighand_struct {
    struct k_sigaction action[64];
};

struct thread_info {
    unsigned long syscall_work;
    __u32 status;
};

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    struct mm_struct *mm;
    struct task_rss_stat rss_stat; /* before Linux 6.2 */
    int exit_code;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct completion *vfork_done;
    char comm[16];
    struct files_struct *files;
    struct signal_struct *signal;
    struct sighand_struct *sighand;
    sigset_t blocked;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct uprobe_task *utask;
    int pagefault_disabled;
    struct thread_struct thread;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop
