/* Nodes, the air between them, and the scheduler that runs them. docs/networks.md has the model.
 * Times are nanoseconds. A node is known by its place in the network, and on the air by its id. */
#ifndef WX_NETWORK_H
#define WX_NETWORK_H

#include "wringerx/native/node.h"

/* binding: begin */
enum {
    WX_NET_BYTE_NS = 32000,     /* 250 kbit/s */
    WX_NET_OVERHEAD = 17,       /* bytes on the air beside the payload */
    WX_NET_QUEUE = 32,          /* frames that wait for the air, of each kind and node */
    WX_NET_SERIAL_QUEUE = 512,  /* bytes that wait for a UART */
    WX_NET_SERIAL_START = 0x7e, /* of a frame on a UART */
    WX_NET_RATIO_FRAMES = 32,
    WX_NET_MOST_DROPS = 10000, /* of messages, before the run is given up */
    WX_NET_MOST_IN_FLIGHT = 0x100000,
    WX_NET_NO_PORT = 0xff,
};

/* How a link is from some time on. Of 2^32 frames, `loss` are lost. */
typedef struct {
    uint64_t from_ns, delay_ns, loss;
    uint32_t weakness; /* the RSSI in dBm, without its minus sign */
} wx_net_quality;

typedef enum {
    WX_ACT_POWER_OFF, /* until as many POWER_ON have come */
    WX_ACT_POWER_ON,
    WX_ACT_FAULT, /* a wx_fault of `fault_kind`, with `address`, `size`, `mask` and `value` */
    WX_ACT_LOAD,  /* the image, into `slot` */
    WX_ACT_UNLOAD,
} wx_act_kind;

/* Something that is done to one node, at its first instruction boundary from `ns` on. */
typedef struct {
    uint64_t ns, mask, value;
    wx_act_kind kind;
    uint32_t fault_kind, address, size, slot;
    const uint8_t *image; /* it must last until then */
    uint32_t image_size;
} wx_net_act;

typedef enum {
    WX_HOP_HEARD,
    WX_HOP_LOST,
    WX_HOP_NO_POWER,   /* at the receiver */
    WX_HOP_NO_ROOM,    /* its script heard it, but its application's queue was full */
    WX_HOP_QUEUE_FULL, /* at the sender, as is the next, so there is no receiver */
    WX_HOP_UNPOWERED,
    WX_HOP_FATES,
} wx_hop_fate;

/* One frame on one link. `frame` numbers it: see wx_frame_number. */
typedef struct {
    uint64_t sent_ns, arrived_ns;
    uint64_t frame, cause;                  /* that which its sender's script was hearing, or 0 */
    uint16_t sender, receiver, destination; /* ids */
    uint8_t fate, is_message, weakness, size;
    uint8_t bytes[116];
} wx_hop;

/* Each array has the application's packets, and then the scripts' messages. */
typedef struct {
    uint64_t sent[2];
    uint64_t fates[2][6]; /* of those that were for this node, or that it could not send */
    uint64_t bad_frames;  /* on its UART */
    /* A bit for each rule that has read its variables: while it was not up, and while it was. */
    uint8_t readers[2][128];
    uint64_t reads_of_no_node; /* by its own script */
    uint64_t unreached;        /* messages that it sent to a node to which it has no link */
    uint32_t unreached_id;     /* of the latest */
    uint32_t refused_acts;
    uint32_t dropped_tag; /* of the latest message that found its queue full */
} wx_net_counts;

typedef enum {
    WX_NET_GOES_ON,    /* so call again */
    WX_NET_TIME_IS_UP, /* every node has come to the time that was asked for */
    WX_NET_WANTS_HOST, /* the node's probe has sent something, and no other is behind it */
    WX_NET_DELIVERS,   /* the hop has come to a node that is not simulated */
    WX_NET_FLOODED,
    WX_NET_OUT_OF_MEMORY,
} wx_net_news;

typedef struct {
    wx_net_news news;
    uint32_t node;
    uint64_t ns;
    wx_hop hop;
    uint32_t heard, out_of;
} wx_net_pause;

typedef struct {
    uint32_t node_count;
    uint32_t record_size; /* hops */
    uint64_t seed;
    bool in_step; /* no node runs ahead of another by more than an instruction */
} wx_net_config;

typedef struct wx_network wx_network;

/* These three give NULL or false if the host is out of memory. */
wx_network *wx_network_new(const wx_net_config *);
/* The qualities are in time order, and the first is from 0. */
bool wx_network_link(wx_network *, uint32_t from, uint32_t to, const wx_net_quality *,
                     uint32_t count);
bool wx_network_plan(wx_network *, uint32_t node, const wx_net_act *);
/* It does not touch the nodes, which must not run afterwards. */
void wx_network_free(wx_network *);

/* Ids rise with `node`. `simulated` is NULL for a node that the host stands in for. `port` is its
 * serial radio's. */
void wx_network_join(wx_network *, uint32_t node, uint32_t id, wx_node *simulated, uint32_t port);
/* After the host has had to do with a node. One whose probe is not running is out of the network.
 */
void wx_network_review(wx_network *, uint32_t node);
/* Runs for some milliseconds at most. */
void wx_network_run(wx_network *, uint64_t until_ns, wx_net_pause *);
/* For a node that is not simulated, at a time that the network has not been run past. */
void wx_network_send(wx_network *, uint32_t node, uint64_t ns, uint32_t destination,
                     bool is_message, const uint8_t *bytes, uint32_t size);
/* Brings the clock of a node that rests up to a time that the network has come to. */
void wx_network_catch_up(wx_network *, uint32_t node, uint64_t ns);
/* Has the probe end its run as `finish!` would. False if the node has no power. */
bool wx_network_finish(wx_network *, uint32_t node);

typedef struct {
    wx_clock clock;
    uint32_t boots;
    bool has_power;
    bool can_hear; /* its power is not failing either */
} wx_net_standing;

wx_net_standing wx_network_standing(const wx_network *, uint32_t node);
const wx_net_counts *wx_network_counts(const wx_network *, uint32_t node);
/* A ring of the latest hops, in no order. `count` is of all that there have been. */
const wx_hop *wx_network_record(const wx_network *, uint64_t *count);
/* The latest hops that came to a node by then, or would have, and those that led to them.
 * Messages whose tag is a word below `least_tag` do not count. */
uint32_t wx_network_trace(const wx_network *, uint32_t id, uint64_t ns, uint8_t least_tag,
                          uint32_t latest, wx_hop *, uint32_t most);
/* binding: end */

#endif
