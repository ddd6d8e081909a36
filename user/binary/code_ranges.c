#include "binary/code_ranges.h"

#include <dwarf.h>

#include "base/spans.h"
#include "binary/fields.h"

#define ADDRESS_BYTES 8

/* The linker leaves discarded code at address 0. */
static void add(GArray *spans, uint64_t start, uint64_t end)
{
    if (start && start < end)
        g_array_append_vals(spans, &(struct nmt_span){.start = start, .end = end}, 1);
}

/* DWARF 4 */
static bool read_pairs(const struct nmt_split_ranges *split, uint64_t offset, GArray *spans)
{
    struct nmt_field_reader list = nmt_fields_of(split->view->sections[NMT_DWARF_RANGES], offset);

    for (uint64_t base = split->base_address;;) {
        uint64_t start = nmt_fields_next(&list, ADDRESS_BYTES);
        uint64_t end = nmt_fields_next(&list, ADDRESS_BYTES);

        if (list.has_failed || (!start && !end))
            return !list.has_failed;
        if (start == UINT64_MAX)
            base = end;
        else
            add(spans, base + start, base + end);
    }
}

static uint64_t next_indexed(const struct nmt_split_ranges *split, struct nmt_field_reader *list)
{
    struct nmt_field_reader table = nmt_fields_of(split->view->sections[NMT_DWARF_ADDR], 0);
    uint64_t index = nmt_fields_next_uleb(list);
    uint64_t address = nmt_fields_at(&table, MIN(index, table.size) * ADDRESS_BYTES, ADDRESS_BYTES);

    list->has_failed |= table.has_failed;
    return address;
}

/* DWARF 5. A .dwo has no relocations, so its entries give addresses only by index. */
static bool read_entries(const struct nmt_split_ranges *split, struct nmt_field_reader *list,
                         GArray *spans)
{
    uint64_t base = split->base_address;
    uint64_t start;

    for (uint64_t kind; (kind = nmt_fields_next(list, 1)) != DW_RLE_end_of_list;) {
        switch (kind) {
        case DW_RLE_base_addressx:
            base = next_indexed(split, list);
            break;
        case DW_RLE_startx_endx:
            start = next_indexed(split, list);
            add(spans, start, next_indexed(split, list));
            break;
        case DW_RLE_startx_length:
            start = next_indexed(split, list);
            add(spans, start, start + nmt_fields_next_uleb(list));
            break;
        case DW_RLE_offset_pair:
            start = base + nmt_fields_next_uleb(list);
            add(spans, start, base + nmt_fields_next_uleb(list));
            break;
        default:
            return false;
        }
    }
    return !list->has_failed;
}

static bool read_split(const struct nmt_split_ranges *split, Dwarf_Attribute *ranges, GArray *spans)
{
    struct nmt_field_reader list = nmt_fields_of(split->view->sections[NMT_DWARF_RNGLISTS], 0);
    Dwarf_Half version;
    Dwarf_Word value;
    uint8_t offset_size;

    if (dwarf_formudata(ranges, &value) != 0 ||
        dwarf_cu_info(ranges->cu, &version, NULL, NULL, NULL, NULL, NULL, &offset_size) != 0)
        return false;
    if (version < 5)
        return read_pairs(split, value, spans);
    if (dwarf_whatform(ranges) == DW_FORM_rnglistx) {
        /* The header ends with the length of the table of offsets that follows it. */
        uint64_t table = offset_size == 8 ? 20 : 12;

        if (value >= nmt_fields_at(&list, table - 4, 4))
            return false;
        value = table + nmt_fields_at(&list, table + value * offset_size, offset_size);
    }
    list.at = value;
    return read_entries(split, &list, spans);
}

bool nmt_code_ranges_read(const struct nmt_split_ranges *split, Dwarf_Die *die, GArray *spans)
{
    Dwarf_Attribute ranges;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    ptrdiff_t next = 0;

    g_array_set_size(spans, 0);
    if (split && dwarf_attr(die, DW_AT_ranges, &ranges))
        return read_split(split, &ranges, spans);
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
        add(spans, start, end);
    /* libdw takes an address that it cannot read for none. */
    return next == 0 &&
           (spans->len || !dwarf_hasattr(die, DW_AT_low_pc) || dwarf_lowpc(die, &start) == 0);
}
