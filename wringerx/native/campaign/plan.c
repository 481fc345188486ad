/* Cuts a space into chunks of about equal work, and says what is in each. */
#include "probe_fw/core/number.h"
#include "wringerx/native/campaign/space.h"

enum {
    WORK_IN_CHUNK = 200000000, /* instructions, were each experiment as long as the golden run */
    FEWEST_EXPERIMENTS = 16,
    MOST_EXPERIMENTS = 8192,
    WAKEFUL_SHARE = 32, /* one fault in so many keeps the device busy where it should sleep */
    SWEPT_SITES = 32,
    SLIDING_SAVES = 4, /* about this many faults in a register share an experiment */
};

void wx_find_classes(wx_space *space, uint64_t site, uint64_t first, uint64_t end) {
    wx_site_at at = wx_site_of(space, site);
    size_t count;
    const wx_stretch *life = wx_life_of(space, at, &count);
    for (size_t i = 0; i < count; i++) {
        for (uint64_t moment = life[i].first > first ? life[i].first : first, last;
             moment < wx_least(life[i].end, end); moment = last + 1) {
            bool is_seen = wx_is_seen(space, at, moment, &last);
            last = wx_least(last, wx_least(life[i].end, end) - 1);
            uint64_t faults = is_seen ? wx_moments_in(space, moment, last + 1) : 0;
            if (!faults)
                continue;
            wx_class class = {site, moment,
                              wx_nth_moment(space, wx_moments_in(space, 0, last + 1) - 1), faults};
            space->campaign->lost |= !WX_APPEND(space->classes, class, NULL);
        }
    }
}

bool wx_delay(wx_space *space, wx_class *fault) {
    wx_site_at at = wx_site_of(space, fault->site);
    uint64_t last;
    if (!wx_is_seen(space, at, fault->first, &last))
        return false;
    size_t count, i = 0;
    const wx_stretch *life = wx_life_of(space, at, &count);
    while (i + 1 < count && life[i].end <= fault->first)
        i++;
    last = wx_least(last, life[i].end - 1);
    fault->last = wx_nth_moment(space, wx_moments_in(space, 0, last + 1) - 1);
    return true;
}

static uint64_t below(uint64_t *random, uint64_t count) {
    do
        *random = wx_mix(*random, 0);
    while (*random < (0 - count) % count);
    return *random % count;
}

wx_class wx_draw(const wx_space *space, uint64_t number) {
    uint64_t random = wx_mix(wx_mix(space->config.seed, 0) ^ number, 0), site, moment;
    do {
        site = below(&random, space->first_sites[space->config.place_count]);
        moment = wx_nth_moment(space, below(&random, wx_space_moments(space)));
    } while (!wx_exists_at(space, wx_site_of(space, site), moment));
    return (wx_class){site, moment, moment, 1};
}

static wx_chunk one_fault(uint64_t site, uint64_t moment) {
    return (wx_chunk){site, site + 1, moment, moment + 1};
}

void wx_space_list(wx_space *space, bool all, wx_chunk *next) {
    for (uint64_t number = 0; !all && number < space->config.samples; number++) {
        wx_class drawn = wx_draw(space, number);
        *next++ = one_fault(drawn.site, drawn.last);
    }
    for (uint64_t site = 0; all && site < space->first_sites[space->config.place_count]; site++) {
        size_t count;
        const wx_stretch *life = wx_life_of(space, wx_site_of(space, site), &count);
        for (size_t i = 0; i < count; i++)
            for (uint64_t n = wx_moments_in(space, 0, life[i].first),
                          end = wx_moments_in(space, 0, life[i].end);
                 n < end; n++)
                *next++ = one_fault(site, wx_nth_moment(space, n));
    }
}

static bool add_chunk(wx_space *space, wx_chunk chunk) {
    space->campaign->lost |= !WX_APPEND(space->chunks, chunk, NULL);
    return !space->campaign->lost && space->chunks.count <= WX_MOST_CHUNKS;
}

/* A site with too many classes is cut between two of them. Sites with none are in no chunk's way.
 */
static bool plan_pruned(wx_space *space, uint64_t first, uint64_t end, uint64_t size) {
    uint64_t gathered = 0;
    for (uint64_t site = first; site < end; site++) {
        space->classes.count = 0;
        wx_find_classes(space, site, 0, space->moments);
        size_t count = space->classes.count;
        if (gathered && gathered + count > size) {
            if (!add_chunk(space, (wx_chunk){first, site, 0, space->moments}))
                return false;
            gathered = 0;
        }
        first = gathered ? first : site;
        gathered += count > size ? 0 : count;
        for (size_t at = 0; count > size && at < count; at += size) {
            uint64_t until =
                at + size < count ? space->classes.items[at + size].first : space->moments;
            if (!add_chunk(space,
                           (wx_chunk){site, site + 1, space->classes.items[at].first, until}))
                return false;
        }
    }
    return !gathered || add_chunk(space, (wx_chunk){first, end, 0, space->moments});
}

static bool plan_swept(wx_space *space, uint32_t place, uint64_t size) {
    uint64_t moments = wx_space_moments(space), end = space->first_sites[place + 1];
    size *= space->places[place].kind == WX_IN_PLAIN_REGISTER ? SLIDING_SAVES : 1;
    for (uint64_t site = space->first_sites[place]; site < end; site += SWEPT_SITES) {
        uint64_t sites = wx_least(end - site, SWEPT_SITES), length = (size + sites - 1) / sites;
        for (uint64_t n = 0; n < moments; n += length) {
            wx_chunk chunk = {site, site + sites, wx_nth_moment(space, n),
                              wx_nth_moment(space, wx_least(n + length, moments) - 1) + 1};
            if (!add_chunk(space, chunk))
                return false;
        }
    }
    return true;
}

const wx_chunk *wx_space_plan(wx_space *space, size_t *count) {
    const wx_space_config *config = &space->config;
    uint64_t work = space->campaign->points.count + space->campaign->cycles / WAKEFUL_SHARE + 1;
    uint64_t size = wx_least(WORK_IN_CHUNK / work + FEWEST_EXPERIMENTS, MOST_EXPERIMENTS);
    bool goes_on = WX_RESERVE(space->chunks, 1, NULL);
    space->chunks.count = 0;
    for (uint64_t n = 0; goes_on && n < config->samples; n += size)
        goes_on = add_chunk(space, (wx_chunk){0, space->first_sites[config->place_count], n,
                                              wx_least(n + size, config->samples)});
    for (uint32_t place = 0, end; goes_on && !config->samples && place < config->place_count;
         place = end) {
        for (end = place; end < config->place_count && wx_is_prunable(space, &space->places[end]);)
            end++;
        if (end > place)
            goes_on = wx_record_uses(space) &&
                      plan_pruned(space, space->first_sites[place], space->first_sites[end], size);
        else
            goes_on = plan_swept(space, end++, size);
    }
    *count = space->chunks.count;
    return space->campaign->lost || space->campaign->is_cancelled ? NULL : space->chunks.items;
}
