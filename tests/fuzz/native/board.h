/* A probe core on a flashed device, kept on a short leash so that no input takes long. */
#ifndef FUZZ_BOARD_H
#define FUZZ_BOARD_H

#include "harness.h"
#include "probe_fw/core/link.h"

/* The byte chooses the device and the arena's size. There is one probe at a time. */
wx_probe *board_start(uint8_t choice, wx_transport);
/* Before each command or poll: cuts down whatever budget and limit the input has asked for. */
void board_restrain(void);
/* Polls once, and checks the heap. */
void board_poll(void);
void board_end(void);

/* A transport that checks each frame, and counts the replies. */
wx_transport board_host(void);
/* Sends it in a frame. It must get one reply. */
void board_command(const uint8_t *message, size_t size);
/* The same, from its fields. The sequence number is the first of them. */
void board_order(wx_message_number, const uint64_t *fields, uint32_t count, input tail);
#define ORDER(name, tail, ...)                                                                     \
    board_order(WX_MESSAGE_##name, (uint64_t[]){__VA_ARGS__}, COUNT(((uint64_t[]){__VA_ARGS__})),  \
                tail)
#define NO_TAIL ((input){0})
void board_load(uint32_t slot, input image);

/* `frame` needs room for twice the size, and ten bytes. Gives how many it has. */
size_t put_in_frame(const uint8_t *message, size_t size, uint8_t *frame);

#endif
