/* Building a file into the program. The object's make rule must depend on the file. */
#pragma once

#define NMT_EMBED_TEXT(name, path)                                                                 \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[]
