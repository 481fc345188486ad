#define _POSIX_C_SOURCE 200809L
#include "wringerx/native/sim/mould.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/power.h"

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>

static void *map_privately(FILE *file, size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0);
    return start == MAP_FAILED ? NULL : start;
}

static void unmap(void *start, size_t size) {
    munmap(start, size);
}
#else
#define map_privately(file, size) NULL
#define unmap(start, size) (void)0
#endif

enum { PAGE = 4096 };

/* Each with its size in bytes. */
#define SHARED_ARRAYS(X, sim)                                                                      \
    X(code_cache, (sim)->core->code_cache_size(&(sim)->memory))                                    \
    X(owners, (sim)->memory.size * sizeof *(sim)->owners)                                          \
    X(memory.power_on_bytes, (sim)->memory.size)                                                   \
    X(memory.bytes, (sim)->memory.size)                                                            \
    X(memory.written, (sim)->memory.size)                                                          \
    X(memory.stores, (sim)->memory.size * sizeof *(sim)->memory.stores)                            \
    X(memory.marks, (sim)->memory.size)                                                            \
    X(memory.dirty_lines, wx_dirty_lines_size(&(sim)->memory))                                     \
    X(memory.line_hashes, (sim)->memory.size / WX_LINE * sizeof *(sim)->memory.line_hashes)

struct wx_mould {
    const wx_sim *original;
    FILE *file;
    size_t size;
};

static size_t whole_pages(size_t size) {
    return (size + PAGE - 1) / PAGE * PAGE;
}

/* Pages of zeros are left as holes. */
static bool append(wx_mould *mould, const void *array, size_t size) {
    static const uint8_t zeros[PAGE];
    for (size_t done = 0; done < size; done += PAGE) {
        const uint8_t *page = (const uint8_t *)array + done;
        size_t part = size - done < PAGE ? size - done : PAGE;
        if (memcmp(page, zeros, part) &&
            (fseek(mould->file, (long)(mould->size + done), SEEK_SET) ||
             fwrite(page, 1, part, mould->file) != part))
            return false;
    }
    mould->size += whole_pages(size);
    return true;
}

wx_mould *wx_mould_new(const wx_sim *original) {
    wx_mould *mould = calloc(1, sizeof *mould);
    if (!mould)
        return NULL;
    mould->original = original;
    bool is_whole = (mould->file = tmpfile());
#define APPEND(array, size) is_whole = is_whole && append(mould, original->array, size);
    SHARED_ARRAYS(APPEND, original)
    is_whole = is_whole && !fseek(mould->file, (long)mould->size, SEEK_SET) &&
               fputc(0, mould->file) != EOF && !fflush(mould->file);
    void *trial = is_whole ? map_privately(mould->file, mould->size) : NULL;
    if (!trial) {
        wx_mould_free(mould);
        return NULL;
    }
    unmap(trial, mould->size);
    return mould;
}

void wx_mould_free(wx_mould *mould) {
    if (mould->file)
        fclose(mould->file);
    free(mould);
}

static void *copy_of(const void *items, size_t count, size_t room, size_t item_size) {
    void *copy = calloc(room + 1, item_size);
    return copy && count ? memcpy(copy, items, count * item_size) : copy;
}

wx_sim *wx_mould_cast(const wx_mould *mould, uint64_t seed) {
    wx_sim *sim = malloc(sizeof *sim);
    uint8_t *next = sim ? map_privately(mould->file, mould->size) : NULL;
    if (!next) {
        free(sim);
        return NULL;
    }
    *sim = *mould->original;
    sim->shared_size = mould->size;
#define PLACE(array, size) sim->array = (void *)next, next += whole_pages(size);
    SHARED_ARRAYS(PLACE, sim)
    wx_memory *memory = &sim->memory;
#define COPY(array, count, room) (array = copy_of(array, count, room, sizeof *array))
    bool is_whole =
        !!COPY(memory->mappings, memory->mapping_count, memory->fixed_count + WX_SIM_MAX_PAGES) &
        !!COPY(memory->paged, memory->paged_count, memory->paged_count) &
        !!COPY(memory->reset_values, memory->reset_value_count, memory->reset_value_count) &
        !!COPY(memory->touched, memory->touched_count, memory->touched_count) &
        !!COPY(sim->reserved, sim->reserved_count, sim->reserved_count) &
        !!COPY(sim->interrupt_enables, sim->interrupt_enable_count, sim->interrupt_enable_count);
    if (!is_whole) {
        wx_sim_free(sim);
        return NULL;
    }
    sim->config_hash += seed - sim->seed;
    wx_power_reseed(sim, seed);
    return sim;
}

void wx_mould_release(wx_sim *sim) {
    if (!sim->shared_size)
        return;
    unmap(sim->code_cache, sim->shared_size);
#define FORGET(array, size) sim->array = NULL;
    SHARED_ARRAYS(FORGET, sim)
}
