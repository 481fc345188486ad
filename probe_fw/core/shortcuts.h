/* The commonest primitives on two small integers, without a call. */
#ifndef WX_SHORTCUTS_H
#define WX_SHORTCUTS_H

#include "value.h"

static inline bool wx_set_small(wx_value *result, int32_t number) {
    if (number < -WX_SMALL_MAX || number > WX_SMALL_MAX)
        return false;
    *result = wx_small(number);
    return true;
}

static inline bool wx_set_boolean(wx_value *result, bool truth) {
    *result = wx_boolean(truth);
    return true;
}

/* Puts the result in place of the first argument. False: the primitive itself must be applied. */
static inline bool wx_shortcut(uint32_t primitive, wx_value *args) {
    int32_t left = wx_small_value(args[0]), right = wx_small_value(args[1]);
    if (primitive > WX_PRIMITIVE_at_least || !wx_is_small(args[0] & args[1]))
        return false;
    switch (primitive) {
    case WX_PRIMITIVE_add:
        return wx_set_small(args, left + right);
    case WX_PRIMITIVE_subtract:
        return wx_set_small(args, left - right);
    case WX_PRIMITIVE_equal:
        return wx_set_boolean(args, left == right);
    case WX_PRIMITIVE_less:
        return wx_set_boolean(args, left < right);
    case WX_PRIMITIVE_greater:
        return wx_set_boolean(args, left > right);
    case WX_PRIMITIVE_at_most:
        return wx_set_boolean(args, left <= right);
    case WX_PRIMITIVE_at_least:
        return wx_set_boolean(args, left >= right);
    default:
        return false;
    }
}

#endif
