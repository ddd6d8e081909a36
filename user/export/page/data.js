// Reads what html_data.c wrote. In a diff, each usage column holds the change, and `sides` the
// old and the new usage. Every row has an `id`, which counts from 1 as the snapshot's refs do.

const USAGE_COLUMNS = ['malloc', 'count', 'peak', 'allocations', 'allocated', 'reserved', 'committed',
                       'resident', 'inferred', 'at-peak', 'at-mapped-peak', 'at-death', 'gained'];

// A site's columns are named as in JSON: "age.oldest" is ageOldest here.
function camelCase(name) {
    return name === 'inferred.bytes' ? 'inferred'
                                     : name.replace(/[._](.)/g, (_, letter) => letter.toUpperCase());
}

function unpack([width, base64]) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);

    for (let i = 0; i < text.length; i++)
        bytes[i] = text.charCodeAt(i);
    return new (width === 2 ? Uint16Array : Uint32Array)(bytes.buffer);
}

// A row reads its cells from the columns, since copying them all would take most of the time to
// open a large page. So a cell cannot be set, and spreading a row leaves the cells behind.
function readTable({rows: length, columns}, strings) {
    const readers = {
        text: cell => strings[cell],
        texts: cell => cell.map(index => strings[index]),
        packed: unpack,
        table: cell => readTable(cell, strings),
    };
    class Row {
        constructor(index) {
            this.rowIndex = index;
            this.id = index + 1;
        }
    }

    for (const [key, given] of Object.entries(columns)) {
        const [name, type] = key.split(':');
        const cells = Array.isArray(given) ? given : columns[given];
        const values = readers[type] ? cells.map(readers[type]) : cells;
        const ofRow = {get() { return values[this.rowIndex]; }};

        Object.defineProperty(Row.prototype, camelCase(name),
                              values.length === 1 ? {value: values[0]} : ofRow);
    }
    return Array.from({length}, (_, index) => new Row(index));
}

function takeChanges(rows, sides) {
    rows.forEach((row, index) => {
        const [old, now] = row.sides = sides.slice(2 * index, 2 * index + 2);
        for (const column of USAGE_COLUMNS)
            row[column] = (now[column] ?? 0) - (old[column] ?? 0);
    });
}

// Names the frames too.
function frameTableOf(frames, stacks) {
    for (const frame of frames) {
        frame.name =
            frame.function ?? (frame.module ? `${frame.module}+${frame.offset}` : frame.address);
    }
    return {frames, stacks, names: frames.map(frame => frame.name)};
}

function prepareProcess(process, isDiff) {
    process.isDiff = isDiff;
    process.total = isDiff ? {} : process.totals[0];
    // One that found no block, as in a program with a heap of its own, has nothing to show.
    process.census = process.censuses.find(census => isDiff || census.count);
    if (isDiff) {
        takeChanges([process.total], process.totals);
        takeChanges(process.categories, process.categorySides);
        takeChanges(process.sites, process.siteSides);
        process.moments = process.hasPeaks && process.hasMalloc ? [{column: 'at-peak'}] : [];
    }
    const table = frameTableOf(process.frames, process.stacks);
    const oldTable = isDiff && frameTableOf(process.oldFrames, process.oldStacks);
    for (const holder of [...process.sites, ...process.events ?? []]) {
        const {frames, stacks} = holder.frameTable = holder.hasOldFrames ? oldTable : table;

        holder.frames = frames;
        holder.stack = stacks.subarray(holder.firstFrame, holder.firstFrame + holder.frameCount);
    }
    for (const cause of process.causes ?? [])
        Object.assign(cause, {process, id: `own-${cause.id}`});
}

// By PID, which an exec or a long trace can give to more than one.
function nameProcesses(processes) {
    const uses = new Map();

    for (const process of processes) {
        uses.set(process.pid, (uses.get(process.pid) ?? 0) + 1);
        process.id =
            uses.get(process.pid) > 1 ? `${process.pid}.${uses.get(process.pid)}` : process.pid;
    }
}

function readReport() {
    const {root, strings} = JSON.parse(document.getElementById('data').textContent);
    const [report] = readTable(root, strings);
    const {processes} = report;

    report.isDiff = report.snapshots.length === 2;
    report.latest = report.snapshots.at(-1);
    processes.forEach(process => prepareProcess(process, report.isDiff));
    nameProcesses(processes);
    report.causes?.forEach(cause => cause.process = processes[cause.processIndex]);
    // The one that the verdict speaks of; in a diff, the one that changed most.
    report.lead = report.isDiff ? heaviest(processes, process => Math.abs(process.total.resident))
                                : report.causes[0]?.process ?? processes[0];
    return report;
}

function sum(rows, value) {
    return rows.reduce((total, row) => total + value(row), 0);
}

// Of several columns, by name. One pass over many rows is much faster than one for each.
function sums(rows, columns) {
    const totals = new Float64Array(columns.length);

    for (const row of rows)
        columns.forEach((column, index) => totals[index] += row[column] ?? 0);
    return Object.fromEntries(columns.map((column, index) => [column, totals[index]]));
}

function largest(rows, value) {
    return rows.reduce((most, row) => Math.max(most, value(row)), 0);
}

// The first of those with the largest value, or undefined if there are no rows.
function heaviest(rows, value) {
    return rows.reduce((best, row) => value(row) > value(best) ? row : best, rows[0]);
}

// False where a figure is zero only because nothing measured it.
function isMeasured(process, column) {
    if (column === 'resident')
        return process.wasRead;
    if (column === 'inferred')
        return process.hasInferred ??= process.sites.some(site => site.inferred);
    if (column === 'gained')
        return isMeasured(process, 'at-death');
    if (column.startsWith('at-'))
        return process.moments.some(moment => moment.column === column);
    return process.hasMalloc || column === 'reserved' || column === 'committed';
}

function measuredColumns(process, columns) {
    return columns.filter(column => isMeasured(process, column));
}

// `row` may be a site, whose kind can make it so.
function isEstimated(process, column, row) {
    if (column === 'resident')
        return process.isResidentEstimated || row?.kind === 'fault' || row?.kind === 'objects';
    return column === 'inferred' || column === 'at-death' || column === 'gained';
}

const report = readReport();
