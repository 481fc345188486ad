/* Finds out what of a state is never read again, so that states which differ only in that can
 * merge. Otherwise each of a converter's codes would leave a state of its own, in a register, a
 * stack frame or a variable.
 *
 * A cell is a general register, a byte of memory or a register that inputs come to. A site is a
 * place at which runs are cut into segments. A cell is live at a site if a segment from there reads
 * it before writing it, or carries it to a site where it is live. A register that is only saved and
 * restored is carried, not read. All of this is learnt from the segments that have run. So if a
 * cell becomes live at a site where unequal states have merged, that merging may have been wrong.
 */
#ifndef WX_EXPLAIN_RELEVANCE_H
#define WX_EXPLAIN_RELEVANCE_H

#include "wringerx/native/explain/operands.h"
#include "wringerx/native/storage.h"

enum {
    WX_REGISTER_CELLS = 32, /* they come first */
    WX_MOST_CELLS = 4096,   /* what is first touched after those always tells states apart */
    WX_MOST_STEP_ACCESSES = 256,
};

typedef struct {
    uint64_t words[WX_MOST_CELLS / 64];
} wx_cell_set;

typedef struct {
    uint32_t offset, size;
    uint64_t *copy;
    bool is_register; /* of a peripheral, so only an input overwrites it */
    bool is_suspect;  /* it may hold something of an input */
    bool is_fetched;  /* so it is tracked no more */
} wx_tracked_cell;

typedef struct {
    wx_cell_set live;
    uint32_t version;                      /* of `live` */
    uint32_t first_link;                   /* of those that lead here */
    uint32_t registers[WX_REGISTER_CELLS]; /* of the first state here that follows an input */
    bool has_registers;
    bool has_merged; /* unequal states, in this pass */
} wx_cut_site;

typedef struct {
    uint16_t cell, origin;
} wx_carried_register;

/* What is true of all the segments from one site to another. */
typedef struct {
    wx_cell_set overwritten;
    WX_VECTOR(wx_carried_register) carried;
    uint32_t from, next;
} wx_site_link;

typedef struct {
    uint32_t offset;
    bool is_store;
} wx_step_access;

typedef struct {
    wx_sim *sim;
    wx_budget *budget;
    wx_operand_reader reader;
    uint16_t *cell_at; /* by offset; 0 for none yet */
    wx_tracked_cell cells[WX_MOST_CELLS];
    uint32_t cell_count;
    WX_VECTOR(uint16_t) suspects; /* but for the CPU's registers */
    uint32_t suspect_registers, ignorable_registers;
    WX_VECTOR(wx_cut_site) sites;
    WX_VECTOR(wx_site_link) links;
    WX_VECTOR(uint32_t) grown;
    wx_hash_table site_of, link_of;
    bool is_refuted; /* some merging in this pass may have been wrong */
    bool is_lost;

    /* The segment that runs. */
    uint32_t site;
    bool follows_input;
    wx_cell_set read, written;
    uint8_t origins[WX_MOST_CELLS]; /* of what is written: 1 more than a register's number, or 0 */
    WX_VECTOR(uint16_t) copies;
    uint32_t holding; /* the registers that hold what a suspect one did at the start */
    uint32_t stacked; /* the suspect ones whose first values are yet to be restored */

    /* Its step, while registers are followed. */
    bool is_in_step, is_interrupt, is_spinning;
    uint64_t instructions;
    uint32_t registers[WX_SIM_MAX_REGISTERS];
    uint32_t access_count;
    wx_step_access accesses[WX_MOST_STEP_ACCESSES];
} wx_relevance;

/* False if the host is out of memory. */
bool wx_relevance_init(wx_relevance *, wx_sim *, wx_budget *, bool script_reads_registers);
void wx_relevance_deinit(wx_relevance *);
void wx_relevance_begin_pass(wx_relevance *);
/* WX_NONE if there is no room. */
uint32_t wx_relevance_site(wx_relevance *, uint64_t key);

void wx_relevance_begin(wx_relevance *, uint32_t site, bool follows_input);
void wx_relevance_load(wx_relevance *, uint32_t offset, uint32_t size);
void wx_relevance_store(wx_relevance *, uint32_t offset);
/* Only a byte's first fetch is sure to be heard of, so from then on it always tells states apart.
 */
void wx_relevance_fetch(wx_relevance *, uint32_t offset);
void wx_relevance_deliver(wx_relevance *, const wx_demand *);
void wx_relevance_lose_power(wx_relevance *);
/* An instruction has failed, perhaps for what is in a register. */
void wx_relevance_crash(wx_relevance *);
/* True if the device is to make one step only. Any turns of a jump to itself count as none. */
bool wx_relevance_before_run(wx_relevance *, bool is_spinning);
void wx_relevance_after_run(wx_relevance *);
/* With WX_NONE if the run goes no further. */
void wx_relevance_end(wx_relevance *, uint32_t site);

/* Of the device, but for what is not live at the site. `rest` gets a hash of that. */
uint64_t wx_relevance_fingerprint(wx_relevance *, uint32_t site, uint64_t *rest);

#endif
