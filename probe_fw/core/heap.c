#include "heap.h"

#include "vm.h"

enum { STACK_SHARE = 8, LEAST_FREE_SHARE = 32, WORD = 4 };

static uint64_t size_of(wx_object_type type, uint64_t length) {
    return WORD + (type < WX_OBJECT_BYTES ? length * WORD : (length + WORD - 1) / WORD * WORD);
}

uint32_t wx_object_size(const wx_object *object) {
    return (uint32_t)size_of(wx_type(object), wx_length(object));
}

static uint32_t half_from(const wx_heap *heap, uint32_t start) {
    return (heap->arena_size - start) / (2 * WORD) * WORD;
}

static void use_space(wx_probe *probe, uint32_t offset) {
    probe->state.heap.space = offset;
    probe->space = probe->arena + offset;
}

void wx_heap_init(wx_probe *probe, uint32_t arena_size) {
    wx_heap *heap = &probe->state.heap;
    heap->arena_size = arena_size;
    heap->stack_size = heap->modules_end = arena_size / (STACK_SHARE * WORD) * WORD;
    heap->space_size = half_from(heap, heap->modules_end);
    use_space(probe, heap->modules_end);
    probe->machine.top = (wx_value *)probe->arena;
    for (int root = 0; root < WX_ROOT_COUNT; root++)
        heap->roots[root] = WX_NIL;
    heap->roots[WX_ROOT_GLOBALS] = wx_allocate(probe, WX_OBJECT_VECTOR, 0);
}

uint8_t *wx_heap_scratch(wx_probe *probe) {
    const wx_heap *heap = &probe->state.heap;
    uint32_t offset = heap->modules_end + (heap->space == heap->modules_end ? heap->space_size : 0);
    return probe->arena + offset;
}

WX_HOT void keep(wx_probe *probe, uint8_t *to, wx_value *value) {
    if (!wx_is_reference(*value))
        return;
    wx_object *object = wx_at(probe, *value);
    if (wx_type(object) != WX_OBJECT_MOVED) {
        uint32_t size = wx_object_size(object), offset = probe->state.heap.used;
        enum { SMALL = 8 * WORD }; /* for which a call costs more than a loop */
        if (WX_IF_SIMULATED(size <= SMALL))
            for (uint32_t done = 0; done < size; done += WORD)
                __builtin_memcpy(to + offset + done, (const uint8_t *)object + done, WORD);
        else
            __builtin_memcpy(to + offset, object, size);
        probe->state.heap.used += size;
        object->header = WX_OBJECT_MOVED | offset << WX_TAG_BITS;
    }
    *value = wx_length(object);
}

void wx_collect(wx_probe *probe) {
    wx_heap *heap = &probe->state.heap;
    uint8_t *to = wx_heap_scratch(probe);
    heap->used = 0;
    for (int root = 0; root < WX_ROOT_COUNT; root++)
        keep(probe, to, &heap->roots[root]);
    for (wx_value *value = (wx_value *)probe->arena; value < probe->machine.top; value++)
        keep(probe, to, value);
    for (uint32_t scan = 0; scan < heap->used;) {
        wx_object *object = (wx_object *)(to + scan);
        if (wx_type(object) < WX_OBJECT_BYTES)
            for (uint32_t i = 0; i < wx_length(object); i++)
                keep(probe, to, &object->slot[i]);
        scan += wx_object_size(object);
    }
    use_space(probe, (uint32_t)(to - probe->arena));
}

bool wx_heap_move(wx_probe *probe, uint32_t start) {
    wx_heap *heap = &probe->state.heap;
    wx_collect(probe);
    if (start > heap->arena_size || heap->used > half_from(heap, start))
        return false;
    __builtin_memmove(probe->arena + start, probe->space, heap->used);
    heap->modules_end = start;
    heap->space_size = half_from(heap, start);
    use_space(probe, start);
    return true;
}

bool wx_reserve(wx_probe *probe, uint64_t size) {
    const wx_heap *heap = &probe->state.heap;
    if (heap->used + size <= heap->space_size)
        return true;
    wx_collect(probe);
    /* A nearly full heap would collect at every allocation: that is exhausted too. */
    if (heap->used + size + heap->space_size / LEAST_FREE_SHARE <= heap->space_size)
        return true;
    wx_fail(probe, WX_PROBLEM_ARENA, WX_FALSE);
    return false;
}

wx_value wx_allocate(wx_probe *probe, wx_object_type type, uint32_t length) {
    uint64_t size = size_of(type, length);
    if (!wx_reserve(probe, size))
        return WX_ABORT;
    wx_value value = probe->state.heap.used;
    probe->state.heap.used += (uint32_t)size;
    wx_charge(probe, size);
    wx_object *object = wx_at(probe, value);
    object->header = type | length << WX_TAG_BITS;
    for (uint32_t i = 0; i < size / WORD - 1; i++)
        object->slot[i] = type < WX_OBJECT_BYTES ? WX_FALSE : 0;
    return value;
}

wx_value wx_cons(wx_probe *probe, wx_value car, wx_value cdr) {
    wx_value pair = wx_allocate(probe, WX_OBJECT_PAIR, 2);
    wx_at(probe, pair)->slot[0] = car;
    wx_at(probe, pair)->slot[1] = cdr;
    return pair;
}

wx_value wx_list(wx_probe *probe, const wx_value *values, uint32_t count) {
    if (!wx_reserve(probe, (uint64_t)count * WX_PAIR_SIZE))
        return WX_ABORT;
    wx_value list = WX_NIL;
    while (count--)
        list = wx_cons(probe, values[count], list);
    return list;
}
