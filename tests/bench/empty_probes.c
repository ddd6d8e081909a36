/*
 * Usage: empty-probes PID LIBC. The floor of any uprobe tracer: programs that do nothing, on
 * malloc's entry and return and on free, at the emulated instructions that nmtrace would use.
 * They stay until standard input is closed.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

#include "arch/probe_spot.h"
#include "base/files.h"
#include "binary/image.h"
#include "source/bpf/features.h"
#include "source/bpf/uprobe_multi.h"

static uint64_t emulated_offset(struct nmt_image *image, const char *function)
{
    const struct nmt_symbol *symbol = nmt_symbols_named(image->symbols, function);
    struct nmt_control_flow flow =
        nmt_control_flow_trace(nmt_image_decoder(image), symbol->address, symbol->size);
    struct nmt_probe_spot spot = nmt_probe_spot_choose(
        nmt_image_decoder(image), &flow, (struct nmt_probe_needs){.entry_frame = true});
    uint64_t offset = 0;

    nmt_control_flow_clear(&flow);
    return spot.emulated && nmt_elf_file_code_offset(image->file, spot.address, &offset) ? offset
                                                                                         : 0;
}

static bool attach(pid_t pid, const char *path, uint64_t offset, bool returns)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    bool multi = nmt_features_uprobe_multi();
    LIBBPF_OPTS(bpf_prog_load_opts, options,
                .expected_attach_type = multi ? NMT_ATTACH_UPROBE_MULTI : 0);
    int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, G_N_ELEMENTS(nothing), &options);

    if (pid <= 0 || !offset || program < 0)
        return false;
    if (multi)
        return nmt_uprobe_multi_link(program, path, &offset, NULL, 1, returns, pid) >= 0;

    g_autofree char *type =
        nmt_file_read(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", 64, NULL, NULL);
    struct perf_event_attr event = {.size = sizeof(event),
                                    .type = type ? (uint32_t)g_ascii_strtoull(type, NULL, 10) : 0,
                                    .config = returns,
                                    .uprobe_path = (uintptr_t)path,
                                    .probe_offset = offset};
    int fd = (int)syscall(SYS_perf_event_open, &event, pid, -1, -1, 0);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

int main(int argc, char **argv)
{
    struct nmt_image *image =
        argc == 3 ? nmt_image_open(open(argv[2], O_RDONLY), argv[2], -1, NULL) : NULL;
    pid_t pid = image ? (pid_t)g_ascii_strtoll(argv[1], NULL, 10) : 0;

    if (!image || !attach(pid, argv[2], emulated_offset(image, "malloc"), true) ||
        !attach(pid, argv[2], emulated_offset(image, "malloc"), false) ||
        !attach(pid, argv[2], emulated_offset(image, "free"), false)) {
        perror("empty-probes");
        return 1;
    }
    fputs("attached\n", stderr);
    while (getchar() != EOF)
        ;
    return 0;
}
