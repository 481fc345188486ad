#include "wringerx/native/node.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 4096 };

struct wx_node {
    wx_probe probe;
    uint8_t *sent;
    size_t sent_size, capacity;
    bool lost;
};

static void keep_sent(void *context, const uint8_t *bytes, uint32_t size) {
    wx_node *node = context;
    if (node->sent_size + size > node->capacity) {
        uint8_t *grown = realloc(node->sent, 2 * node->capacity + size);
        if (!grown) {
            node->lost = true;
            return;
        }
        node->sent = grown;
        node->capacity = 2 * node->capacity + size;
    }
    memcpy(node->sent + node->sent_size, bytes, size);
    node->sent_size += size;
}

wx_node *wx_node_new(wx_target *target, uint32_t arena_size) {
    wx_node *node = calloc(1, sizeof *node);
    uint8_t *arena = calloc(1, arena_size), *sent = malloc(FIRST_CAPACITY);
    if (!node || !arena || !sent) {
        free(node);
        free(arena);
        free(sent);
        return NULL;
    }
    node->sent = sent;
    node->capacity = FIRST_CAPACITY;
    wx_probe_init(&node->probe, target, (wx_transport){keep_sent, node}, arena, arena_size);
    return node;
}

void wx_node_free(wx_node *node) {
    free(node->probe.arena);
    free(node->sent);
    free(node);
}

wx_probe *wx_node_probe(wx_node *node) {
    return &node->probe;
}

bool wx_node_has_sent(const wx_node *node) {
    return node->sent_size || node->lost;
}

void wx_node_receive(wx_node *node, const uint8_t *bytes, size_t size) {
    wx_probe_receive(&node->probe, bytes, size);
}

bool wx_node_poll(wx_node *node) {
    return wx_probe_poll(&node->probe);
}

const uint8_t *wx_node_take_sent(wx_node *node, size_t *size) {
    *size = node->sent_size;
    node->sent_size = 0;
    return node->lost ? NULL : node->sent;
}

bool wx_node_has_lost_return(wx_node *node) {
    return wx_node_probe(node)->has_lost_return;
}

uint64_t wx_node_faded_cycles(wx_node *node) {
    return wx_node_probe(node)->state.run.faded_cycles;
}
