// Numbers and names as the page shows them.

const COLUMN_TITLES = {
    resident: 'Resident',
    committed: 'Committed',
    reserved: 'Reserved',
    malloc: 'Live malloc',
    count: 'Live blocks',
    peak: 'Peak malloc',
    'at-peak': 'Live at the peak',
    'at-mapped-peak': 'At the peak with mappings',
    'at-death': 'At the OOM kill',
    gained: 'Just gained',
    inferred: 'Inferred resident',
    allocations: 'Allocations',
    allocated: 'Allocated',
};

const grouped = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

function countText(count) {
    return grouped.format(count);
}

function counted(count, noun, plural = `${noun}s`) {
    return `${countText(count)} ${count === 1 ? noun : plural}`;
}

function exactSizeText(bytes) {
    return `${countText(bytes)} B`;
}

function roundSizeText(bytes) {
    const units = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
    const power = Math.floor(Math.log2(Math.abs(bytes)) / 10);

    return power < 1 ? exactSizeText(bytes)
                     : `${(bytes / 1024 ** power).toFixed(1)} ${units[power - 1]}`;
}

function sizeText(bytes) {
    return state.flag('bytes', report.inBytes) ? exactSizeText(bytes) : roundSizeText(bytes);
}

// As the causes give it: a slow one by the hour.
function rateText(bytesASecond) {
    return Math.abs(bytesASecond) < 10240 ? `${sizeText(bytesASecond * 3600)}/h`
                                          : `${sizeText(bytesASecond)}/s`;
}

function capitalised(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

function isCount(column) {
    return column === 'count' || column === 'allocations';
}

function amountText(column, amount) {
    return isCount(column) ? countText(amount) : sizeText(amount);
}

function exactAmountText(column, amount) {
    return isCount(column) ? countText(amount) : exactSizeText(amount);
}

function signed(amount, text) {
    return amount > 0 ? `+${text}` : text;
}

function shareText(part, whole) {
    const percent = whole ? 100 * part / whole : 0;

    return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

function durationText(nanoseconds) {
    const units = [[3600e9, 'h'], [60e9, 'min'], [1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
    const [size, unit] = units.find(([size]) => nanoseconds >= size) ?? [1e9, 's'];

    return `${Number((nanoseconds / size).toFixed(1))} ${unit}`;
}

// A time into the trace, as in "1 h 2 min 3.5 s".
function momentText(nanoseconds) {
    if (nanoseconds > 0 && nanoseconds < 1e9)
        return `${Number((nanoseconds / 1e9).toPrecision(2))} s`;
    const tenths = Math.round(nanoseconds / 1e8);
    const parts = [[Math.floor(tenths / 36000), 'h'], [Math.floor(tenths / 600) % 60, 'min'],
                   [tenths % 600 / 10, 's']];

    return parts.filter(([count]) => count).flat().join(' ') || '0 s';
}

function dateText(microseconds) {
    const date = new Date(microseconds / 1000).toJSON();

    return date ? date.replace('T', ' ').replace(/\..*/, ' UTC') : 'an unknown time';
}

// A cold part may lie before its function.
function offsetText(offset) {
    const signed = BigInt.asIntN(64, BigInt(offset));
    return signed < 0 ? `-0x${(-signed).toString(16)}` : `+${offset}`;
}

function addressText(address, offset = 0) {
    return `0x${(BigInt(address) + BigInt(offset)).toString(16).padStart(12, '0')}`;
}
