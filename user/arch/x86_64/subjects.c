#include "arch/subjects.h"

__asm__(".pushsection .text\n"
        ".globl nmt_emulated_subject, nmt_stepped_subject\n"
        ".hidden nmt_emulated_subject, nmt_stepped_subject\n"
        "nmt_emulated_subject: push %rbx; pop %rbx; ret\n"
        "nmt_stepped_subject: test %rdi, %rdi; ret\n"
        ".popsection");
