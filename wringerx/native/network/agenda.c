/* Two heaps: the nodes by when they are due, and a node's arrivals. Ties are broken by what the
 * order of running cannot change. */
#include "wringerx/native/network/station.h"

static bool is_sooner(const wx_station *a, const wx_station *b) {
    return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a < b;
}

void wx_agenda_move(wx_station *station, uint64_t due_ns) {
    wx_station **agenda = station->network->agenda;
    uint32_t count = station->network->config.node_count, at = station->place;
    station->due_ns = due_ns;
    for (;;) {
        uint32_t next = 2 * at + 1;
        next += next + 1 < count && is_sooner(agenda[next + 1], agenda[next]);
        if (at && is_sooner(station, agenda[(at - 1) / 2]))
            next = (at - 1) / 2;
        else if (next >= count || !is_sooner(agenda[next], station))
            break;
        agenda[at] = agenda[next];
        agenda[at]->place = at;
        agenda[next] = station;
        station->place = at = next;
    }
}

uint64_t wx_agenda_second(const wx_network *network) {
    uint64_t due_ns = WX_NEVER;
    for (uint32_t at = 1; at <= 2 && at < network->config.node_count; at++)
        due_ns = wx_least(due_ns, network->agenda[at]->due_ns);
    return due_ns;
}

static bool comes_first(const wx_arrival *a, const wx_arrival *b) {
    return a->ns != b->ns ? a->ns < b->ns : a->frame->number < b->frame->number;
}

bool wx_inbox_add(wx_station *station, wx_arrival arrival) {
    if (!WX_RESERVE(station->inbox, 1, NULL))
        return false;
    wx_arrival *heap = station->inbox.items;
    size_t at = station->inbox.count++;
    for (; at && comes_first(&arrival, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = arrival;
    return true;
}

wx_arrival wx_inbox_take(wx_station *station) {
    size_t count = --station->inbox.count, at = 0;
    wx_arrival *heap = station->inbox.items, first = heap[0], last = heap[count];
    for (size_t next; (next = 2 * at + 1) < count; at = next) {
        next += next + 1 < count && comes_first(&heap[next + 1], &heap[next]);
        if (!comes_first(&heap[next], &last))
            break;
        heap[at] = heap[next];
    }
    heap[at] = last;
    return first;
}
