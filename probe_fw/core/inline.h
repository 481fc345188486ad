/* What is inlined on the host, where speed counts, and not on a board, whose flash is full. */
#ifndef WX_INLINE_H
#define WX_INLINE_H

/* On a board each file's definition is weak, so that the linker keeps one of them. */
#if __STDC_HOSTED__
#define WX_INLINE static inline
#else
#define WX_INLINE __attribute__((weak))
#endif

/* For what is on the way from a stop to a handler, and for what must not weigh that down. */
#if __STDC_HOSTED__
#define WX_HOT static inline __attribute__((always_inline))
#define WX_COLD static __attribute__((noinline))
#else
#define WX_HOT static
#define WX_COLD static
#endif

#endif
