/* Carries frames over the links, and keeps the record of what became of them. */
#include <stdlib.h>
#include <string.h>

#include "probe_fw/core/number.h"
#include "probe_fw/core/varint.h"
#include "wringerx/native/network/station.h"

static const wx_hop *note(wx_station *station, const wx_frame *frame, uint64_t arrived_ns,
                          uint32_t weakness, wx_hop_fate fate) {
    wx_network *network = station->network;
    wx_hop *hop = &network->record[network->hop_count++ % network->config.record_size];
    bool is_unsent = fate >= WX_HOP_QUEUE_FULL;
    hop->sent_ns = frame->sent_ns;
    hop->arrived_ns = arrived_ns;
    hop->frame = frame->number;
    hop->cause = frame->cause;
    hop->sender = frame->sender;
    hop->receiver = is_unsent ? WX_BROADCAST : (uint16_t)station->id;
    hop->destination = frame->destination;
    hop->fate = (uint8_t)fate;
    hop->is_message = frame->is_message;
    hop->weakness = (uint8_t)weakness;
    memcpy(hop->bytes, frame->bytes, hop->size = frame->size);
    station->counts.fates[frame->is_message][fate] +=
        is_unsent || frame->destination == WX_BROADCAST || frame->destination == station->id;
    return hop;
}

static void let_go(wx_frame *frame) {
    if (!--frame->holders)
        free(frame);
}

const wx_hop *wx_air_settle(wx_station *receiver, wx_arrival arrival, wx_hop_fate fate) {
    const wx_hop *hop = note(receiver, arrival.frame, arrival.ns, arrival.weakness, fate);
    receiver->network->in_flight--;
    let_go(arrival.frame);
    return hop;
}

static void dispatch(wx_station *receiver, wx_arrival arrival) {
    wx_network *network = receiver->network;
    if (!wx_inbox_add(receiver, arrival)) {
        network->is_out_of_memory = true;
        return;
    }
    arrival.frame->holders++;
    network->in_flight++;
    if (arrival.ns < receiver->due_ns)
        wx_agenda_move(receiver, arrival.ns);
}

static void cross(wx_network *network, wx_net_link *link, wx_frame *frame, uint64_t done_ns) {
    wx_station *receiver = &network->stations[link->to];
    const wx_net_quality *quality = network->qualities.items + link->first_quality;
    for (uint32_t left = link->quality_count; --left && quality[1].from_ns <= frame->sent_ns;)
        quality++;
    /* By the frame's number, so that a script's messages cost the application no packet. */
    uint64_t luck = wx_mix(wx_mix(network->config.seed, frame->number), receiver->id);
    bool comes_through = luck >> 32 >= quality->loss;
    link->history = link->history << 1 | comes_through;
    link->known += link->known < WX_NET_RATIO_FRAMES;
    if (comes_through)
        dispatch(receiver,
                 (wx_arrival){done_ns + quality->delay_ns, frame, (uint8_t)quality->weakness,
                              (uint8_t)__builtin_popcount(link->history), (uint8_t)link->known});
    else
        note(receiver, frame, done_ns + quality->delay_ns, quality->weakness, WX_HOP_LOST);
}

/* The time at which it is off the air, or 0 if the queue is full. */
static uint64_t queue_up(wx_station *sender, const wx_frame *frame) {
    uint64_t *done_ns = sender->queues[frame->is_message].done_ns;
    uint64_t *sent = &sender->counts.sent[frame->is_message];
    if (done_ns[*sent % WX_NET_QUEUE] > frame->sent_ns)
        return 0;
    uint64_t free_ns = done_ns[(*sent - 1) % WX_NET_QUEUE];
    uint64_t start_ns = free_ns > frame->sent_ns ? free_ns : frame->sent_ns;
    return done_ns[(*sent)++ % WX_NET_QUEUE] =
               start_ns + WX_NET_LOOKAHEAD + (uint64_t)frame->size * WX_NET_BYTE_NS;
}

static void drop(wx_station *sender, wx_frame *frame, wx_hop_fate fate) {
    frame->number = 0;
    note(sender, frame, frame->sent_ns, 0, fate);
    if (frame->is_message && fate == WX_HOP_QUEUE_FULL) {
        wx_reader reader = {frame->bytes, frame->bytes + frame->size, false};
        sender->counts.dropped_tag = (uint32_t)wx_read_varint(&reader, UINT32_MAX);
        sender->network->dropped_messages++;
    }
}

static void put_on_air(wx_station *sender, wx_frame *frame, uint64_t done_ns) {
    wx_network *network = sender->network;
    bool is_in_reach = frame->destination == WX_BROADCAST;
    for (size_t i = 0; i < sender->links.count; i++) {
        wx_net_link *link = &sender->links.items[i];
        is_in_reach |= network->stations[link->to].id == frame->destination;
        cross(network, link, frame, done_ns);
    }
    if (frame->is_message && !is_in_reach) {
        sender->counts.unreached++;
        sender->counts.unreached_id = frame->destination;
    }
}

void wx_air_send(wx_station *sender, uint64_t ns, uint32_t destination, bool is_message,
                 const uint8_t *bytes, uint32_t size) {
    wx_network *network = sender->network;
    wx_frame *frame = malloc(sizeof *frame + size);
    if (!frame) {
        network->is_out_of_memory = true;
        return;
    }
    *frame = (wx_frame){
        .number = wx_frame_number(sender->id, is_message, sender->counts.sent[is_message]),
        .cause = sender->hearing,
        .sent_ns = ns,
        .holders = 1,
        .sender = (uint16_t)sender->id,
        .destination = (uint16_t)destination,
        .is_message = is_message,
        .size = (uint8_t)size,
    };
    memcpy(frame->bytes, bytes, size);
    uint64_t done_ns = 0;
    if (sender->sim && !sender->sim->identity.powered) {
        drop(sender, frame, WX_HOP_UNPOWERED);
    } else if (!(done_ns = queue_up(sender, frame))) {
        drop(sender, frame, WX_HOP_QUEUE_FULL);
    } else if (destination == sender->id) {
        dispatch(sender, (wx_arrival){done_ns, frame, 0, 1, 1});
    } else {
        put_on_air(sender, frame, done_ns);
    }
    let_go(frame);
}
