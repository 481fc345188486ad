/* Follows the memory that outlasts a power failure, for a search and for torn stores.
 *
 * A cell is one of its bytes, with whether that was ever written. Non-volatile bytes carry a
 * watchpoint's mark for writes, so that every store to them comes here. Flash has cells too, since
 * a script can change it. */
#ifndef WX_SIM_LASTING_H
#define WX_SIM_LASTING_H

#include "wringerx/native/sim/device.h"

enum { WX_LONGEST_STEP = 256 /* bytes: more than an instruction or an exception stores */ };

typedef struct {
    uint32_t offset;
    uint16_t cell;
} wx_old_cell;

/* The device as it was, while something is tried on it that runs no instruction. */
typedef struct {
    bool is_open, lost;
    void *owner;
    wx_identity identity;
    wx_bookkeeping books;
    uint64_t cycle_ps;
    wx_old_cell *undo; /* of any memory */
    uint32_t undo_count, undo_capacity;
} wx_trial;

struct wx_lasting {
    wx_sim_range *spans; /* of offsets; their cells are numbered in this order */
    uint32_t span_count, cell_count;
    uint64_t hash; /* of how the cells differ from what they were at first */

    uint32_t *touched; /* the cells that may have changed since this was last emptied */
    uint32_t touched_count;
    uint8_t *is_touched;

    wx_old_cell step[WX_LONGEST_STEP]; /* what the latest run changed, all in its last step */
    uint32_t step_size, writer_pc;

    wx_trial trial;
    bool marks_reads; /* so that a tap hears of them */
};

static inline uint16_t wx_cell(uint8_t byte, bool written) {
    return (uint16_t)(byte | written << 8);
}

void wx_lasting_free(wx_lasting *);
void wx_lasting_mark(wx_sim *);
/* Before any byte of the device changes. */
void wx_lasting_note(wx_sim *, uint32_t offset, uint16_t cell);

uint16_t wx_lasting_get(const wx_sim *, uint32_t number);
void wx_lasting_set(wx_sim *, uint32_t number, uint16_t cell);
void wx_lasting_touch(wx_lasting *, uint32_t number);
void wx_lasting_untouch_all(wx_lasting *);
bool wx_is_lasting(const wx_sim *, uint32_t address, uint32_t size);

/* Of all that a failure would leave now, if no peripheral has a last mark to make. */
uint64_t wx_lasting_fingerprint(const wx_sim *);
/* The time until that mark may change, which it has at 0 or less. */
int64_t wx_lasting_last_mark_left_ps(const wx_sim *);
#define WX_NO_LAST_MARK INT64_MAX

/* The address of a word that the last step changed, by its place among them; or WX_SIM_ABSENT. */
uint32_t wx_lasting_changed_word(const wx_sim *, uint32_t index);
bool wx_lasting_tear(wx_target *, uint32_t kept);

void wx_trial_begin(wx_sim *, void *owner);
/* Takes back all that was done since. False if the host was out of memory. */
bool wx_trial_end(wx_sim *);

#endif
