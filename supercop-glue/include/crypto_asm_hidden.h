#ifndef ASM_HIDDEN
#define ASM_HIDDEN .hidden
#endif
