/* The numbers that the host and the probe must agree on. */
#ifndef WX_PROTOCOL_H
#define WX_PROTOCOL_H

#include <stdint.h>

/* binding: begin */
enum {
    WX_PROTOCOL_VERSION = 1,
    WX_MAX_TAIL = 256, /* of a command */
    WX_MAX_MODULES = 64,
    WX_MAX_TIMERS = 64,
    WX_MAX_SCHEDULED = 16,
    WX_MIN_ARENA = 4096,
    WX_MAX_ARENA = 0x8000000,
    WX_MANY = 0xffff, /* arguments */
    WX_NO_REGISTER = 0xff,
    WX_FRAME_END = 0xc0,
    WX_FRAME_ESCAPE = 0xdb,
    WX_FRAME_ESCAPED_END = 0xdc,
    WX_FRAME_ESCAPED_ESCAPE = 0xdd,
};

/* A serial line carries the frames in packets: a kind, its fields as varints, and perhaps bytes.
 * OPEN, WELCOME and their first two fields never change. */
typedef enum {
    WX_PACKET_OPEN = 0x70, /* session, version, the milliseconds after which the host is away */
    WX_PACKET_WELCOME,     /* session, version */
    WX_PACKET_TO_PROBE,    /* session, taken, asked, offset, answered; bytes */
    WX_PACKET_TO_HOST,     /* the same, with dropped, dropped violations, passed before the bytes */
    WX_PACKET_STRANGER,    /* session, the probe's own session or 0 */
} wx_packet_kind;

enum { WX_PACKET_BYTES = 64, WX_WINDOW_TO_PROBE = 256, WX_WINDOW_TO_HOST = 512 };

/* An 802.15.4 frame has 127 bytes, of which its header and checksum take 11. */
enum { WX_MAX_PAYLOAD = 116, WX_BROADCAST = 0xffff };
/* NEWS is no frame: on the simulator, a place that a script reads on other nodes has changed. */
enum { WX_HEARS_ADDRESSED = 1, WX_HEARS_OVERHEARD = 2, WX_HEARS_NEWS = 4 };

/* All but the first are about the frame that was heard last. */
typedef enum {
    WX_RADIO_NODE,
    WX_RADIO_SENDER,
    WX_RADIO_DESTINATION,
    WX_RADIO_RSSI,
    WX_RADIO_HEARD, /* so many of the sender's latest frames came through, out of so many */
    WX_RADIO_OUT_OF,
    WX_RADIO_FACTS,
} wx_radio_fact;

/* A value with bit 0 set is a 31-bit integer, and one with both low bits clear is a heap offset.
 * The rest have one of these tags in their low four bits. */
enum { WX_TAG_SPECIAL = 2, WX_TAG_SYMBOL = 6, WX_TAG_STRING = 10, WX_TAG_PRIMITIVE = 14 };
enum {
    WX_FALSE = 0x02,
    WX_TRUE = 0x12,
    WX_NIL = 0x22,
    WX_UNSPECIFIED = 0x32,
    WX_UNDEFINED = 0x42,
    WX_ABORT = 0x52, /* no value: the handler ends here */
};

typedef enum {
    WX_OBJECT_PAIR,
    WX_OBJECT_VECTOR,
    WX_OBJECT_CLOSURE,
    WX_OBJECT_BOX,
    WX_OBJECT_STRUCT, /* holds a vector of names and values, in turn */
    WX_OBJECT_BYTES,  /* from here on, objects hold no values */
    WX_OBJECT_POSITIVE,
    WX_OBJECT_NEGATIVE, /* holds the magnitude */
    WX_OBJECT_FLOAT,
    WX_OBJECT_MOVED,     /* only during a collection */
    WX_OBJECT_IMMEDIATE, /* only on the link */
    WX_OBJECT_TOO_LARGE, /* only on the link */
} wx_object_type;

/* A format says how device memory is read: kind | first bit << 3 | bit count << 6. */
typedef enum {
    WX_FORMAT_UNSIGNED,
    WX_FORMAT_SIGNED,
    WX_FORMAT_FLOAT,
    WX_FORMAT_BOOLEAN,
    WX_FORMAT_BYTES,
} wx_format_kind;

/* What can fire. The last three are watches. */
typedef enum {
    WX_SOURCE_CODE, /* through its sites */
    WX_SOURCE_STEP,
    WX_SOURCE_BOOT,
    WX_SOURCE_POWER_FAIL,
    WX_SOURCE_FINISH,
    WX_SOURCE_TIMER,
    WX_SOURCE_SIGNAL, /* a named event, which the module's own code fires */
    WX_SOURCE_RADIO,  /* its range is a tag, or 0 for packets, and a sum of WX_HEARS_ values */
    WX_SOURCE_ASK,    /* from inside a load, to which its handlers give the answer */
    WX_SOURCE_READ,
    WX_SOURCE_WRITE,
    WX_SOURCE_CHANGE,
} wx_source_kind;

enum {
    WX_WATCH_COPY = 1,       /* keeps the place's last value */
    WX_WATCH_JOINS = 2,      /* has a bit for each byte that continues a scalar */
    WX_WATCH_FAULTS = 4,     /* also fires on injected faults */
    WX_WATCH_MOVING = 8,     /* sees nothing until it is aimed */
    WX_WATCH_POLLED = 16,    /* is compared with its copy after each instruction */
    WX_WATCH_BY_SITES = 32,  /* has no comparator, so a write can slip past it */
    WX_WATCH_ABOVE_SP = 64,  /* covers only the live part of the stack */
    WX_WATCH_FOLLOWED = 128, /* covers only what WILD rules have read */
};

typedef enum {
    WX_SITE_BEFORE,
    WX_SITE_LOOP,   /* may go to the source's BEFORE site at `operand`, which then does not count */
    WX_SITE_RETURN, /* returns, unless it goes to `operand` */
    WX_SITE_TAIL_JUMP,     /* leaves the function, unless it goes to `operand` */
    WX_SITE_TAIL_CALL,     /* the same, with the stack as it was on entry */
    WX_SITE_SHARED_RETURN, /* as RETURN, but counts only after one of those two */
    WX_SITE_READ,
    WX_SITE_WRITE,
} wx_site_kind;

/* Added to a site's kind in a module's image, for the fields that few sites have. */
enum { WX_SITE_INDEXED = 16, WX_SITE_CONDITIONAL = 32 };
/* Added too: the address has 16 bits whenever its base register has no more. */
enum { WX_SITE_WRAPS = 64 };

typedef enum { WX_PLACED_BY_STEPPING, WX_PLACED_IN_COMPARATOR, WX_PLACED_BY_PATCH } wx_placement;

enum {
    WX_RULE_COUNTS_ITSELF = 1, /* its trigger is more than its sources, so it counts its hits */
    WX_RULE_SETTLED = 2,       /* gives up on reading a torn scalar, and runs again later */
    WX_RULE_WILD = 4,          /* reads through pointers */
    WX_RULE_AIMS = 8,          /* its first source, at every instant */
    WX_RULE_STANDS_IN = 16,    /* for code or a register, so that what it does is no fault */
};

typedef enum {
    WX_TIMER_SINCE_BOOT,
    WX_TIMER_FROM_NOW,
    WX_TIMER_PERIODIC,
    WX_TIMER_BELOW, /* these two wait for a voltage, on a simulator */
    WX_TIMER_ABOVE,
} wx_timer_mode;

typedef enum {
    WX_REPORT_OUTPUT,
    WX_REPORT_LOG,
    WX_REPORT_WARNING, /* from here on, the first value is a name, and repeats are only counted */
    WX_REPORT_VIOLATION,
    WX_REPORT_BAD_VALUE,
} wx_report_kind;

typedef enum {
    WX_FAULT_POWER_FAIL,
    WX_FAULT_FLIP,
    WX_FAULT_POKE,
    WX_FAULT_STICK,
    WX_FAULT_SET_REGISTER,
    WX_FAULT_INPUT, /* `mask` is a wx_input_kind, and `address` its channel */
    WX_FAULT_FLIP_REGISTER,
    WX_FAULT_STICK_REGISTER, /* of one register at a time. The device is then stepped */
    WX_FAULT_MODEL, /* fires source `value` of the first module, for `address` and the bit `mask` */
    WX_FAULT_SKIP,
    WX_FAULT_DRAIN, /* sets a simulated capacitor to `value` microvolts, and cuts its input off */
} wx_fault_kind;

typedef enum {
    WX_HANGS_IGNORED,
    WX_HANGS_REPORTED,
    WX_HANGS_DESPITE_SCRIPT, /* which has no action that could end one */
} wx_hang_policy;

typedef enum {
    WX_STOPPED_LIMIT,
    WX_STOPPED_HALT,
    WX_STOPPED_VIOLATION, /* a new one, so that the host can look at the device */
    WX_STOPPED_FINISH,
    WX_STOPPED_PROBLEM,
    WX_STOPPED_IDLE,
    WX_STOPPED_REPEATING, /* `detail` is the period in cycles */
    WX_STOPPED_CRASH,
    WX_STOPPED_UNSUPPORTED,
    WX_STOPPED_OBSERVER,
    WX_STOPPED_FAILURE, /* `detail` is the wx_failure */
    WX_STOPPED_SUPPLY,  /* `detail` is the wx_supply_news */
} wx_stopped_reason;

typedef enum {
    WX_REFUSAL_NONE,
    WX_REFUSAL_DAMAGED,
    WX_REFUSAL_BAD_COMMAND,
    WX_REFUSAL_UNMAPPED,
    WX_REFUSAL_UNKNOWN,
    WX_REFUSAL_NO_ROOM,
    WX_REFUSAL_BAD_MODULE,
    WX_REFUSAL_GLOBALS_IN_USE,
    WX_REFUSAL_NO_COMPARATOR,
    WX_REFUSAL_PROBLEM, /* a `problem` event came first */
    WX_REFUSAL_FAILURE, /* of the target */
} wx_refusal;
/* binding: end */

typedef enum {
#define OPCODE(name, ...) WX_OP_##name,
#include "opcodes.def"
#undef OPCODE
    WX_OPCODE_COUNT
} wx_opcode;

typedef enum {
#define PRIMITIVE(function, ...) WX_PRIMITIVE_##function,
#include "primitives.def"
#undef PRIMITIVE
    WX_PRIMITIVE_COUNT
} wx_primitive_number;

typedef enum {
#define PROBLEM(name, ...) WX_PROBLEM_##name,
#include "problems.def"
#undef PROBLEM
} wx_problem_kind;

#define COMMAND MESSAGE
#define REPLY MESSAGE
#define EVENT MESSAGE
typedef enum {
#define MESSAGE(name, ...) WX_MESSAGE_##name,
#include "messages.def"
#undef MESSAGE
} wx_message_number;

#define MESSAGE(name, ...)                                                                         \
    typedef struct {                                                                               \
        uint64_t __VA_ARGS__;                                                                      \
    } wx_##name##_message;
#include "messages.def"
#undef MESSAGE
#undef COMMAND
#undef REPLY
#undef EVENT

#endif
