/* A probe core in this process, with byte strings for its link. */
#ifndef WX_NODE_H
#define WX_NODE_H

#include <stddef.h>

#include "probe_fw/core/probe.h"

/* binding: begin */
typedef struct wx_node wx_node;

/* The target must outlive the node. NULL if the host is out of memory. */
wx_node *wx_node_new(wx_target *, uint32_t arena_size);
void wx_node_free(wx_node *);

void wx_node_receive(wx_node *, const uint8_t *bytes, size_t size);
/* Runs the device for some milliseconds at most. True while there is more to do. */
bool wx_node_poll(wx_node *);
/* What the probe has sent since the last call, valid until the next. NULL: some of it was lost. */
const uint8_t *wx_node_take_sent(wx_node *, size_t *size);
/* From each fade's start to its brown-out. */
uint64_t wx_node_faded_cycles(wx_node *);
bool wx_node_has_lost_return(wx_node *);

/* The tables of the core's .def files: a line for each entry, with tabs between its fields. */
const char *wx_definitions(void);
/* binding: end */

wx_probe *wx_node_probe(wx_node *);
bool wx_node_has_sent(const wx_node *);

#endif
