/* Unpacks a module from the compact form in which it travels, checking every table. */
#include "module.h"
#include "varint.h"

typedef struct {
    wx_reader reader;
    const wx_capabilities *capabilities;
    wx_module header;
    wx_module *module; /* NULL while only measuring */
    uint64_t size;
} unpacker;

static uint32_t number(unpacker *u, uint32_t most) {
    return (uint32_t)wx_read_varint(&u->reader, most);
}

static void require(unpacker *u, bool condition) {
    u->reader.bad |= !condition;
}

static uint32_t claim(unpacker *u, uint64_t size) {
    uint32_t offset = (uint32_t)u->size;
    u->size += (size + 3) / 4 * 4;
    require(u, u->size <= WX_MAX_ARENA);
    return offset;
}

static void put(unpacker *u, uint32_t offset, const void *bytes, uint32_t size) {
    if (u->module && !u->reader.bad)
        __builtin_memcpy((uint8_t *)u->module + offset, bytes, size);
}

static wx_table table(unpacker *u, uint32_t item_size, uint32_t most) {
    uint32_t count = number(u, most);
    return (wx_table){claim(u, (uint64_t)count * item_size), count};
}

static wx_range range(unpacker *u) {
    wx_range result = {.start = number(u, UINT32_MAX)};
    result.size = number(u, UINT32_MAX - result.start);
    return result;
}

static void unpack_code(unpacker *u) {
    wx_table functions = u->header.functions = table(u, sizeof(wx_function), WX_MAX_ENTRIES);
    uint32_t offset = 0;
    require(u, functions.count > 0);
    for (uint32_t i = 0; i < functions.count && !u->reader.bad; i++) {
        wx_function function = {.offset = offset};
        uint32_t parameters = number(u, UINT16_MAX);
        function.parameters = (uint16_t)(parameters >> 1);
        function.has_rest = parameters & 1;
        function.captures = (uint16_t)number(u, UINT16_MAX);
        function.size = number(u, WX_MAX_ARENA - offset);
        require(u, i > 0 || (parameters == 0 && function.captures == 0));
        offset += function.size;
        put(u, functions.offset + i * sizeof function, &function, sizeof function);
    }
    u->header.code = (wx_table){claim(u, offset), offset};
    put(u, u->header.code.offset, wx_read_bytes(&u->reader, offset), offset);
}

static void unpack_watch(unpacker *u, wx_source *source) {
    source->flags = (uint8_t)number(u, UINT8_MAX);
    source->place = range(u);
    source->aimed = !(source->flags & WX_WATCH_MOVING);
    bool compared = source->kind == WX_SOURCE_CHANGE || source->flags & WX_WATCH_POLLED;
    require(u, !compared || source->flags & WX_WATCH_COPY);
    if (source->flags & WX_WATCH_COPY)
        source->copy = claim(u, source->place.size);
    if (source->flags & WX_WATCH_JOINS) {
        uint32_t size = (uint32_t)(((uint64_t)source->place.size + 7) / 8);
        source->joins = claim(u, size);
        put(u, source->joins, wx_read_bytes(&u->reader, size), size);
    }
}

static void unpack_sources(unpacker *u) {
    wx_table sources = u->header.sources = table(u, sizeof(wx_source), WX_MAX_ENTRIES);
    for (uint32_t i = 0; i < sources.count && !u->reader.bad; i++) {
        wx_source source = {.kind = (uint8_t)number(u, WX_SOURCE_CHANGE), .group = i % WX_GROUPS};
        if (source.kind == WX_SOURCE_RADIO || source.kind == WX_SOURCE_ASK)
            source.place = range(u);
        uint32_t offset = sources.offset + i * sizeof source;
        if (source.kind >= WX_SOURCE_READ) {
            unpack_watch(u, &source);
            wx_table *watches = &u->header.watches;
            watches->offset = watches->count ? watches->offset : offset;
            watches->count = (offset - watches->offset) / sizeof source + 1;
        }
        put(u, offset, &source, sizeof source);
    }
}

static uint16_t source_number(unpacker *u) {
    uint16_t source = (uint16_t)number(u, WX_MAX_ENTRIES);
    require(u, source < u->header.sources.count);
    return source;
}

static void unpack_rules(unpacker *u) {
    wx_table links = u->header.links = table(u, sizeof(uint16_t), WX_MAX_ENTRIES);
    for (uint32_t i = 0; i < links.count && !u->reader.bad; i++) {
        uint16_t source = source_number(u);
        put(u, links.offset + i * sizeof source, &source, sizeof source);
    }
    wx_table rules = u->header.rules = table(u, sizeof(wx_rule), WX_MAX_ENTRIES);
    uint32_t link = 0;
    for (uint32_t i = 0; i < rules.count && !u->reader.bad; i++) {
        wx_rule rule = {.first_link = (uint16_t)link};
        rule.link_count = (uint16_t)number(u, links.count - link);
        rule.rank = (uint8_t)number(u, UINT8_MAX);
        rule.flags = (uint8_t)number(u, UINT8_MAX);
        require(u, rule.link_count || !(rule.flags & WX_RULE_AIMS));
        link += rule.link_count;
        put(u, rules.offset + i * sizeof rule, &rule, sizeof rule);
    }
}

static uint8_t register_number(unpacker *u) {
    return (uint8_t)number(u, u->capabilities->register_count - 1u);
}

static void unpack_sites(unpacker *u) {
    wx_table sites = u->header.sites = table(u, sizeof(wx_site), WX_MAX_ARENA);
    uint32_t address = 0;
    for (uint32_t i = 0; i < sites.count && !u->reader.bad; i++) {
        address += number(u, UINT32_MAX - address);
        wx_site site = {.address = address, .index = WX_NO_REGISTER};
        uint32_t kind = number(u, UINT8_MAX);
        site.kind =
            (uint8_t)(kind & ~(uint32_t)(WX_SITE_INDEXED | WX_SITE_CONDITIONAL | WX_SITE_WRAPS));
        site.wraps = kind & WX_SITE_WRAPS;
        require(u, site.kind <= WX_SITE_WRITE);
        site.placement = (uint8_t)number(u, WX_PLACED_BY_PATCH);
        require(u, site.placement != WX_PLACED_BY_STEPPING || u->header.stepping);
        if (site.kind < WX_SITE_READ)
            site.source = source_number(u);
        if (site.kind >= WX_SITE_RETURN) {
            site.base = (uint8_t)number(u, WX_NO_REGISTER);
            require(u, site.base == WX_NO_REGISTER || site.base < u->capabilities->register_count);
            site.size = (uint8_t)number(u, UINT8_MAX);
        }
        if (site.kind >= WX_SITE_READ)
            site.ignored_bits = (uint8_t)number(u, UINT8_MAX);
        if (site.kind != WX_SITE_BEFORE)
            site.operand = number(u, UINT32_MAX);
        if (kind & WX_SITE_INDEXED) {
            site.index = register_number(u);
            site.shift = (uint8_t)number(u, 31);
        }
        if (kind & WX_SITE_CONDITIONAL) {
            site.status = register_number(u);
            site.skipped = (uint16_t)number(u, UINT16_MAX);
        }
        put(u, sites.offset + i * sizeof site, &site, sizeof site);
    }
}

static void unpack_watchpoints(unpacker *u) {
    wx_table points = u->header.watchpoints = table(u, sizeof(wx_watchpoint), WX_MAX_ENTRIES);
    for (uint32_t i = 0; i < points.count && !u->reader.bad; i++) {
        wx_watchpoint point = {.range = range(u)};
        point.kinds = (uint8_t)number(u, WX_ACCESS_READ | WX_ACCESS_WRITE);
        put(u, points.offset + i * sizeof point, &point, sizeof point);
    }
}

uint32_t wx_unpack_module(const wx_capabilities *capabilities, const uint8_t *image, uint32_t size,
                          wx_module *module) {
    unpacker u = {.reader = {image, image + size, false},
                  .capabilities = capabilities,
                  .module = module,
                  .size = sizeof *module};
    u.header.first_global = number(&u, WX_MAX_ARENA);
    u.header.global_end = u.header.first_global + number(&u, WX_MAX_ARENA);
    u.header.address_mask = (uint32_t)(((uint64_t)1 << number(&u, 32)) - 1);
    u.header.stepping = number(&u, 1);
    unpack_code(&u);
    unpack_sources(&u);
    unpack_rules(&u);
    unpack_sites(&u);
    unpack_watchpoints(&u);
    require(&u, u.reader.next == u.reader.end);
    u.header.size = (uint32_t)u.size;
    put(&u, 0, &u.header, sizeof u.header);
    return u.reader.bad ? 0 : u.header.size;
}
